/* threadperfd's command line. */
#pragma once

#include "config/engine.h"

enum action {
        ACTION_SERVE,
        ACTION_CHECK_CONFIG,
        ACTION_HELP,
        ACTION_VERSION,
};

struct settings {
        enum action action;
        const char *config_path, *socket_path, *state_directory;
        bool config_given;
        enum engine_kind engine;
        bool engine_given; /* it then overrides the config */
        int private_fd;    /* or -1 */
};

extern const char settings_help[];

int settings_parse(int argc, char **argv, struct settings *ret, struct error *error);
