/* cc sort.c $(pkg-config --cflags --libs threadperf) */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <threadperf.h>

static int numbers[1000000];

static int compare(const void *a, const void *b)
{
        return *(const int *) a - *(const int *) b;
}

static void check(int result)
{
        if (result < 0) {
                fprintf(stderr, "%s\n", threadperf_error());
                exit(EXIT_FAILURE);
        }
}

int main(void)
{
        const size_t count = sizeof(numbers) / sizeof(numbers[0]);
        struct threadperf *tp;
        uint64_t faults;
        char text[4096];

        check(threadperf_new("task-clock,faults=page-faults:u,context-switches", &tp));

        check(threadperf_start(tp));
        for (size_t i = 0; i < count; i++)
                numbers[i] = rand();
        check(threadperf_end(tp));
        check(threadperf_result_by_name(tp, "faults", &faults));
        printf("filling took %" PRIu64 " page faults\n", faults);

        for (size_t i = 0; i < count; i += 1000) {
                check(threadperf_region_begin(tp, "sort"));
                qsort(numbers + i, 1000, sizeof(numbers[0]), compare);
                check(threadperf_region_end(tp, "sort"));
        }
        check(threadperf_regions_printf(tp, text, sizeof(text)));
        fputs(text, stdout);

        threadperf_free(tp);
        return EXIT_SUCCESS;
}
