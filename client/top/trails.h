/* Follows pools from step to step. NULL is the empty set. */
#pragma once

#include "client/top/step.h"

struct trail;

void trails_done(struct trail **trails);
/* Gives each pool of the step its id and its trail. Steps are numbered from 1. Returns 0 or -ENOMEM. */
int trails_extend(struct trail **trails, uint64_t number, struct step *step);
