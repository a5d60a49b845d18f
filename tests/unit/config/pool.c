#include "tests/unit/config/identity.h"

#include "daemon/config/pool.h"

#define ID "3f2a9c1b7d4e00112233445566778899aabbccddeeff00112233445566778899"

static void assert_pool(const struct pool_rules *rules, const char *process, const char *thread,
                        const char *expected)
{
        struct identity identity = identity_of(process, thread);
        char pool[POOL_NAME_SIZE];

        pool_name(rules, &identity, pool);
        assert_string_equal(pool, expected);
}

static void derived_names(_unused_ void **state)
{
        static const char *const rows[][3] = {
                { "redis-server", "io_thd_1", "io_thd_*" },
                { "redis-server", "bio_close_file", "bio_close_file" },
                { "memcached", "mc-worker", "mc-worker" },
                { "node", "node", "node" },
                { "java", "GC Thread#12", "GC Thread#*" },
                { "java", "G1 Conc#0", "G1 Conc#*" },
                { "java", "C1 CompilerThread0", "C1 CompilerThre" },
                { "java", "C2 CompilerThread0", "C2 CompilerThre" },
                { "java", "pool-1-thread-1", "pool-1-thread-*" },
                { "java", "pool-2-thread-3", "pool-2-thread-*" },
                { "java", "pool-10-thread-4", "pool-10-thread-*" },
                { "java", "http-nio-8080-exec-1", "http-nio-8080-e" },
                { "java", "http-nio-8443-exec-1", "http-nio-8443-e" },
                { "java", "Auftragsbearb-\xc3\xa4", "Auftragsbearb-*" },
                { "java", "cached-worker-3", "cached-worker-*" },
                { "app", "worker7", "worker*" },
                { "python3", "python3", "python3" },
                { "python3.11", "python3.11", "python3.*" },
                { "app", "short-", "short-" },
                { "app", "", "" },
                { "app", "123456789012345", "*" },
                { "app", "sch\xc3\xb6", "sch\xc3\xb6" },
                { "app", "thirteen-byte\xe2\x82\xac", "thirteen-byte" },
                { "app", "twelve-bytes\xf0\x9f\x98\x80", "twelve-bytes" },
                { "app", "kworker/0:1", "kworker/0:*" },
                { KERNEL_PROCESS, "ksoftirqd/1", "ksoftirqd/*" },
                { KERNEL_PROCESS, "kworker/u8:2", "kworker/*" },
                { KERNEL_PROCESS, "kworker/0:1H", "kworker/*" },
        };

        for (size_t i = 0; i < ELEMENTSOF(rows); i++)
                assert_pool(NULL, rows[i][0], rows[i][1], rows[i][2]);
}

static void add_rule(struct pool_rules **rules, const char *name, char *thread, char *process)
{
        const struct selector_spec spec = { .threads = { &thread, 1, 0 },
                                            .processes = { &process, process ? 1 : 0, 0 } };
        struct error error;

        assert_int_equal(pool_rules_add(rules, name, &spec, &error), 0);
}

static void the_first_rule_wins(_unused_ void **state)
{
        struct pool_rules *rules = NULL, *other = NULL;

        add_rule(&rules, "gc", "G*", "java");
        add_rule(&other, "gc", "G*", "java");
        assert_true(pool_rules_equal(rules, other));
        assert_true(pool_rules_equal(NULL, NULL));
        assert_false(pool_rules_equal(rules, NULL));

        add_rule(&rules, "g1", "G1 *", NULL);
        add_rule(&other, "g1", "G2 *", NULL);
        assert_false(pool_rules_equal(rules, other));

        assert_pool(rules, "java", "G1 Conc#0", "gc");
        assert_pool(rules, "app", "G1 Conc#0", "g1");
        assert_pool(rules, "app", "GC Thread#0", "GC Thread#*");
        pool_rules_free(rules);
        pool_rules_free(other);
}

static void unit_names(_unused_ void **state)
{
        static const char *const rows[][2] = {
                { "/", "" },
                { "/init.scope", "" },
                { "/user.slice/user-1000.slice/session-3.scope", "" },
                { "/system.slice/nginx.service", "nginx.service" },
                { "/system.slice/_cpu.service", "cpu.service" },
                { "/system.slice/systemd-udevd.service/udev", "systemd-udevd.service" },
                { "/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service" },
                { "/user.slice/user-1.slice/user@1.service/app.slice/dbus.service", "dbus.service" },
                { "/system.slice/docker-" ID ".scope", "docker-3f2a9c1b7d4e" },
                { "/docker/" ID "/init.scope", "docker-3f2a9c1b7d4e" },
                { "/machine.slice/libpod-" ID ".scope/container", "podman-3f2a9c1b7d4e" },
                { "/system.slice/web.service/libpod-payload-" ID, "podman-3f2a9c1b7d4e" },
                { "/machine.slice/libpod-conmon-" ID ".scope", "" },
                { "/kubepods.slice/kubepods-pod1.slice/cri-containerd-" ID ".scope",
                  "containerd-3f2a9c1b7d4e" },
                { "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID,
                  "containerd-3f2a9c1b7d4e" },
                { "/kubepods.slice/kubepods-pod1.slice/crio-" ID ".scope", "crio-3f2a9c1b7d4e" },
                { "/kubepods/burstable/pod1/" ID, "container-3f2a9c1b7d4e" },
                { "/lxc.payload.web/init.scope", "lxc-web" },
                { "/lxc/101/ns", "lxc-101" },
                { "/lxc.monitor.web", "" },
                { "/lxc.payload.web/system.slice/nginx.service", "nginx.service" },
                { "/machine.slice/machine-my\\x2dbox.scope/payload", "machine-my-box" },
                { "/machine.slice/systemd-nspawn@box.service/payload", "systemd-nspawn@box.service" },
        };

        for (size_t i = 0; i < ELEMENTSOF(rows); i++) {
                char unit[UNIT_NAME_SIZE];
                unit_name(rows[i][0], unit);
                assert_string_equal(unit, rows[i][1]);
        }
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(derived_names),
                cmocka_unit_test(the_first_rule_wins),
                cmocka_unit_test(unit_names),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
