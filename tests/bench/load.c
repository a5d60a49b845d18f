/* Usage: load SOCKET CONNECTIONS DEPTH MILLISECONDS REQUEST LINES
 * Keeps DEPTH requests waiting on each connection, and prints the answers per second.
 * An answer is LINES lines. */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macro.h"

enum {
        CONNECTIONS_MAX = 256,
        BURST_MAX = 65536, /* fits a socket's buffer, so that writing never waits for reading */
};

static int connect_to(const char *path)
{
        struct sockaddr_un address = { .sun_family = AF_UNIX };
        snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);
        if (fd < 0 || connect(fd, (struct sockaddr *) &address, sizeof(address)) < 0)
                err(EXIT_FAILURE, "%s", path);
        return fd;
}

static size_t read_lines(int fd)
{
        static char text[65536];
        ssize_t size = read(fd, text, sizeof(text));
        if (size <= 0)
                errx(EXIT_FAILURE, "the server hung up");
        size_t lines = 0;
        for (ssize_t i = 0; i < size; i++)
                lines += text[i] == '\n';
        return lines;
}

int main(int argc, char **argv)
{
        if (argc != 7)
                errx(2, "usage: load SOCKET CONNECTIONS DEPTH MILLISECONDS REQUEST LINES");
        size_t count = strtoul(argv[2], NULL, 10), depth = strtoul(argv[3], NULL, 10);
        uint64_t duration = strtoul(argv[4], NULL, 10) * NSEC_PER_MSEC;
        size_t length = strlen(argv[5]), lines = strtoul(argv[6], NULL, 10);
        if (count > CONNECTIONS_MAX || depth * length > BURST_MAX)
                errx(2, "too many connections or requests");

        static char burst[BURST_MAX];
        for (size_t i = 0; i < depth; i++)
                memcpy(burst + i * length, argv[5], length);

        struct pollfd connections[CONNECTIONS_MAX];
        size_t lines_due[CONNECTIONS_MAX] = { 0 };
        for (size_t i = 0; i < count; i++)
                connections[i] = (struct pollfd){ .fd = connect_to(argv[1]), .events = POLLIN };

        uint64_t received = 0, start = clock_ns(CLOCK_MONOTONIC), elapsed;
        do {
                for (size_t i = 0; i < count; i++)
                        if (lines_due[i] == 0) {
                                if (write(connections[i].fd, burst, depth * length) !=
                                    (ssize_t) (depth * length))
                                        err(EXIT_FAILURE, "write");
                                lines_due[i] = depth * lines;
                        }
                if (poll(connections, count, 10000) <= 0)
                        errx(EXIT_FAILURE, "no answer");
                for (size_t i = 0; i < count; i++)
                        if (connections[i].revents) {
                                size_t got = read_lines(connections[i].fd);
                                if (got > lines_due[i])
                                        errx(EXIT_FAILURE, "an answer has more than %zu lines", lines);
                                lines_due[i] -= got;
                                received += got;
                        }
        } while ((elapsed = clock_ns(CLOCK_MONOTONIC) - start) < duration);

        printf("%.0f\n", (double) received / (double) lines / (double) elapsed * NSEC_PER_SEC);
        return EXIT_SUCCESS;
}
