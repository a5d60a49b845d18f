/* Names are resolved against made-up trees, so that every kind of machine is covered on any. */
#include "tests/support/unit.h"

#include <ftw.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "counter/pmu.h"

static char root[64];
static struct encoding encoding;
static struct error error;
static const struct perf_event_attr *const attr = &encoding.variants[0].attr;

static void put(const char *file, const char *text)
{
        char path[512];

        snprintf(path, sizeof(path), "%s%s", root, file);
        for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
                *slash = '\0';
                mkdir(path, 0755);
                *slash = '/';
        }
        FILE *stream = fopen(path, "we");
        assert_non_null(stream);
        fprintf(stream, "%s\n", text);
        fclose(stream);
}

static int make_root(_unused_ void **state)
{
        snprintf(root, sizeof(root), "/tmp/threadperf.XXXXXX");
        return mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, _unused_ const struct stat *status, _unused_ int kind,
                        _unused_ struct FTW *walk)
{
        return remove(path);
}

static int remove_root(_unused_ void **state)
{
        return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void make_server(void)
{
        put(PMU_FOLDER "/cpu/type", "4");
        put(PMU_FOLDER "/cpu/format/event", "config:0-7,32-35");
        put(PMU_FOLDER "/cpu/format/umask", "config:8-15");
        put(PMU_FOLDER "/cpu/format/inv", "config:23");
        put(PMU_FOLDER "/cpu/format/ldlat", "config1:0-15");
        put(PMU_FOLDER "/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
        put(PMU_FOLDER "/cpu/events/open-ended", "event=0x10,umask=?");
        put(PMU_FOLDER "/cpu/events/total-slots", "event=0x3c");
        put(PMU_FOLDER "/cpu/events/total-slots.scale", "4");
        put(PMU_FOLDER "/msr/type", "11");
        put(PMU_FOLDER "/msr/format/event", "config:0-63");
        put(PMU_FOLDER "/msr/events/aperf", "event=0x01");
        put(PMU_FOLDER "/power/type", "12");
        put(PMU_FOLDER "/power/cpumask", "0");
        put(PMU_FOLDER "/power/events/energy-pkg", "event=0x02");
}

static void make_hybrid(void)
{
        put(PMU_FOLDER "/cpu_atom/type", "10");
        put(PMU_FOLDER "/cpu_atom/cpus", "8-11");
        put(PMU_FOLDER "/cpu_atom/format/event", "config:0-7");
        put(PMU_FOLDER "/cpu_atom/events/retiring", "event=0xc2");
        put(PMU_FOLDER "/cpu_core/type", "4");
        put(PMU_FOLDER "/cpu_core/cpus", "0-3,6");
        put(PMU_FOLDER "/cpu_core/format/event", "config:0-7");
        put(PMU_FOLDER "/cpu_core/events/retiring", "event=0x80");
        put(PMU_FOLDER "/cpu_core/events/slots", "event=0x04");
}

static void make_tracefs(void)
{
        put("/proc/self/mounts", "proc /proc proc rw 0 0\nnone /odd\\040place tracefs rw 0 0");
        put("/odd place/available_events", "sched:sched_wakeup\nsyscalls:sys_enter_read");
        put("/odd place/events/sched/sched_wakeup/id", "318");
        put("/odd place/events/syscalls/sys_enter_read/id", "700");
        put("/odd place/events/app/request/id", "900");
        put("/odd place/uprobe_events", "p:app/request /bin/app:0x1000");
}

static void encode(const char *name, uint32_t type, uint64_t config)
{
        if (encoding_from_tree(root, name, &encoding, &error) < 0)
                fail_msg("%s: %s", name, error.message);
        assert_int_equal(attr->size, sizeof(*attr));
        assert_int_equal(attr->type, type);
        assert_int_equal(attr->config, config);
}

static void refuse(const char *name, int code, const char *cause, const char *remedy)
{
        int r = encoding_from_tree(root, name, &encoding, &error);
        if (r != code)
                fail_msg("%s gave %d: %s", name, r, error.message);
        assert_contains(error.message, cause);
        assert_contains(error.remedy, remedy);
}

static void assert_excludes(bool user, bool kernel, bool hypervisor)
{
        assert_int_equal(attr->exclude_user, user);
        assert_int_equal(attr->exclude_kernel, kernel);
        assert_int_equal(attr->exclude_hv, hypervisor);
}

/* This one runs first. */
static void perf_names_leave_libpfm4_unloaded(_unused_ void **state)
{
        make_server();
        make_tracefs();
        encode("cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
        encode("cpu-cycles:uk", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
        encode("dTLB-store-misses", PERF_TYPE_HW_CACHE, 0x10103);
        encode("node-loads", PERF_TYPE_HW_CACHE, 0x6);
        encode("r01c2", PERF_TYPE_RAW, 0x1c2);
        encode("msr/aperf/", 11, 1);
        encode("sched:sched_wakeup", PERF_TYPE_TRACEPOINT, 318);
        assert_int_equal(pfm_find_event("PERF_COUNT_HW_CPU_CYCLES"), PFM_ERR_NOINIT);
}

static void modifiers_mean_what_they_do_in_perf(_unused_ void **state)
{
        make_server();
        encode("cycles", PERF_TYPE_HARDWARE, 0);
        assert_excludes(false, false, false);
        assert_true(attr->exclude_guest && encoding.n_variants == 1 && encoding.variants[0].everywhere);
        encode("cycles:u", PERF_TYPE_HARDWARE, 0);
        assert_excludes(false, true, true);
        encode("cycles:uk", PERF_TYPE_HARDWARE, 0);
        assert_excludes(false, false, true);
        encode("cpu/event=1/k", 4, 1);
        assert_excludes(true, false, true);
        encode("cycles:GD", PERF_TYPE_HARDWARE, 0);
        assert_true(attr->exclude_host && !attr->exclude_guest && attr->pinned);
        encode("cycles:ppp", PERF_TYPE_HARDWARE, 0);
        assert_int_equal(attr->precise_ip, 0);
        refuse("cycles:x", -EINVAL, "':x' is not a modifier", "u (user)");
        refuse("cycles:", -EINVAL, "not a modifier", "u (user)");
        refuse("cpu/event=1/z", -EINVAL, "'z' is not a modifier", "u (user)");
}

static void a_sure_zero_is_not_available(_unused_ void **state)
{
        static const char *const names[] = { "context-switches:u", "migrations:u", "cgroup-switches:u",
                                             "sched:sched_wakeup:u", "page-faults:h" };
        make_tracefs();
        for (size_t i = 0; i < ELEMENTSOF(names); i++)
                refuse(names[i], -ENODATA, "always read 0", "leave out");
        encode("cs:k", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
        encode("syscalls:sys_enter_read:u", PERF_TYPE_TRACEPOINT, 700);
        encode("app:request:u", PERF_TYPE_TRACEPOINT, 900);
}

static void terms_and_aliases_come_from_sysfs(_unused_ void **state)
{
        make_server();
        encode("cpu/event=0x3c,umask=0/", 4, 0x3c);
        encode("cpu/event=0x1c2, umask=3,inv,name=x,period=1000/", 4, 0x1008003c2);
        encode("cpu/config=0x1234/", 4, 0x1234);
        encode("cpu/r1a8/", 4, 0x1a8);
        encode("mem-loads", 4, 0x1cd);
        assert_int_equal(attr->config1, 3);
        encode("cpu/open-ended,umask=2/", 4, 0x210);
        encode("aperf", 11, 1);
        assert_false(attr->exclude_guest);
        encode("mem:0x1000/8:w", PERF_TYPE_BREAKPOINT, 0);
        assert_true(attr->bp_addr == 0x1000 && attr->bp_len == 8);

        refuse("cpu/umask=256/", -EINVAL, "8 bits", "");
        refuse("cpu/event=12x/", -EINVAL, "number", "");
        refuse("cpu/event=99999999999999999999/", -EINVAL, "number", "");
        refuse("cpu/open-ended/", -EINVAL, "needs a value for 'umask'", "");
        refuse("cpu/total-slots/", -ENODATA, "multiplied by 4", "cpu/event=0x3c/");
        refuse("cpu/event=1", -EINVAL, "expected PMU/", "");
        refuse("cpu//", -EINVAL, "expected PMU/", "");
        refuse("../cpu/", -EINVAL, "no PMU named", "");
        refuse("mem:here", -EINVAL, "expected mem:", "");
}

static void a_missing_pmu_is_not_available(_unused_ void **state)
{
        refuse("cpu/event=0x3c,umask=0/", -ENODATA, "no PMU named 'cpu'", "");
        refuse("msr/tsc/", -ENODATA, "no PMU named 'msr'", "");
}

static void uncore_events_are_refused(_unused_ void **state)
{
        make_server();
        refuse("power/energy-pkg/", -EINVAL, "cannot belong to a thread", "perf stat -a");
        refuse("energy-pkg", -EINVAL, "cannot belong to a thread", "perf stat -a");
        refuse("uncore_imc/cas_count_read/", -EINVAL, "cannot belong to a thread", "perf stat -a");
}

static void a_hybrid_cpu_has_a_variant_for_each_kind_of_core(_unused_ void **state)
{
        const struct variant *atom = &encoding.variants[0], *core = &encoding.variants[1];

        make_hybrid();
        encode("instructions:u", PERF_TYPE_HARDWARE, UINT64_C(10) << 32 | 1);
        assert_true(encoding.n_variants == 2 && encoding.n_absent == 0);
        assert_int_equal(core->attr.config, UINT64_C(4) << 32 | 1);
        assert_true(core->attr.exclude_kernel && !core->everywhere && !atom->everywhere);
        assert_true(cpus_count(&core->cpus) == 5 && cpus_has(&core->cpus, 6) && cpus_has(&atom->cpus, 8));

        encode("r3c", 10, 0x3c);
        assert_int_equal(core->attr.type, 4);
        encode("retiring", 10, 0xc2);
        assert_int_equal(core->attr.config, 0x80);

        encode("cpu_core/cycles/", PERF_TYPE_HARDWARE, UINT64_C(4) << 32);
        assert_true(encoding.n_variants == 1 && encoding.n_absent == 1 && encoding.absent[0] == 10);
        encode("slots", 4, 4);
        assert_true(encoding.n_variants == 1 && encoding.n_absent == 1 && encoding.absent[0] == 10);
        encode("page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
        assert_true(encoding.n_variants == 1 && encoding.n_absent == 0 && encoding.variants[0].everywhere);
}

static void tracepoints_say_how_to_mount_tracefs(_unused_ void **state)
{
        refuse("nowhere:nothing", -ENODATA, "not mounted", "mount -t tracefs");
        put("/proc/self/mounts", "none /debug debugfs rw 0 0");
        put("/debug/tracing/events/irq/softirq_entry/id", "77");
        encode("irq:softirq_entry", PERF_TYPE_TRACEPOINT, 77);
}

static void a_misspelt_name_gets_the_nearest(_unused_ void **state)
{
        make_server();
        make_tracefs();
        refuse("cylces:u", -EINVAL, "unknown event 'cylces:u'", "'cycles'");
        refuse("page-fault", -EINVAL, "unknown", "'page-faults'");
        refuse("runque-wait", -EINVAL, "unknown", "'runqueue-wait'");
        refuse("sched:sched_wakup", -EINVAL, "unknown", "'sched:sched_wakeup'");
        refuse("cpu/evnt=1/", -EINVAL, "no event or term", "'event'");
        refuse("mrs/aperf/", -EINVAL, "no PMU named", "'msr'");
        refuse("sched:*", -EINVAL, "unknown", "one column");
        refuse("", -EINVAL, "unknown", "perfctl events");
}

/* libpfm4 reads the variable when it starts, and takes the CPU for a Skylake. */
static void vendor_names_come_from_libpfm4(_unused_ void **state)
{
#ifndef __x86_64__
        print_message("libpfm4 knows Skylake only on x86\n");
        skip();
#endif
        make_server();
        pfm_terminate();
        setenv("LIBPFM_FORCE_PMU", "skl", 1);
        encode("BR_MISP_RETIRED:CONDITIONAL", PERF_TYPE_RAW, 0x1c5);
        assert_excludes(false, false, false);
        encode("br_misp_retired.conditional:u", PERF_TYPE_RAW, 0x1c5);
        assert_true(attr->exclude_kernel && !attr->exclude_user);
        encode("BR_MISP_RETIRED:CONDITIONAL:uk", PERF_TYPE_RAW, 0x1c5);
        assert_excludes(false, false, true);
        encode("BR_MISP_RETIRED:CONDITIONAL:c=1:e", PERF_TYPE_RAW, 0x10401c5);
        assert_false(attr->exclusive);
        refuse("BR_MISP_RETIRD:CONDITIONAL", -EINVAL, "unknown", "'BR_MISP_RETIRED:CONDITIONAL'");
        refuse("BR_MISP_RETIRED:CONDITONAL", -EINVAL, "libpfm4", "'BR_MISP_RETIRED:CONDITIONAL'");
}

#define IN_A_TREE(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
        const struct CMUnitTest tests[] = {
                IN_A_TREE(perf_names_leave_libpfm4_unloaded),
                IN_A_TREE(modifiers_mean_what_they_do_in_perf),
                IN_A_TREE(a_sure_zero_is_not_available),
                IN_A_TREE(terms_and_aliases_come_from_sysfs),
                IN_A_TREE(a_missing_pmu_is_not_available),
                IN_A_TREE(uncore_events_are_refused),
                IN_A_TREE(a_hybrid_cpu_has_a_variant_for_each_kind_of_core),
                IN_A_TREE(tracepoints_say_how_to_mount_tracefs),
                IN_A_TREE(a_misspelt_name_gets_the_nearest),
                IN_A_TREE(vendor_names_come_from_libpfm4),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
