/* A verb with its options and operands, from perfctl's arguments or from a line on the socket. */
#pragma once

#include "base/strings.h"
#include "wire/line.h"
#include "wire/verbs.h"

/* Borrows the text that it was parsed from. All zeroes is the empty request, and one can be parsed into
 * again. */
struct request {
        const struct verb *verb; /* NULL only with --help or --version, or if there were no words */
        /* Each option's last value: "" for a switch, NULL if it was not given. */
        const char *values[OPTION_COUNT];
        struct argument {
                enum option_id option;
                const char *value;
        } * arguments; /* every option, in order */
        size_t n_arguments, arguments_capacity;
        struct words operands;
        char **command; /* what followed "--" for a lasting verb, or NULL */
        struct words words;
};

void request_done(struct request *request);

/* `arguments` leaves out the program's name, and ends with NULL. */
int request_from_arguments(char **arguments, struct request *request, struct error *error);
/* See line_split(). */
int request_from_line(char *line, size_t length, struct request *request, struct error *error);
/* The line to send, with its newline. The command and perfctl's own options stay behind. */
int request_to_line(const struct request *request, struct buffer *line, struct error *error);

/* These return 0 or -ENOMEM. The first borrows the value. */
int request_add(struct request *request, enum option_id option, const char *value);
int request_collect(const struct request *request, enum option_id option, struct strings *values);

/* These leave `value` alone if the option was not given. */
int request_number(const struct request *request, enum option_id option, uint64_t min, uint64_t max,
                   uint64_t *value, struct error *error);
int request_duration(const struct request *request, enum option_id option, uint64_t min_ms,
                     uint64_t *value_ns, struct error *error);
