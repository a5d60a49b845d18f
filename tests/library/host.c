/* A host that has its own locale and uses libpfm4 itself, before, between and after. Prints a CSV sheet. */
#include <locale.h>
#include <perfmon/pfmlib.h>

#include "tests/library/common.h"

static void use_libpfm4(void)
{
        if (pfm_find_event("PERF_COUNT_SW_PAGE_FAULTS") < 0)
                errx(EXIT_FAILURE, "the host's libpfm4 has stopped working");
}

static void count(void)
{
        static const char *const metrics[] = { "eighths=2.5 / 8", NULL };
        struct threadperf *tp;
        char head[256], row[256];

        must(threadperf_new_metrics("faults=perf_count_sw_page_faults_min:u", metrics, 0, &tp));
        must(threadperf_start(tp));
        touch_pages(2000);
        must(threadperf_end(tp));
        must(threadperf_head_csv(tp, head, sizeof(head)));
        must(threadperf_result_csv(tp, row, sizeof(row)));
        threadperf_free(tp);

        static bool has_head;
        printf("%s%s", has_head ? "" : head, row);
        has_head = true;
}

int main(void)
{
        if (!setlocale(LC_ALL, "") || !streq(localeconv()->decimal_point, ","))
                errx(EXIT_FAILURE, "needs a locale with a decimal comma");

        pfm_initialize();
        count();
        use_libpfm4();
        pfm_terminate();
        count();

        if (!streq(localeconv()->decimal_point, ","))
                errx(EXIT_FAILURE, "the host's locale has changed");
        return EXIT_SUCCESS;
}
