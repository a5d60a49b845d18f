/* Carries a validator out. */
#pragma once

#include "client/validate/meter.h"
#include "client/validate/validator.h"

/* Adds its findings, and gives its verdict: failed if any check has, else by its threshold. */
int validator_run(const struct validator *validator, struct meter *meter, struct findings *findings,
                  enum verdict *ret, struct error *error);

/* Adds TIMELINE_CHECKS findings, each named after its subject. */
int timeline_try(struct meter *meter, struct findings *findings, struct error *error);
/* Gives a finding the daemon's messages as reasons. Returns 0 or -ENOMEM. */
int finding_add_notes(struct finding *finding, const struct round *round);
