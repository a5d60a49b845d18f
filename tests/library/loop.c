/* Usage: library-loop [-s] [-t] [-m METRIC] [-p PINNED-EVENTS] EVENTS INSTRUCTIONS WINDOWS
 * Prints a CSV row for each window, which holds a loop of that many instructions.
 *   -s  any system call in or between the windows is fatal
 *   -t  names the thread by id, and so reads by system call
 *   -p  other events hold counters meanwhile */
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "tests/library/common.h"

static void forbid_system_calls(void)
{
        struct sock_filter rules[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        const struct sock_fprog program = { ELEMENTSOF(rules), rules };

        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
                err(EXIT_FAILURE, "cannot install a seccomp filter");
}

int main(int argc, char **argv)
{
        const char *metrics[] = { NULL, NULL };
        struct threadperf *tp, *pinned = NULL;
        bool strict = false;
        pid_t tid = THREADPERF_CALLING_THREAD;
        char text[4096];

        for (int option; (option = getopt(argc, argv, "stm:p:")) >= 0;)
                if (option == 's')
                        strict = true;
                else if (option == 't')
                        tid = gettid();
                else if (option == 'm')
                        metrics[0] = optarg;
                else if (option == 'p')
                        must(threadperf_new(optarg, &pinned));
        if (argc - optind != 3)
                errx(2, "usage: %s [OPTION...] EVENTS INSTRUCTIONS WINDOWS", argv[0]);

        uint64_t instructions = strtoull(argv[optind + 1], NULL, 10);
        must(threadperf_new_metrics(argv[optind], metrics, tid, &tp));
        must(threadperf_head_csv(tp, text, sizeof(text)));
        fputs(text, stdout);
        /* Binds the symbols. */
        must(threadperf_start(tp));
        must(threadperf_end(tp));

        if (strict)
                forbid_system_calls();
        for (int window = atoi(argv[optind + 2]); window > 0; window--) {
                int r = threadperf_start(tp);
                retire(instructions);
                must(threadperf_end(tp) | r);
                must(threadperf_result_csv(tp, text, sizeof(text)));
                fputs(text, stdout);
        }
        fflush(stdout);
        _exit(EXIT_SUCCESS);
}
