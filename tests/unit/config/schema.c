/* Holds the manual and the shipped config against the table of sections and keys. */
#include "tests/support/unit.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "daemon/config/schema.h"

static char *read_text(const char *path)
{
        FILE *file = fopen(path, "re");
        char *text = NULL;
        size_t size = 0;

        assert_non_null(file);
        assert_true(getdelim(&text, &size, '\0', file) > 0);
        assert_int_equal(fclose(file), 0);
        return text;
}

static size_t occurrences(const char *text, const char *part)
{
        size_t count = 0;
        for (; (text = strstr(text, part)); text++)
                count++;
        return count;
}

static void assert_documents(const char *text, const struct config_key *key)
{
        char item[64];

        snprintf(item, sizeof(item), "\n.It Ic %s No = ", key->name);
        assert_contains(text, item);
}

static void the_manual_has_every_section_and_key_and_no_other(_unused_ void **state)
{
        _cleanup_free_ char *manual = read_text("man/threadperf.conf.5");
        size_t n_kinds = 0, n_keys = 1;

        assert_documents(manual, &config_key_enabled);
        for (const struct config_kind *kind = config_kinds; kind->name; kind++, n_kinds++) {
                char heading[64];
                snprintf(heading, sizeof(heading), "\n.Ss [%s%s]\n", kind->name, kind->named ? " NAME" : "");
                assert_contains(manual, heading);

                const char *start = strstr(manual, heading) + 1;
                _cleanup_free_ char *part = strndup(start, (size_t) (strstr(start, "\n.El\n") - start));
                for (const struct config_key *key = kind->keys; key->name; key++, n_keys++)
                        assert_documents(part, key);
        }
        assert_int_equal(occurrences(manual, "\n.Ss ["), n_kinds);
        assert_int_equal(occurrences(manual, "\n.It Ic "), n_keys);
}

static void the_shipped_config_has_one_watch_of_everything(_unused_ void **state)
{
        _cleanup_(config_done) struct config config = { 0 };
        struct error error;

        assert_int_equal(config_load("conf/threadperf.conf", true, &config, &error), 0);
        assert_int_equal(config.engine, ENGINE_AUTO);
        assert_int_equal(config.n_watches, 1);
        assert_true(watch_spec_equal(&config.watches[0], &(struct watch_spec){ .name = "all" }));
}

/* An example's lines have no blank after their '#'. */
static void its_examples_work(_unused_ void **state)
{
        _cleanup_free_ char *shipped = read_text("conf/threadperf.conf");
        _cleanup_(config_done) struct config config = { 0 };
        FILE *file = tmpfile();
        struct error error;
        char path[64];

        assert_non_null(file);
        for (char *rest = shipped, *line; (line = strsep(&rest, "\n"));)
                assert_true(fprintf(file, "%s\n", line + (line[0] == '#' && line[1] != ' ')) > 0);
        assert_int_equal(fflush(file), 0);

        snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
        if (config_load(path, true, &config, &error) < 0)
                fail_msg("%s", error.message);
        assert_int_equal(fclose(file), 0);
        assert_true(config.n_watches > 1);
        assert_non_null(config.pools);
        assert_int_equal(config.notes.count, 0);
}

/* make check names the source folder. */
static int enter_source(_unused_ void **state)
{
        return chdir(getenv("srcdir") ?: "..");
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(the_manual_has_every_section_and_key_and_no_other),
                cmocka_unit_test(the_shipped_config_has_one_watch_of_everything),
                cmocka_unit_test(its_examples_work),
        };
        return cmocka_run_group_tests(tests, enter_source, NULL);
}
