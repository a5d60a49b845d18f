/* perfctl: the daemon renders every sheet, and this copies the bytes. */

#include <stdio.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "client/locate.h"
#include "client/output.h"
#include "client/report.h"
#include "client/session.h"
#include "wire/help.h"
#include "wire/trace.h"

static int print_about(const struct request *request)
{
        _cleanup_(buffer_done) struct buffer text = { 0 };
        struct error error;

        if (request->values[OPTION_HELP])
                help_render(request->verb, &text);
        else
                buffer_puts(&text, "perfctl " PACKAGE_VERSION "\n");

        int r = text.failed ? -ENOMEM : file_write_all(STDOUT_FILENO, text.data, text.length);
        if (r < 0)
                return report_error(error_system(&error, r, "cannot write the output"), &error);
        return EXIT_SUCCESS;
}

/* stat's report goes to stderr, beside its sheet. */
static bool report_takes_color(const struct request *request)
{
        if (request->values[OPTION_CHECK])
                return output_takes_color(STDERR_FILENO);
        return verb_takes(request->verb, OPTION_COLOR) && !request->values[OPTION_OUTPUT] &&
               output_takes_color(STDOUT_FILENO);
}

static int copy_reply(struct session *session, struct request *request, struct error *error)
{
        /* A command keeps standard output to itself. */
        _cleanup_(output_freep) struct output *output = NULL;
        int r = output_open(request->values[OPTION_OUTPUT], request->command ? STDERR_FILENO : STDOUT_FILENO,
                            &output, error);
        if (r < 0)
                return r;

        if (report_takes_color(request) && request_add(request, OPTION_COLOR, "") < 0)
                return error_memory(error);
        r = session_begin(session, request, error);
        if (r < 0)
                return r;

        struct frame frame;
        while ((r = session_read(session, &frame, error)) > 0) {
                r = output_write(output, frame.payload, frame.length, error);
                if (r < 0)
                        return r;
        }

        /* Hours of steps cannot be asked for again. */
        const char *kept = r < 0 && request->values[OPTION_INTERVAL] ? output_salvage(output) : NULL;
        if (kept)
                error_remedy(error, r, "the steps so far are in %s", kept);
        return r < 0 || session->failed ? r : output_commit(output, error);
}

/* Returns only on failure. */
static int run_helper(const struct verb *verb, char **argv, struct error *error)
{
        char name[NAME_MAX], program[PATH_MAX];

        snprintf(name, sizeof(name), "perfctl-%s", verb->name);
        int r = locate_program(PKGLIBEXECDIR, name, program, error);
        if (r < 0)
                return r;
        execv(program, argv);
        return error_system(error, -errno, "cannot run %s", program);
}

/* If the caller closed one of them, the socket would take its number, and the output would go to the daemon.
 */
static void occupy_standard_fds(void)
{
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
                if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
                        _exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
        _cleanup_(request_done) struct request request = { 0 };
        struct error error;

        occupy_standard_fds();
        int r = request_from_arguments(argv + (argc > 0), &request, &error);
        if (r < 0)
                return report_error(r, &error);
        if (request.values[OPTION_HELP] || request.values[OPTION_VERSION])
                return print_about(&request);
        if (request.verb->flags & VERB_HELPER)
                return report_error(run_helper(request.verb, argv, &error), &error);
        if (verb_id(request.verb) == VERB_EXPORT && trace_is_format(request.values[OPTION_FORMAT]))
                return report_error(run_helper(&verb_table[VERB_TRACE], argv, &error), &error);
        if (request.values[OPTION_MAX_SIZE])
                return report_error(
                        error_set(&error, -EINVAL, "--max-size is only for -f perfetto and xplane"), &error);

        struct session session = { 0 };
        r = copy_reply(&session, &request, &error);
        return session_end(&session, r, &error);
}
