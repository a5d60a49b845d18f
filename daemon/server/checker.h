/* A request's checks: their options, the steps that they are fed, and their report. */
#pragma once

#include "daemon/history/steps.h"
#include "daemon/server/call.h"
#include "metric/judge.h"
#include "metric/report.h"

/* All zeroes has no checks. */
struct checker {
        struct judge *judge;
        enum view view;
        struct report_style style;
};

/* From the operands after the watch, or --check. Leaves the style's format to the caller. */
int checker_init(struct checker *checker, const struct request *request, struct error *error);
void checker_done(struct checker *checker);

/* The watch's window as the next step. `start` is in nanoseconds since the epoch, or 0. */
int checker_take_window(struct checker *checker, const struct watch *watch, uint64_t start,
                        struct error *error);
int checker_take_step(struct checker *checker, const struct step *step, struct error *error);

/* Appends the report, and sets the call's exit status. */
int checker_report(const struct checker *checker, struct call *call, struct buffer *out, struct error *error);

/* In verb-stat.c: judges the next steps of what the request's watch selects. Takes the checker over. */
int check_live(struct call *call, const struct request *request, struct checker *checker,
               struct error *error);
