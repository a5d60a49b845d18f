/* On written-out trees, as one machine has only one kind of cgroup. */
#include "client/bench/resources.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "tests/unit/bench/fixture.h"

static char root[sizeof("/tmp/threadperf.XXXXXX")];

static void put(const char *name, const char *text)
{
        char path[PATH_MAX];

        snprintf(path, sizeof(path), "%s/%s", root, name);
        for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
                *slash = '\0';
                mkdir(path, S_IRWXU);
                *slash = '/';
        }
        FILE *file = fopen(path, "we");
        assert_non_null(file);
        fputs(text, file);
        fclose(file);
}

static int make_tree(_unused_ void **state)
{
        snprintf(root, sizeof(root), "/tmp/threadperf.XXXXXX");
        assert_non_null(mkdtemp(root));
        put("proc/meminfo", "MemTotal:  900 kB\nMemFree:  10 kB\nMemAvailable:    100 kB\n");
        return 0;
}

static int remove_entry(const char *path, _unused_ const struct stat *about, _unused_ int type,
                        _unused_ struct FTW *place)
{
        return remove(path);
}

static int remove_tree(_unused_ void **state)
{
        return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static struct resources found(void)
{
        struct resources resources;
        struct error error;

        assert_int_equal(resources_read(root, &resources, &error), 0);
        return resources;
}

static void the_tightest_cgroup_above_us_counts(_unused_ void **state)
{
        put("proc/self/cgroup", "0::/a.slice/b.service\n");
        put("sys/fs/cgroup/a.slice/b.service/memory.max", "max\n");
        put("sys/fs/cgroup/a.slice/b/memory.max", "1\n");
        assert_int_equal(found().memory, 102400);

        put("sys/fs/cgroup/a.slice/memory.max", "50000\n");
        put("sys/fs/cgroup/a.slice/memory.current", "30000\n");
        assert_int_equal(found().memory, 20000);
        put("sys/fs/cgroup/a.slice/memory.stat", "anon 9\ninactive_file 4000\nactive_file 300\n");
        assert_int_equal(found().memory, 24300);

        put("sys/fs/cgroup/a.slice/b.service/memory.high", "7000\n");
        assert_int_equal(found().memory, 7000);
        put("sys/fs/cgroup/a.slice/b.service/memory.current", "7001\n");
        assert_int_equal(found().memory, 0);
}

static void a_container_finds_its_limit_at_the_top(_unused_ void **state)
{
        put("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/0123\n0::/\n");
        put("sys/fs/cgroup/memory/memory.limit_in_bytes", "60000\n");
        put("sys/fs/cgroup/memory/memory.usage_in_bytes", "20000\n");
        put("sys/fs/cgroup/memory/memory.stat", "cache 1\ninactive_file 1\ntotal_inactive_file 500\n");
        assert_int_equal(found().memory, 40500);
        put("sys/fs/cgroup/memory.max", "1000\n");
        assert_int_equal(found().memory, 1000);
}

static void data_caches_are_found_by_level(_unused_ void **state)
{
#define CACHE "sys/devices/system/cpu/cpu0/cache/index"
        put(CACHE "0/level", "1\n");
        put(CACHE "0/size", "48K\n");
        put(CACHE "1/level", "1\n");
        put(CACHE "1/size", "64K\n");
        put(CACHE "1/type", "Instruction\n");
        put(CACHE "2/level", "2\n");
        put(CACHE "2/size", "2048K\n");
        assert_int_equal(found().caches.first, 48 << 10);
        assert_int_equal(found().caches.second, 2 * MIB);
        assert_int_equal(found().caches.last, 2 * MIB);
}

static void unknown_memory_is_not_guessed(_unused_ void **state)
{
        struct resources resources;
        struct error error;

        put("proc/meminfo", "");
        assert_int_equal(resources_read(root, &resources, &error), -EIO);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test_setup_teardown(the_tightest_cgroup_above_us_counts, make_tree, remove_tree),
                cmocka_unit_test_setup_teardown(a_container_finds_its_limit_at_the_top, make_tree,
                                                remove_tree),
                cmocka_unit_test_setup_teardown(data_caches_are_found_by_level, make_tree, remove_tree),
                cmocka_unit_test_setup_teardown(unknown_memory_is_not_guessed, make_tree, remove_tree),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
