/* Work of known cost, for tests that count their own threads. */
#pragma once

#include <dirent.h>
#include <err.h>
#include <grp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macro.h"

/* One page fault each. It stays out of the sanitizers' sight, whose shadow memory would fault too. */
__attribute__((no_sanitize("address", "thread"))) static inline void touch_pages(size_t count)
{
        size_t page = (size_t) sysconf(_SC_PAGESIZE), size = count * page;
        char *memory = (char *) syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);

        if (memory == MAP_FAILED)
                err(EXIT_FAILURE, "cannot map memory");
        madvise(memory, size, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < size; at += page)
                ((volatile char *) memory)[at] = 1;
        syscall(SYS_munmap, memory, size);
}

static inline void spin(uint64_t cpu_ns)
{
        for (uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns;
             clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
                ;
}

/* In assembly, so that no compiler changes the count: two instructions a turn. */
static inline void retire(uint64_t instructions)
{
        uint64_t turns = MAX(instructions / 2, 1);

#if defined(__aarch64__)
        __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__x86_64__)
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
        errx(EXIT_FAILURE, "no loop of %ju turns for this architecture", (uintmax_t) turns);
#endif
}

/* Moves a thread to the nth of the CPUs in the set, counting round. */
static inline void move_to(pid_t tid, const cpu_set_t *cpus, size_t nth)
{
        cpu_set_t one;
        size_t cpu = 0;

        for (nth %= (size_t) CPU_COUNT(cpus); !CPU_ISSET(cpu, cpus) || nth-- > 0;)
                cpu++;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (sched_setaffinity(tid, sizeof(one), &one) < 0)
                err(EXIT_FAILURE, "cannot move to CPU %zu", cpu);
}

static inline size_t open_descriptors(void)
{
        DIR *folder = opendir("/proc/self/fd");
        size_t count = 0;

        if (!folder)
                err(EXIT_FAILURE, "cannot list descriptors");
        while (readdir(folder))
                count++;
        closedir(folder);
        return count;
}

/* Root becomes nobody; anyone else stays as they are. */
static inline void become_ordinary_user(void)
{
        const uid_t nobody = 65534;

        if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setgid(nobody) < 0 || setuid(nobody) < 0 ||
                               prctl(PR_SET_DUMPABLE, 1) < 0))
                err(EXIT_FAILURE, "cannot give up root");
}
