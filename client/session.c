#include "client/session.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "client/interrupt.h"
#include "client/report.h"

static int ask_service(struct session *session, const struct request *request, struct error *error)
{
        int r = link_connect(link_socket_path(request), &session->link, error);
        return r < 0 ? r : link_ask(session->link, request, error);
}

static int ask(struct session *session, const struct request *request, struct error *error)
{
        int r = ask_service(session, request, error);
        if ((r != -ENOENT && r != -EACCES) || !(request->verb->flags & VERB_PRIVATE))
                return r;

        /* Having no service is ordinary. Being shut out of one changes which threads can be seen. */
        if (r == -EACCES || verb_id(request->verb) == VERB_DOCTOR)
                report_error(r, error);
        if (r == -EACCES)
                report_text("using a private daemon, which counts only your own threads");

        link_free(TAKE_PTR(session->link));
        r = link_start_private("auto", &session->link, error);
        return r < 0 ? r : link_ask(session->link, request, error);
}

int session_begin(struct session *session, struct request *request, struct error *error)
{
        if (request->command) {
                int r = command_fork(request->command, &session->command, error);
                if (r < 0)
                        return r;

                snprintf(session->command_pid, sizeof(session->command_pid), "%d", session->command.pid);
                if (request_add(request, OPTION_COMMAND_PID, session->command_pid) < 0)
                        return error_memory(error);
        }

        session->output_is_seen = !request->values[OPTION_OUTPUT] && isatty(STDOUT_FILENO);
        int r = ask(session, request, error);
        if (r >= 0 && request->verb->flags & VERB_LASTS)
                interrupt_arm(link_fd(session->link), session->command.pid);
        return r;
}

/* The line stays until something else needs the terminal. */
static void show_progress(struct session *session, const struct frame *frame)
{
        if (frame && frame->kind == FRAME_PROGRESS) {
                session->shows_progress = frame->length > 0 && isatty(STDERR_FILENO);
                if (session->shows_progress)
                        fprintf(stderr, "\rperfctl: %3.*s%%", (int) frame->length - 1, frame->payload);
        } else if ((!frame || frame->kind != FRAME_OUT || session->output_is_seen) &&
                   TAKE(session->shows_progress, false))
                fprintf(stderr, "\r%*s\r", (int) strlen("perfctl: 100%"), "");
}

int session_read(struct session *session, struct frame *ret, struct error *error)
{
        for (;;) {
                int r = link_read(session->link, ret, error);
                if (r < 0)
                        return r;

                show_progress(session, ret);
                if (ret->kind == FRAME_OUT)
                        return 1;
                if (ret->kind == FRAME_EXIT) {
                        session->status = ret->status;
                        return 0;
                }

                session->failed |= ret->kind == FRAME_ERROR;
                if (ret->kind == FRAME_NOTE || ret->kind == FRAME_ERROR)
                        fprintf(stderr, "perfctl: %.*s", (int) ret->length, ret->payload);
                if (ret->kind == FRAME_REPORT)
                        (void) fwrite(ret->payload, 1, ret->length, stderr);
                if (ret->kind == FRAME_BEGUN && session->command.pid > 0) {
                        r = command_release(&session->command, error);
                        if (r < 0)
                                return r;
                }
        }
}

int session_end(struct session *session, int code, const struct error *error)
{
        show_progress(session, NULL);
        int status = code < 0 ? report_error(code, error) : session->status;

        interrupt_disarm();
        link_free(TAKE_PTR(session->link));

        int command_status = command_wait(&session->command);
        return command_status != EXIT_SUCCESS ? command_status : status;
}
