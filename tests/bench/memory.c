/* Usage: memory read|write|copy SIZE
 * Prints the GB/s of bench's loop and of glibc's function, taken in turns on the same buffers.
 * The time is the thread's own, which a busy neighbour disturbs less. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/parse.h"
#include "client/bench/loops.h"
#include "client/bench/resources.h"

enum {
        TURNS = 15,
        BYTES_PER_TURN = 256 << 20,
};

/* No byte is 0, so it reads them all. */
static uint64_t glibc_read(const struct piece *piece)
{
        return (uintptr_t) memchr(piece->source, 0, piece->size);
}

static void glibc_write(const struct piece *piece, uint8_t value)
{
        memset(piece->target, value, piece->size);
}

static void glibc_copy(const struct piece *piece)
{
        memcpy(piece->target, piece->source, piece->size);
}

static const struct loops glibc = { "glibc", glibc_read, glibc_write, glibc_copy };

static uint8_t *new_buffer(size_t size)
{
        void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED)
                abort();
        madvise(start, size, MADV_HUGEPAGE);
        return memset(start, 1, size);
}

/* The pointer is volatile, so that no call is inlined or left out. */
static double rate(const struct loops *volatile loops, enum test test, const struct piece *piece)
{
        uint64_t passes = howmany(BYTES_PER_TURN, piece->size), start = 0;

        /* The first pass takes the caches over from the other side. */
        for (uint64_t pass = 0; pass <= passes; pass++) {
                if (pass == 1)
                        start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
                if (test == TEST_READ)
                        loops->read(piece);
                else if (test == TEST_WRITE)
                        loops->write(piece, (uint8_t) (pass | 1));
                else
                        loops->copy(piece);
        }
        return (double) (passes * piece->size * test_buffers(test)) /
               (double) (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
}

static int compare(const void *a, const void *b)
{
        return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static double median(double rates[TURNS])
{
        qsort(rates, TURNS, sizeof(*rates), compare);
        return rates[TURNS / 2];
}

int main(int argc, char **argv)
{
        double ours[TURNS], theirs[TURNS];
        struct resources resources;
        struct error error;
        uint64_t size;

        if (argc != 3 || parse_size(argv[2], &size, &error) < 0 || size == 0 ||
            resources_read("", &resources, &error) < 0)
                return EXIT_USAGE;

        enum test test = streq(argv[1], "read")    ? TEST_READ
                         : streq(argv[1], "write") ? TEST_WRITE
                                                   : TEST_COPY;
        const struct loops *loops = loops_for(&(struct combination){ .test = test }, size, 1, &resources);
        const struct piece piece = { .source = new_buffer(size), .target = new_buffer(size), .size = size };

        for (size_t turn = 0; turn < TURNS; turn++) {
                ours[turn] = rate(loops, test, &piece);
                theirs[turn] = rate(&glibc, test, &piece);
        }
        printf("%.3f %.3f %s\n", median(ours), median(theirs), loops->name);
        return EXIT_SUCCESS;
}
