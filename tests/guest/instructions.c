/* Usage: instructions NAME=COUNT...
 * Starts a thread of each name and prints "ready". For each line of input, every thread retires COUNT
 * instructions in user space, and then "done" is printed. */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_barrier_t barrier;

/* In assembly, so that no compiler changes the count: two instructions a turn. */
static void retire(uint64_t instructions)
{
        uint64_t turns = instructions / 2;

#if defined(__aarch64__)
        __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__x86_64__)
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
        errx(EXIT_FAILURE, "no loop of %ju turns for this architecture", (uintmax_t) turns);
#endif
}

static void *work(void *argument)
{
        char *name = argument;
        char *count = strchr(name, '=');
        uint64_t instructions = count ? strtoull(count + 1, NULL, 10) : 0;

        if (instructions < 2)
                errx(EXIT_FAILURE, "'%s' is not NAME=COUNT", name);
        *count = '\0';
        if (pthread_setname_np(pthread_self(), name) != 0)
                errx(EXIT_FAILURE, "cannot name a thread '%s'", name);

        for (;;) {
                pthread_barrier_wait(&barrier); /* idle */
                pthread_barrier_wait(&barrier); /* go */
                retire(instructions);
        }
        return NULL;
}

static void report_when_idle(const char *word)
{
        pthread_barrier_wait(&barrier);
        if (puts(word) == EOF || fflush(stdout) == EOF)
                err(EXIT_FAILURE, "cannot write");
}

int main(int argc, char **argv)
{
        pthread_barrier_init(&barrier, NULL, (unsigned) argc);
        for (int i = 1; i < argc; i++) {
                pthread_t thread;
                if (pthread_create(&thread, NULL, work, argv[i]) != 0)
                        errx(EXIT_FAILURE, "cannot start a thread");
        }
        report_when_idle("ready");

        char line[64];
        while (fgets(line, sizeof(line), stdin)) {
                pthread_barrier_wait(&barrier);
                report_when_idle("done");
        }
        return EXIT_SUCCESS;
}
