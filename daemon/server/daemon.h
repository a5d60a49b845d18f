/* The daemon's life: start-up, reloads, signals and what systemd is told. */
#pragma once

#include "daemon/server/settings.h"

/* Serves until SIGTERM or SIGINT, or until a private daemon's client has gone. */
int daemon_run(const struct settings *settings, struct error *error);
int daemon_check_config(const struct settings *settings, struct error *error);
