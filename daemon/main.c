#include <stdio.h>
#include <stdlib.h>

#include "daemon/privileges.h"
#include "daemon/server/daemon.h"
#include "daemon/server/log.h"

static int print(const char *text, struct error *error)
{
        if (fputs(text, stdout) < 0 || fflush(stdout) < 0)
                return error_system(error, -errno, "cannot write the output");
        return 0;
}

static int run(int argc, char **argv, struct error *error)
{
        struct settings settings;
        int r = settings_parse(argc, argv, &settings, error);
        if (r < 0)
                return r;

        switch (settings.action) {
        case ACTION_HELP:
                return print(settings_help, error);
        case ACTION_VERSION:
                return print("threadperfd " PACKAGE_VERSION "\n", error);
        case ACTION_CHECK_CONFIG:
                return daemon_check_config(&settings, error);
        default:
                /* perfctl may run within some service, and a private daemon does not speak for it. */
                if (settings.private_fd >= 0)
                        unsetenv("NOTIFY_SOCKET");
                r = privileges_reduce(error);
                return r < 0 ? r : daemon_run(&settings, error);
        }
}

int main(int argc, char **argv)
{
        struct error error;

        int r = run(argc, argv, &error);
        return error_exit_status(r < 0 ? log_error(r, &error) : 0);
}
