/* Threads that do what their arguments say, and know what it cost them.
 *
 *     workload threads=4 [ name=io-% wait=go begin fault=100 spin=2.5 book=io ] join report=cost
 *
 * Times are milliseconds. A gate is a FIFO, made at the start; it opens for good at the first write.
 *
 *   threads=N [ ]   start N threads             serial=N [ ]    N threads, one after another
 *   repeat=N [ ]    N times                     until=GATE [ ]  again and again until the gate opens
 *   fork [ ]        a child process             refork [ ]      the same, with the last one's id (root)
 *   join            wait for this thread's threads and children, as the end of its steps also does
 *   exec=PATH ...   all further words are its arguments
 *   leave           end this thread alone, even if it is the leader
 *
 *   name=TEXT       % is the thread's number    label=TEXT      name the thread started last
 *   user=UID        change owner                pin=CPU         run only there
 *   fault=N         touch N fresh pages         loop=N          run N instructions
 *   spin=TIME       use that much CPU time      sleep=TIME
 *   pace=TIME       sleep until that long after the previous pace, or `begin`
 *   wait=GATE       sleep until it opens        say=FILE        add a line with the thread's id
 *
 *   book=ACCOUNT    add the thread's cost since its birth, or its last name, begin or book
 *   begin           forget the cost so far      report=FILE     write the accounts as CSV
 *   meter           book CPU time by a task-clock counter, which includes what a hypervisor steals
 *   follow=TID      book instead the CPU time of the threads followed, and of those that they start
 *   clock=PID       print that process's CPU time, its exited threads' included
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macro.h"
#include "tests/support/work.h"

enum {
        ACCOUNTS_MAX = 32,
        METERS_MAX = 64,
        STACK_SIZE = 256 * 1024,
};

enum cost {
        CPU,
        FAULTS,
        VOLUNTARY,
        INVOLUNTARY,
        ELAPSED,
        COSTS,
};

struct account {
        const char *name;
        _Atomic uint64_t bookings, cost[COSTS];
};

struct step {
        void (*run)(struct step *step);
        char **word;
        const char *text;
        uint64_t number; /* a count, nanoseconds, an account or a descriptor */
        struct step *body, *next;
        _Atomic uint64_t started;
};

static struct account *accounts;

static _Thread_local struct {
        uint64_t number, paced, since[COSTS];
        pthread_t *threads;
        size_t n_threads, n_children;
        pid_t last_child;
        int meters[METERS_MAX];
        size_t n_meters;
        uint64_t before_meter;
} self;

static void require(bool success, const struct step *step)
{
        if (!success)
                err(EXIT_FAILURE, "%s", *step->word);
}

static void run_steps(struct step *step)
{
        for (; step; step = step->next)
                step->run(step);
}

static void do_begin(struct step *step)
{
        struct rusage usage;
        getrusage(RUSAGE_THREAD, &usage);
        self.since[FAULTS] = (uint64_t) (usage.ru_minflt + usage.ru_majflt);
        self.since[VOLUNTARY] = (uint64_t) usage.ru_nvcsw;
        self.since[INVOLUNTARY] = (uint64_t) usage.ru_nivcsw;
        self.since[CPU] = self.n_meters > 0 ? self.before_meter : clock_ns(CLOCK_THREAD_CPUTIME_ID);
        for (uint64_t i = 0, time; i < self.n_meters; i++) {
                require(read(self.meters[i], &time, sizeof(time)) > 0, step);
                self.since[CPU] += time;
        }
        self.since[ELAPSED] = self.paced = clock_ns(CLOCK_MONOTONIC);
}

static void do_follow(struct step *step)
{
        const struct perf_event_attr attr = { .size = sizeof(attr),
                                              .type = PERF_TYPE_SOFTWARE,
                                              .config = PERF_COUNT_SW_TASK_CLOCK,
                                              .inherit = step->number > 0,
                                              .exclude_kernel = true };

        int meter =
                (int) syscall(SYS_perf_event_open, &attr, (pid_t) step->number, -1, -1, PERF_FLAG_FD_CLOEXEC);
        require(meter >= 0 && self.n_meters < METERS_MAX, step);
        self.meters[self.n_meters++] = meter;
}

static void do_meter(struct step *step)
{
        do_follow(step);
        self.before_meter = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void do_book(struct step *step)
{
        uint64_t before[COSTS];
        memcpy(before, self.since, sizeof(before));
        do_begin(step);
        for (size_t i = 0; i < COSTS; i++)
                accounts[step->number].cost[i] += self.since[i] - before[i];
        accounts[step->number].bookings++;
}

static void do_report(struct step *step)
{
        char draft[PATH_MAX];
        snprintf(draft, sizeof(draft), "%s.draft", step->text);
        FILE *file = fopen(draft, "we");
        require(file, step);
        fputs("account,bookings,cpu,faults,voluntary,involuntary,elapsed", file);
        for (const struct account *account = accounts; account->name; account++) {
                fprintf(file, "\n%s,%" PRIu64, account->name, account->bookings);
                for (size_t i = 0; i < COSTS; i++)
                        fprintf(file, ",%" PRIu64, account->cost[i]);
        }
        fputc('\n', file);
        require(fclose(file) == 0 && rename(draft, step->text) == 0, step);
}

static void do_join(struct step *step)
{
        while (self.n_threads > 0)
                pthread_join(self.threads[--self.n_threads], NULL);
        for (int status; self.n_children > 0; self.n_children--)
                require(wait(&status) > 0 && status == 0, step);
}

static void *thread_main(void *argument)
{
        struct step *step = argument;
        self.number = ++step->started;
        self.since[ELAPSED] = self.paced = clock_ns(CLOCK_MONOTONIC);
        run_steps(step->body);
        do_join(step);
        if (self.threads)
                free(self.threads);
        return NULL;
}

static pthread_t start_thread(struct step *step)
{
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_SIZE);
        errno = pthread_create(&thread, &attributes, thread_main, step);
        require(errno == 0, step);
        pthread_attr_destroy(&attributes);
        return thread;
}

static void do_threads(struct step *step)
{
        pthread_t *threads = reallocarray(self.threads, self.n_threads + step->number + 1, sizeof(pthread_t));
        require(threads, step);
        self.threads = threads;
        for (uint64_t i = 0; i < step->number; i++)
                self.threads[self.n_threads++] = start_thread(step);
}

static void do_serial(struct step *step)
{
        for (uint64_t i = 0; i < step->number; i++)
                pthread_join(start_thread(step), NULL);
}

static void do_repeat(struct step *step)
{
        for (uint64_t i = 0; i < step->number; i++)
                run_steps(step->body);
}

static bool gate_is_open(const struct step *step, int timeout)
{
        struct pollfd gate = { .fd = (int) step->number, .events = POLLIN };
        return poll(&gate, 1, timeout) > 0;
}

static void do_until(struct step *step)
{
        while (!gate_is_open(step, 0))
                run_steps(step->body);
}

static void do_wait(struct step *step)
{
        while (!gate_is_open(step, -1))
                continue;
}

static void continue_after_fork(struct step *step, pid_t child)
{
        require(child >= 0, step);
        if (child == 0) {
                prctl(PR_SET_PDEATHSIG, SIGKILL);
                memset(&self, 0, sizeof(self));
                thread_main(step);
                _exit(EXIT_SUCCESS);
        }
        self.last_child = child;
        self.n_children++;
}

static void do_fork(struct step *step)
{
        continue_after_fork(step, fork());
}

static void do_refork(struct step *step)
{
        struct clone_args arguments = { .exit_signal = SIGCHLD,
                                        .set_tid = (uintptr_t) &self.last_child,
                                        .set_tid_size = 1 };
        continue_after_fork(step, (pid_t) syscall(SYS_clone3, &arguments, sizeof(arguments)));
}

static void do_exec(struct step *step)
{
        *step->word += strlen("exec=");
        execv(step->text, step->word);
        require(false, step);
}

static void do_leave(_unused_ struct step *step)
{
        syscall(SYS_exit, 0);
}

static void do_name(struct step *step)
{
        char name[64];
        const char *mark = strchr(step->text, '%');
        if (mark)
                snprintf(name, sizeof(name), "%.*s%" PRIu64 "%s", (int) (mark - step->text), step->text,
                         self.number, mark + 1);
        require(prctl(PR_SET_NAME, mark ? name : step->text) == 0, step);
        do_begin(step);
}

static void do_label(struct step *step)
{
        errno = self.n_threads > 0 ? pthread_setname_np(self.threads[self.n_threads - 1], step->text) : ESRCH;
        require(errno == 0, step);
}

static void do_user(struct step *step)
{
        require(setuid((uid_t) step->number) == 0, step);
}

static void do_pin(struct step *step)
{
        cpu_set_t cpus;
        CPU_ZERO(&cpus);
        CPU_SET(step->number, &cpus);
        require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, step);
}

static void do_fault(struct step *step)
{
        touch_pages(step->number);
}

static void do_loop(struct step *step)
{
        retire(step->number);
}

static void do_spin(struct step *step)
{
        spin(step->number);
}

static void sleep_until(uint64_t end)
{
        struct timespec time = { .tv_sec = (time_t) (end / NSEC_PER_SEC),
                                 .tv_nsec = (long) (end % NSEC_PER_SEC) };
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
                continue;
}

static void do_sleep(struct step *step)
{
        sleep_until(clock_ns(CLOCK_MONOTONIC) + step->number);
}

static void do_pace(struct step *step)
{
        sleep_until(self.paced += step->number);
}

static void do_say(struct step *step)
{
        char line[16];
        int length = snprintf(line, sizeof(line), "%d\n", gettid());
        require(write((int) step->number, line, (size_t) length) == length, step);
}

static void do_clock(struct step *step)
{
        clockid_t clock;
        errno = clock_getcpuclockid((pid_t) step->number, &clock);
        require(errno == 0, step);
        printf("%" PRIu64 "\n", clock_ns(clock));
}

static uint64_t as_count(const struct step *step)
{
        char *end;
        uint64_t count = strtoull(step->text, &end, 10);
        if (end == step->text || *end)
                errx(EXIT_FAILURE, "%s: not a count", *step->word);
        return count;
}

static uint64_t as_time(const struct step *step)
{
        char *end;
        double milliseconds = strtod(step->text, &end);
        if (end == step->text || *end)
                errx(EXIT_FAILURE, "%s: not milliseconds", *step->word);
        return (uint64_t) (milliseconds * NSEC_PER_MSEC);
}

static uint64_t as_gate(const struct step *step)
{
        require(mkfifo(step->text, 0666) == 0 || errno == EEXIST, step);
        int fd = open(step->text, O_RDWR);
        require(fd >= 0, step);
        return (uint64_t) fd;
}

static uint64_t as_log(const struct step *step)
{
        int fd = open(step->text, O_WRONLY | O_CREAT | O_APPEND, 0666);
        require(fd >= 0, step);
        return (uint64_t) fd;
}

static uint64_t as_account(const struct step *step)
{
        uint64_t i = 0;
        while (accounts[i].name && !streq(accounts[i].name, step->text))
                i++;
        if (i == ACCOUNTS_MAX)
                errx(EXIT_FAILURE, "%s: too many accounts", *step->word);
        accounts[i].name = step->text;
        return i;
}

static const struct kind {
        const char *prefix;
        void (*run)(struct step *step);
        uint64_t (*parse)(const struct step *step);
        bool has_body;
} kinds[] = {
        { "threads=", do_threads, as_count, true },
        { "serial=", do_serial, as_count, true },
        { "repeat=", do_repeat, as_count, true },
        { "until=", do_until, as_gate, true },
        { "fork", do_fork, NULL, true },
        { "refork", do_refork, NULL, true },
        { "join", do_join, NULL, false },
        { "exec=", do_exec, NULL, false },
        { "leave", do_leave, NULL, false },
        { "name=", do_name, NULL, false },
        { "label=", do_label, NULL, false },
        { "user=", do_user, as_count, false },
        { "pin=", do_pin, as_count, false },
        { "fault=", do_fault, as_count, false },
        { "loop=", do_loop, as_count, false },
        { "spin=", do_spin, as_time, false },
        { "sleep=", do_sleep, as_time, false },
        { "pace=", do_pace, as_time, false },
        { "wait=", do_wait, as_gate, false },
        { "say=", do_say, as_log, false },
        { "book=", do_book, as_account, false },
        { "begin", do_begin, NULL, false },
        { "meter", do_meter, NULL, false },
        { "follow=", do_follow, as_count, false },
        { "report=", do_report, NULL, false },
        { "clock=", do_clock, as_count, false },
};

/* Parses words up to and including the end of their block, or up to an exec. */
static struct step *parse_steps(char ***words)
{
        if (!**words)
                return NULL;
        char **word = (*words)++;
        if (streq(*word, "]"))
                return NULL;

        const struct kind *kind = kinds;
        while (!startswith(*word, kind->prefix))
                if (++kind == kinds + ELEMENTSOF(kinds))
                        errx(EXIT_FAILURE, "%s: unknown step", *word);

        struct step *step = calloc(1, sizeof(*step));
        if (!step)
                err(EXIT_FAILURE, "calloc");
        step->run = kind->run;
        step->word = word;
        step->text = *word + strlen(kind->prefix);
        step->number = kind->parse ? kind->parse(step) : 0;
        if (kind->run == do_exec) {
                while (**words)
                        (*words)++;
                return step;
        }
        if (kind->has_body) {
                if (!**words || !streq(*(*words)++, "["))
                        errx(EXIT_FAILURE, "%s: a block must follow", *word);
                step->body = parse_steps(words);
        }
        step->next = parse_steps(words);
        return step;
}

int main(_unused_ int argc, char **argv)
{
        /* Shared, so that child processes can book too. */
        accounts = mmap(NULL, (ACCOUNTS_MAX + 1) * sizeof(*accounts), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (accounts == MAP_FAILED)
                err(EXIT_FAILURE, "mmap");

        char **words = argv + 1;
        struct step whole = { .word = argv, .body = parse_steps(&words) };
        thread_main(&whole);
        return EXIT_SUCCESS;
}
