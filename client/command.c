#include "client/command.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/file.h"

enum {
        EXIT_CANNOT_RUN = 126,
        EXIT_NOT_FOUND = 127,
        EXIT_SIGNAL_BASE = 128
};

static _Noreturn void run_when_released(char **arguments, int gate)
{
        char go;
        if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
                _exit(EXIT_SUCCESS);

        execvp(arguments[0], arguments);
        int code = errno;
        file_write_all(gate, &code, sizeof(code));
        _exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int command_fork(char **arguments, struct command *ret, struct error *error)
{
        int pair[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
                return error_system(error, -errno, "cannot start %s", arguments[0]);
        _cleanup_close_ int ours = pair[0], theirs = pair[1];

        /* If our parent left it ignored, the kernel would throw the exit status away. */
        signal(SIGCHLD, SIG_DFL);

        pid_t pid = fork();
        if (pid < 0)
                return error_system(error, -errno, "cannot start %s", arguments[0]);
        if (pid == 0) {
                closep(&ours);
                run_when_released(arguments, theirs);
        }

        *ret = (struct command){ .pid = pid, .gate = TAKE_FD(ours), .name = arguments[0] };
        return 0;
}

int command_release(struct command *command, struct error *error)
{
        _cleanup_close_ int gate = TAKE_FD(command->gate);
        int code;

        /* A successful exec closes the other end. */
        if (send(gate, "", 1, MSG_NOSIGNAL) == 1 &&
            TEMP_FAILURE_RETRY(read(gate, &code, sizeof(code))) == sizeof(code))
                return error_system(error, -code, "cannot run %s", command->name);
        return 0;
}

int command_wait(struct command *command)
{
        if (command->pid == 0)
                return EXIT_SUCCESS;
        closep(&command->gate);

        int status;
        pid_t pid = TAKE(command->pid, 0);
        if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
                return EXIT_FAILURE;
        return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
