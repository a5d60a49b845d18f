/* The steps that a daemon sends. */
#pragma once

#include "client/session.h"
#include "client/top/trails.h"

/* All zeroes before feed_begin(). */
struct feed {
        struct session session;
        struct buffer input;
        struct trail *trails;
        uint64_t n_steps;
        struct step *newest; /* the caller may take it */
        bool ended;          /* the last --pid or --tid has exited */
};

/* Returns once counting has begun. `notes` gains what the daemon has to tell. */
int feed_begin(struct feed *feed, struct request *request, struct strings *notes, struct error *error);
/* Takes what has arrived, which must be something. */
int feed_read(struct feed *feed, struct strings *notes, struct error *error);
void feed_done(struct feed *feed);
