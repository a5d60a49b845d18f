/* For each line read, prints the nanoseconds that one switch between two threads takes. Run it on one CPU. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macro.h"

enum {
        BATCHES = 31,
        ROUND_TRIPS = 1000,
};

static int there[2], back[2];

static void *partner(_unused_ void *argument)
{
        for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
                continue;
        return NULL;
}

static uint64_t time_batch(void)
{
        char byte = 0;
        uint64_t start = clock_ns(CLOCK_MONOTONIC);
        for (int i = 0; i < ROUND_TRIPS; i++)
                if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
                        err(EXIT_FAILURE, "pipe");
        return clock_ns(CLOCK_MONOTONIC) - start;
}

static int compare(const void *a, const void *b)
{
        uint64_t left = *(const uint64_t *) a, right = *(const uint64_t *) b;
        return (left > right) - (left < right);
}

int main(void)
{
        pthread_t thread;
        if (pipe(there) < 0 || pipe(back) < 0 || pthread_create(&thread, NULL, partner, NULL) != 0)
                err(EXIT_FAILURE, "cannot start");

        for (char line[16]; fgets(line, sizeof(line), stdin);) {
                uint64_t times[BATCHES];
                for (size_t i = 0; i < BATCHES; i++)
                        times[i] = time_batch();
                qsort(times, BATCHES, sizeof(times[0]), compare);
                uint64_t median = times[BATCHES / 2];
                printf("%.1f\n", (double) median / (2 * ROUND_TRIPS));
                fflush(stdout);
        }
        return EXIT_SUCCESS;
}
