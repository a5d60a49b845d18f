/* The BPF programs and their maps, as the daemon holds them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "daemon/engine/bpf/abi.h"

struct kernel {
        struct programs_bpf *programs;
        struct ring_buffer *doorbell;
        struct bpf_link *owner_link;
        bool owners_tried;
        bool reads_times; /* the programs can tell for how long a counter ran */
        struct control *control;
        struct cpu *cpus;
        uint32_t n_cpus; /* the highest possible number, plus one */
        uint32_t half_size;
        int log_fd, counters_fd, doorbell_fd;
        size_t window_size;
        char *windows[2]; /* the start of each half; the rest is mapped only when it was used */
};

int kernel_load(struct kernel *kernel, uint64_t buffer_size, struct error *error);
void kernel_unload(struct kernel *kernel);
int kernel_attach(struct kernel *kernel, struct error *error);
void kernel_detach(struct kernel *kernel);
/* Whether a change of owner should be timed within its slice, as far as this kernel allows. */
void kernel_time_owners(struct kernel *kernel, bool wanted);
/* Maps the first `size` bytes of one half of the log. NULL, with errno, on failure. */
char *kernel_map_half(const struct kernel *kernel, uint32_t index, size_t size);
uint64_t kernel_map_bytes(const struct kernel *kernel);

/* Charges the thread on a CPU. `reopened` is the count of its hotplugs that its counters have outlived. */
int kernel_settle(const struct kernel *kernel, uint32_t cpu, uint32_t reopened);
void kernel_ignore(const struct kernel *kernel, uint64_t verdict);
/* Appends a MARK_FOUND for each thread. */
int kernel_find_all(const struct kernel *kernel, struct buffer *blocks, struct error *error);
int kernel_find_id(const struct kernel *kernel, uint64_t pid_namespace, uint32_t level, int32_t id,
                   int32_t *ret);
