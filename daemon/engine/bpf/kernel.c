#include "daemon/engine/bpf/kernel.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/cpus.h"
#include "daemon/engine/bpf/programs.skel.h"

#define KIB ((size_t) 1024)
#define MIB (1024 * KIB)

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
{
        return level == LIBBPF_WARN && getenv("THREADPERF_BPF_LOG") ? vfprintf(stderr, format, arguments) : 0;
}

static int run_on(const struct bpf_program *program, uint64_t argument, const uint32_t *cpu)
{
        LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument, .ctx_size_in = sizeof(argument),
                    .flags = cpu ? BPF_F_TEST_RUN_ON_CPU : 0, .cpu = cpu ? *cpu : 0);
        return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

static size_t whole_pages(size_t size)
{
        return roundup(size, (size_t) getpagesize());
}

static size_t half_stride(const struct kernel *kernel)
{
        return whole_pages(kernel->half_size + BLOCK_SLACK);
}

static void *map_shared(int fd, size_t size, size_t offset)
{
        void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t) offset);
        return memory == MAP_FAILED ? NULL : memory;
}

char *kernel_map_half(const struct kernel *kernel, uint32_t index, size_t size)
{
        return map_shared(kernel->log_fd, size, index * half_stride(kernel));
}

static int size_maps(struct kernel *kernel, uint64_t buffer_size)
{
        struct cpus possible;
        int r = cpus_read("/sys/devices/system/cpu/possible", &possible);
        if (r < 0)
                return r;
        for (uint32_t cpu = 0; cpu < CPUS_MAX; cpu++)
                if (cpus_has(&possible, cpu))
                        kernel->n_cpus = cpu + 1;

        /* Enough for 40,000 threads to end at once while the daemon gets no CPU. */
        size_t usual = MAX(8 * MIB, 128 * KIB * kernel->n_cpus);
        kernel->half_size = (uint32_t) MIN(buffer_size > 0 ? whole_pages(buffer_size / 2) : usual, 256 * MIB);
        kernel->window_size = whole_pages(MIN(kernel->half_size, 64 * KIB + 8 * KIB * kernel->n_cpus));

        struct programs_bpf *programs = kernel->programs;
        programs->rodata->half_size = kernel->half_size;
        programs->rodata->n_cpus = kernel->n_cpus;
        return bpf_map__set_value_size(programs->maps.tp_log, (uint32_t) half_stride(kernel))
                       ?: bpf_map__set_max_entries(programs->maps.tp_cpus, kernel->n_cpus)
                       ?: bpf_map__set_max_entries(programs->maps.tp_counters, kernel->n_cpus * COUNTERS_MAX)
                       ?: bpf_map__set_max_entries(programs->maps.tp_doorbell, (uint32_t) getpagesize());
}

static int hear_doorbell(_unused_ void *context, _unused_ void *data, _unused_ size_t size)
{
        return 0;
}

static int map_memory(struct kernel *kernel)
{
        const struct programs_bpf *programs = kernel->programs;

        kernel->control = &programs->bss->control;
        kernel->log_fd = bpf_map__fd(programs->maps.tp_log);
        kernel->counters_fd = bpf_map__fd(programs->maps.tp_counters);
        kernel->doorbell_fd = bpf_map__fd(programs->maps.tp_doorbell);
        kernel->doorbell = ring_buffer__new(kernel->doorbell_fd, hear_doorbell, NULL, NULL);
        kernel->cpus =
                map_shared(bpf_map__fd(programs->maps.tp_cpus), kernel->n_cpus * sizeof(struct cpu), 0);
        kernel->windows[0] = kernel_map_half(kernel, 0, kernel->window_size);
        kernel->windows[1] = kernel_map_half(kernel, 1, kernel->window_size);
        return kernel->doorbell && kernel->cpus && kernel->windows[0] && kernel->windows[1] ? 0 : -errno;
}

static int load_programs(struct kernel *kernel, uint64_t buffer_size, bool reads_times)
{
        programs_bpf__destroy(kernel->programs);
        kernel->programs = programs_bpf__open();
        if (!kernel->programs)
                return -errno;

        kernel->programs->rodata->reads_times = kernel->reads_times = reads_times;
        return size_maps(kernel, buffer_size) ?: programs_bpf__load(kernel->programs);
}

int kernel_load(struct kernel *kernel, uint64_t buffer_size, struct error *error)
{
        libbpf_set_print(print_if_asked);

        /* Linux 6.12.122 lacks the helper. Only loading tells: libbpf 1.1's probe misreads its refusal. */
        int r = load_programs(kernel, buffer_size, true);
        if (r == -EINVAL)
                r = load_programs(kernel, buffer_size, false);
        if (r >= 0)
                r = map_memory(kernel);
        if (r >= 0)
                r = run_on(kernel->programs->progs.tp_locate, 0, NULL);
        /* The kernel's type information took megabytes, and is done with. */
        malloc_trim(0);
        if (r >= 0)
                return 0;

        error_system(error, r, "cannot load the BPF programs");
        if (r == -EPERM)
                return error_remedy(error, -ENODATA,
                                    "they need CAP_BPF and CAP_PERFMON: run as root, or use the service: "
                                    "systemctl start threadperfd");
        return error_remedy(error, -ENODATA,
                            "they need Linux 6.1 or later with BTF; THREADPERF_BPF_LOG=1 shows libbpf's log");
}

void kernel_unload(struct kernel *kernel)
{
        for (size_t i = 0; i < ELEMENTSOF(kernel->windows); i++)
                if (kernel->windows[i])
                        munmap(kernel->windows[i], kernel->window_size);
        if (kernel->cpus)
                munmap(kernel->cpus, kernel->n_cpus * sizeof(struct cpu));
        ring_buffer__free(kernel->doorbell);
        programs_bpf__destroy(kernel->programs);
}

static int attach(const struct bpf_program *program, struct bpf_link **link)
{
        *link = bpf_program__attach(program);
        return *link ? 0 : -errno;
}

int kernel_attach(struct kernel *kernel, struct error *error)
{
        struct programs_bpf *programs = kernel->programs;
#define ATTACH(name) attach(programs->progs.name, &programs->links.name)

        memset(kernel->cpus, 0, kernel->n_cpus * sizeof(struct cpu));
        for (uint32_t number = 0; number < kernel->n_cpus; number++)
                kernel->cpus[number].number = number;
        /* The switches first, so that no thread is born whose exit we miss. */
        int r = ATTACH(tp_switch) ?: ATTACH(tp_rename) ?: ATTACH(tp_cgroup) ?: ATTACH(tp_birth) ?: ATTACH(tp_hotplug);
#undef ATTACH
        if (r < 0) {
                kernel_detach(kernel);
                return error_system(error, r, "cannot attach the BPF programs");
        }
        return 0;
}

DEFINE_CLEANUP(struct programs_bpf *, programs_bpf__destroy)

/* Loads one program that the kernel may refuse, on its own, over the maps of the others. */
static struct bpf_link *attach_optional(const struct kernel *kernel, const char *name)
{
        _cleanup_(programs_bpf__destroyp) struct programs_bpf *copy = programs_bpf__open();
        struct bpf_program *wanted = copy ? bpf_object__find_program_by_name(copy->obj, name) : NULL,
                           *program;
        if (!wanted)
                return NULL;

        bpf_object__for_each_program(program, copy->obj)
                bpf_program__set_autoload(program, program == wanted);
        for (struct bpf_map *map = NULL, *loaded = NULL; (map = bpf_object__next_map(copy->obj, map));) {
                loaded = bpf_object__next_map(kernel->programs->obj, loaded);
                if (bpf_map__reuse_fd(map, bpf_map__fd(loaded)) < 0)
                        return NULL;
        }
        return bpf_object__load(copy->obj) < 0 ? NULL : bpf_program__attach(wanted);
}

void kernel_time_owners(struct kernel *kernel, bool wanted)
{
        static const char *const hooks[] = { "tp_owner", "tp_owner_kprobe", "tp_owner_check" };

        if (TAKE(kernel->owners_tried, wanted) == wanted)
                return;
        bpf_link__destroy(TAKE_PTR(kernel->owner_link));
        for (size_t i = 0; wanted && !kernel->owner_link && i < ELEMENTSOF(hooks); i++)
                kernel->owner_link = attach_optional(kernel, hooks[i]);
        malloc_trim(0);
}

void kernel_detach(struct kernel *kernel)
{
        kernel_time_owners(kernel, false);
        programs_bpf__detach(kernel->programs);
}

uint64_t kernel_map_bytes(const struct kernel *kernel)
{
        const struct bpf_map *map;
        uint64_t bytes = 0;

        bpf_object__for_each_map(map, kernel->programs->obj) bytes +=
                (uint64_t) bpf_map__max_entries(map) * bpf_map__value_size(map);
        return bytes;
}

int kernel_settle(const struct kernel *kernel, uint32_t cpu, uint32_t reopened)
{
        return run_on(kernel->programs->progs.tp_settle, reopened, &cpu);
}

void kernel_ignore(const struct kernel *kernel, uint64_t verdict)
{
        /* If this fails, the thread is merely counted for nobody. */
        (void) run_on(kernel->programs->progs.tp_ignore, verdict, NULL);
}

DEFINE_CLEANUP(struct bpf_link *, bpf_link__destroy)

static int iterate(const struct bpf_program *program, struct buffer *output)
{
        _cleanup_(bpf_link__destroyp) struct bpf_link *link = bpf_program__attach_iter(program, NULL);
        _cleanup_close_ int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -errno;
        if (fd < 0)
                return fd;

        for (;;) {
                char *end = buffer_reserve(output, 32 * KIB);
                if (!end)
                        return -ENOMEM;
                ssize_t length = read(fd, end, 32 * KIB);
                if (length == 0)
                        return 0;
                if (length > 0)
                        buffer_advance(output, (size_t) length);
                else if (errno != EAGAIN && errno != EINTR)
                        return -errno;
        }
}

int kernel_find_all(const struct kernel *kernel, struct buffer *blocks, struct error *error)
{
        kernel->control->last_found_cgroup = 0;
        int r = iterate(kernel->programs->progs.tp_find_all, blocks);
        return r < 0 ? error_system(error, r, "cannot list the threads") : 0;
}

int kernel_find_id(const struct kernel *kernel, uint64_t pid_namespace, uint32_t level, int32_t id,
                   int32_t *ret)
{
        _cleanup_(buffer_done) struct buffer nothing = { 0 };

        kernel->control->search = (typeof(kernel->control->search)){ pid_namespace, level, id, 0 };
        int r = iterate(kernel->programs->progs.tp_find_id, &nothing);
        if (r < 0)
                return r;
        if (kernel->control->search.own_id == 0)
                return -ESRCH;
        *ret = kernel->control->search.own_id;
        return 0;
}
