#include "client/interrupt.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "wire/line.h"

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP };

static volatile sig_atomic_t stop_fd = -1, command_pid;
static struct sigaction inherited[NSIG];

static void send_stop(void)
{
        int saved = errno;
        if (stop_fd >= 0)
                send(stop_fd, STOP_LINE, strlen(STOP_LINE), MSG_NOSIGNAL | MSG_DONTWAIT);
        errno = saved;
}

static void on_ending_signal(int number, siginfo_t *info, _unused_ void *context)
{
        int saved = errno;

        /* Past the echoed ^C, so that the sheet's head lines up. */
        if (number == SIGINT && info->si_code == SI_KERNEL && isatty(STDERR_FILENO))
                file_write_all(STDERR_FILENO, "\n", 1);
        /* The terminal has told the command itself. A shell's background jobs ignore SIGINT. */
        if (command_pid > 0 && info->si_code != SI_KERNEL)
                kill(command_pid, inherited[number].sa_handler == SIG_IGN ? SIGTERM : number);
        send_stop();
        errno = saved;
}

/* The signal may stand for several children, and names only one. */
static void on_child(_unused_ int number, _unused_ siginfo_t *info, _unused_ void *context)
{
        int saved = errno;
        siginfo_t ended = { 0 };

        if (command_pid > 0 && waitid(P_PID, (id_t) command_pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
            ended.si_pid != 0)
                send_stop();
        errno = saved;
}

void interrupt_arm(int socket_fd, pid_t command)
{
        stop_fd = socket_fd;
        command_pid = command;

        struct sigaction action = { .sa_sigaction = on_child,
                                    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP };
        sigaction(SIGCHLD, &action, NULL);

        /* Our parent may have left it blocked. The command has been forked, and keeps it so. */
        sigset_t child;
        sigemptyset(&child);
        sigaddset(&child, SIGCHLD);
        sigprocmask(SIG_UNBLOCK, &child, NULL);

        action.sa_sigaction = on_ending_signal;
        action.sa_flags = (int) (SA_SIGINFO | SA_RESTART | SA_RESETHAND);
        for (size_t i = 0; i < ELEMENTSOF(ending_signals); i++) {
                int number = ending_signals[i];
                sigaction(number, NULL, &inherited[number]);
                bool under_nohup = number == SIGHUP && inherited[number].sa_handler == SIG_IGN;
                if (!under_nohup)
                        sigaction(number, &action, NULL);
        }
}

void interrupt_disarm(void)
{
        if (stop_fd < 0)
                return;
        stop_fd = -1;
        for (size_t i = 0; i < ELEMENTSOF(ending_signals); i++)
                sigaction(ending_signals[i], &inherited[ending_signals[i]], NULL);
        command_pid = 0;
}
