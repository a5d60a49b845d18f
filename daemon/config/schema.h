/* Every kind of section, and its keys. To add one, extend the tables in schema.c and the man page. */
#pragma once

#include "config/keys.h"
#include "daemon/config/config.h"

/* Kinds are applied in this order, so each may refer to those before it. */
extern const struct config_kind config_kinds[];
