/* Many connections from one process.
 *
 *     clients COUNT FILE [read]
 *
 * Connects COUNT times to $THREADPERF_SOCKET, and sends each connection as much of FILE as it takes at once.
 * With `read`, it then prints one reply from each. Without, it prints "ready" and waits to be killed. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "wire/address.h"

enum {
        COUNT_MAX = 1000
};

static int connect_to(const struct sockaddr_un *address)
{
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);
        if (fd < 0 || connect(fd, (const struct sockaddr *) address, sizeof(*address)) < 0)
                err(EXIT_FAILURE, "connect");
        return fd;
}

static void print_reply(int fd)
{
        FILE *reply = fdopen(dup(fd), "r");
        char line[4096];

        if (!reply)
                err(EXIT_FAILURE, "fdopen");
        while (fgets(line, sizeof(line), reply) && fputs(line, stdout) >= 0 && !startswith(line, "exit "))
                continue;
        fclose(reply);
}

int main(int argc, char **argv)
{
        static char requests[256 * 1024];
        static int fds[COUNT_MAX];
        const char *path = getenv("THREADPERF_SOCKET");
        struct sockaddr_un address;
        struct error error;

        size_t count = argc > 2 ? strtoul(argv[1], NULL, 10) : 0;
        if (count == 0 || count > COUNT_MAX || !path || address_from_path(path, &address, &error) < 0)
                errx(EXIT_USAGE, "usage: THREADPERF_SOCKET=PATH clients COUNT FILE [read]");

        FILE *file = fopen(argv[2], "r");
        if (!file)
                err(EXIT_FAILURE, "%s", argv[2]);
        size_t size = fread(requests, 1, sizeof(requests), file);
        fclose(file);

        for (size_t i = 0; i < count; i++)
                fds[i] = connect_to(&address);
        for (size_t i = 0; i < count; i++)
                send(fds[i], requests, size, MSG_DONTWAIT | MSG_NOSIGNAL);

        if (argc > 3) {
                for (size_t i = 0; i < count; i++)
                        print_reply(fds[i]);
                return EXIT_SUCCESS;
        }
        puts("ready");
        fflush(stdout);
        return pause();
}
