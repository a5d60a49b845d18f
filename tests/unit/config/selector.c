#include "tests/unit/config/identity.h"

#include <fnmatch.h>
#include <locale.h>

#include "base/cleanup.h"
#include "daemon/config/selector.h"

#define LIST(...)                                                                     \
        {                                                                             \
                (char *[]){ __VA_ARGS__ }, ELEMENTSOF(((char *[]){ __VA_ARGS__ })), 0 \
        }
#define SPEC(...) (&(const struct selector_spec){ __VA_ARGS__ })
#define ID "3f2a9c1b7d4e00112233445566778899aabbccddeeff00112233445566778899"

static bool selects(const struct selector_spec *spec, struct identity identity)
{
        struct selector *selector;
        struct error error;

        if (selector_new(spec, &selector, NULL, &error) < 0)
                fail_msg("%s", error.message);
        bool matches = selector_matches(selector, &identity);
        selector_free(selector);
        return matches;
}

static bool glob_selects(char *glob, const char *name)
{
        return selects(SPEC(.threads = LIST(glob)), identity_of("app", name));
}

static bool unit_selects(char *unit, const char *cgroup)
{
        return selects(SPEC(.units = LIST(unit)), (struct identity){ .cgroup = cgroup });
}

static bool path_selects(char *path, const char *cgroup)
{
        return selects(SPEC(.cgroups = LIST(path)), (struct identity){ .cgroup = cgroup });
}

static void assert_refused(const struct selector_spec *spec, const char *cause)
{
        struct selector *selector;
        struct error error;

        assert_int_equal(selector_new(spec, &selector, NULL, &error), -EINVAL);
        assert_contains(error.message, cause);
}

static void repeats_are_alternatives_and_options_all_match(_unused_ void **state)
{
        const struct selector_spec *spec = SPEC(.threads = LIST("io-*", "main"), .processes = LIST("redis*"));

        assert_true(selects(spec, identity_of("redis-server", "io-1")));
        assert_true(selects(spec, identity_of("redis-server", "main")));
        assert_false(selects(spec, identity_of("redis-server", "main2")));
        assert_false(selects(spec, identity_of("nginx", "io-1")));
        assert_true(selects(SPEC(.threads.count = 0), identity_of("", "")));
}

static void globs_agree_with_fnmatch(_unused_ void **state)
{
        static const char *const steps[] = { "a",    "b",    "1",     "*",    "*",           "?",
                                             "[a1]", "[!a]", "[0-9]", "[]a]", "[[:alpha:]]", "\\*" };
        unsigned seed = 1, matched = 0;

        for (int round = 0; round < 20000; round++) {
                char glob[128] = "", name[NAME_SIZE] = "", *end = glob;
                for (int i = rand_r(&seed) % 6; i >= 0; i--)
                        end = stpcpy(end, steps[(size_t) rand_r(&seed) % ELEMENTSOF(steps)]);
                for (int i = rand_r(&seed) % (round % 2 ? 5 : NAME_SIZE); i > 0; i--)
                        name[i - 1] = "ab1*]"[rand_r(&seed) % 5];

                bool expected = fnmatch(glob, name, 0) == 0;
                if (glob_selects(glob, name) != expected)
                        fail_msg("'%s' on '%s' should give %d", glob, name, expected);
                matched += expected;
        }
        assert_true(matched > 1000);
}

static void the_locale_plays_no_part(_unused_ void **state)
{
        assert_non_null(setlocale(LC_ALL, "C.UTF-8"));
        assert_true(glob_selects("w??rker", "w\xc3\xb6rker"));
        assert_true(glob_selects("job-[!a]", "job-\xc3"));
        assert_false(glob_selects("job-[[:alpha:]]*", "job-\xc3\xb6"));
        assert_non_null(setlocale(LC_ALL, "C"));
}

static void names_with_brackets_select_themselves(_unused_ void **state)
{
        assert_true(selects(SPEC(.processes = LIST("[kernel]")), identity_of(KERNEL_PROCESS, "ksoftirqd/0")));
        assert_false(selects(SPEC(.processes = LIST("[kernel]")), identity_of("k", "k")));
        assert_true(glob_selects("elasticsearch[node][search]*", "elasticsearch[node][search][T#1]"));
        assert_true(glob_selects("pool[1", "pool[1"));
}

static void long_patterns_are_cut_and_told_once(_unused_ void **state)
{
        _cleanup_(strings_done) struct strings notes = { 0 };
        struct selector *selector;
        struct error error;

        assert_true(glob_selects("http-nio-8080-exec-*", "http-nio-8080-exec-7"));
        assert_true(glob_selects("pool-10-thread-?", "pool-10-thread-1"));
        assert_false(glob_selects("http-nio-8080-exec-*", "http-nio-8443-exec-7"));
        assert_false(glob_selects("*-nio-8080-exec-long", "http-nio-8080-exec-long"));

        const struct selector_spec *spec =
                SPEC(.threads = LIST("http-nio-8080-exec-*", "http-nio-8080-exec-*", "http-nio-8080-e*",
                                     "*-nio-8080-exec-long"));
        assert_int_equal(selector_new(spec, &selector, &notes, &error), 0);
        selector_free(selector);
        assert_int_equal(notes.count, 2);
        assert_contains(notes.items[0], "is cut to 'http-nio-8080-e'");
        assert_contains(notes.items[1], "needs more");
}

static void users_by_name_or_number(_unused_ void **state)
{
        assert_true(selects(SPEC(.users = LIST("0")), (struct identity){ .uid = 0 }));
        assert_false(selects(SPEC(.users = LIST("0")), (struct identity){ .uid = 1 }));
        assert_true(selects(SPEC(.users = LIST("0", "165536")), (struct identity){ .uid = 165536 }));
        assert_refused(SPEC(.users = LIST("root")), "'root' is not a user id");
        assert_refused(SPEC(.users = LIST("4294967296")), "is not a user id");
}

static void units(_unused_ void **state)
{
        assert_true(unit_selects("redis-server", "/system.slice/redis-server.service"));
        assert_true(unit_selects("redis.service", "/system.slice/redis.service/workers"));
        assert_true(unit_selects("php8.2-fpm", "/system.slice/php8.2-fpm.service"));
        assert_true(unit_selects("cpu", "/system.slice/_cpu.service"));
        assert_true(unit_selects("system.slice", "/system.slice/redis.service"));
        assert_true(unit_selects("session-3.scope", "/user.slice/user-0.slice/session-3.scope"));
        assert_true(unit_selects("docker-3f2a9c1b7d4e", "/system.slice/docker-" ID ".scope"));
        assert_true(unit_selects("docker-3f2a9c1b7d4e", "/docker/" ID "/system.slice/inner.service"));
        assert_true(unit_selects("machine-my-box", "/machine.slice/machine-my\\x2dbox.scope/payload"));
        assert_false(unit_selects("redis", "/system.slice/redis-server.service"));
        assert_false(unit_selects("server", "/system.slice/redis-server.service"));
        assert_false(unit_selects("docker", "/docker/" ID));
        assert_false(unit_selects("podman-3f2a9c1b7d4e", "/docker/" ID));
        assert_refused(SPEC(.units = LIST("/system.slice")), "name of a unit");
        assert_refused(SPEC(.units = LIST("redis*")), "name of a unit");
        assert_refused(SPEC(.units = LIST("")), "name of a unit");
}

static void cgroups(_unused_ void **state)
{
        char *forms[] = {
                "/a/b",   "a/b", "/a/b/", "//a//b", "/sys/fs/cgroup/a/b/", "/sys/fs/cgroup/unified/a/b",
                "0::/a/b"
        };

        for (size_t i = 0; i < ELEMENTSOF(forms); i++) {
                assert_true(path_selects(forms[i], "/a/b"));
                assert_true(path_selects(forms[i], "/a/b/c"));
                assert_false(path_selects(forms[i], "/a/bc"));
                assert_false(path_selects(forms[i], "/a"));
        }
        assert_true(path_selects("/", "/"));
        assert_true(path_selects("/sys/fs/cgroup", "/a"));
        assert_refused(SPEC(.cgroups = LIST("/a/../b")), "path of a cgroup");
        assert_refused(SPEC(.cgroups = LIST("/a/*")), "path of a cgroup");
        assert_refused(SPEC(.cgroups = LIST("")), "path of a cgroup");
}

static void alternatives_have_a_limit(_unused_ void **state)
{
        _cleanup_(selector_spec_done) struct selector_spec spec = { 0 };

        while (spec.threads.count < SELECTOR_ALTERNATIVES_MAX)
                assert_int_equal(strings_add(&spec.threads, "a"), 0);
        assert_true(selects(&spec, identity_of("a", "a")));
        assert_int_equal(strings_add(&spec.threads, "a"), 0);
        assert_refused(&spec, "limit of 256");
}

static void specs_copy_and_compare(_unused_ void **state)
{
        const struct watch_spec spec = { "web", { .threads = LIST("a", "b") }, .events = LIST("cs") };
        _cleanup_(watch_spec_done) struct watch_spec copy = { 0 };
        struct error error;

        assert_int_equal(watch_spec_copy(&spec, &copy), 0);
        assert_true(watch_spec_equal(&spec, &copy));
        assert_true(selector_spec_equal(&copy.selector, SPEC(.threads = LIST("b", "a"))));
        assert_false(selector_spec_equal(&copy.selector, SPEC(.processes = LIST("a", "b"))));
        assert_int_equal(strings_add(&copy.metrics, "ipc"), 0);
        assert_false(watch_spec_equal(&spec, &copy));
        assert_true(selector_spec_is_empty(SPEC(.threads.count = 0)));
        assert_false(selector_spec_is_empty(SPEC(.tids = LIST("1"))));

        assert_int_equal(watch_name_check("_web.2-a", &error), 0);
        const char *bad[] = { "", "7", "-a", "a b", "w\xc3\xb6" };
        for (size_t i = 0; i < ELEMENTSOF(bad); i++)
                assert_int_equal(watch_name_check(bad[i], &error), -EINVAL);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(repeats_are_alternatives_and_options_all_match),
                cmocka_unit_test(globs_agree_with_fnmatch),
                cmocka_unit_test(the_locale_plays_no_part),
                cmocka_unit_test(names_with_brackets_select_themselves),
                cmocka_unit_test(long_patterns_are_cut_and_told_once),
                cmocka_unit_test(users_by_name_or_number),
                cmocka_unit_test(units),
                cmocka_unit_test(cgroups),
                cmocka_unit_test(alternatives_have_a_limit),
                cmocka_unit_test(specs_copy_and_compare),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
