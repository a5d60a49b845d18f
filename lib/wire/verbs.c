#include "wire/verbs.h"

#define SELECTOR_OPTIONS \
        (TAKES(THREAD) | TAKES(PROCESS) | TAKES(PID) | TAKES(TID) | TAKES(USER) | TAKES(UNIT) | TAKES(CGROUP))
#define WATCH_OPTIONS (SELECTOR_OPTIONS | TAKES(EVENTS) | TAKES(METRIC))
#define ROW_OPTIONS (TAKES(ROW_POOL) | TAKES(ROW_PROCESS) | TAKES(ROW_UNIT))
#define PERIOD_OPTIONS (TAKES(SINCE) | TAKES(UNTIL))
#define JUDGE_OPTIONS (TAKES(SKIP) | TAKES(SAMPLES) | TAKES(PASS) | TAKES(COLOR))
#define STYLE_OPTIONS (TAKES(FORMAT) | TAKES(DECIMAL_COMMA) | TAKES(BOM) | TAKES(OUTPUT))
#define TABLE_OPTIONS (STYLE_OPTIONS | TAKES(SORT) | TAKES(LIMIT))
#define SHEET_OPTIONS (TABLE_OPTIONS | TAKES(BY))
#define QUERY_OPTIONS (SHEET_OPTIONS | ROW_OPTIONS | TAKES(COLUMN))

#define OPTION(letter_, name_, value_, flags_, help_)                                                       \
        {                                                                                                   \
                .letter = (letter_), .name = (name_), .value = (value_), .flags = (flags_), .help = (help_) \
        }

const struct option_info option_table[OPTION_COUNT] = {
        [OPTION_THREAD] = OPTION('t', "thread", "GLOB", OPTION_REPEATS, "select by thread name"),
        [OPTION_PROCESS] = OPTION('c', "process", "GLOB", OPTION_REPEATS, "select by process name"),
        [OPTION_PID] = OPTION('p', "pid", "N", OPTION_REPEATS, "select this process"),
        [OPTION_TID] = OPTION(0, "tid", "N", OPTION_REPEATS, "select this thread"),
        [OPTION_USER] = OPTION('u', "user", "USER", OPTION_REPEATS, "select by owner"),
        [OPTION_UNIT] = OPTION(0, "unit", "NAME", OPTION_REPEATS, "select by systemd unit"),
        [OPTION_CGROUP] = OPTION(0, "cgroup", "PATH", OPTION_REPEATS, "select a cgroup and all below it"),
        [OPTION_COMMAND_PID] = OPTION(0, "command-pid", "N", OPTION_WIRE_ONLY,
                                      "select a process and its descendants from its next exec on"),

        [OPTION_EVENTS] = OPTION('e', "events", "LIST", OPTION_REPEATS, "count [TAG=]EVENT[@OPTION],..."),
        [OPTION_METRIC] =
                OPTION('m', "metric", "METRIC", OPTION_REPEATS, "add TAG=FORMULA, or a named metric"),
        [OPTION_INTERVAL] =
                OPTION('I', "interval", "STEP", 0, "print each step's own counts, such as every 1s"),
        [OPTION_FOR] = OPTION(0, "for", "TIME", 0, "end after this long, such as 10s or 5m"),

        [OPTION_ROW_POOL] = OPTION(0, "pool", "NAME", OPTION_REPEATS, "only this pool's rows"),
        [OPTION_ROW_PROCESS] =
                OPTION('c', "process", "NAME", OPTION_REPEATS, "only this process name's rows"),
        [OPTION_ROW_UNIT] = OPTION(0, "unit", "NAME", OPTION_REPEATS, "only this unit's rows"),
        [OPTION_ROW_TID] = OPTION(0, "tid", "N", 0, "only this thread's rows"),

        [OPTION_SINCE] = OPTION(0, "since", "WHEN", 0, "from history: 5m (ago), or 2027-01-02T13:12 (UTC)"),
        [OPTION_UNTIL] = OPTION(0, "until", "WHEN", 0, "from history, up to but not including this time"),
        [OPTION_STEP] = OPTION(0, "step", "STEP", 0, "the length of each step, such as 1s or 5m"),
        [OPTION_WIDE] = OPTION(0, "wide", "TAG", 0, "a column for each pool; or what -f svg draws"),
        [OPTION_BEFORE] = OPTION(0, "before", "WHEN..WHEN", 0, "the first range, such as 10m..5m"),
        [OPTION_AFTER] = OPTION(0, "after", "WHEN..WHEN", 0, "the second range, such as 5m..now"),
        [OPTION_COLUMN] =
                OPTION('e', "events", "TAGS", OPTION_REPEATS, "only these columns, such as task-clock@rate"),
        [OPTION_ALL] = OPTION(0, "all", NULL, 0, "also past watches that still have history"),
        [OPTION_HISTOGRAM] = OPTION(0, "histogram", "TAG", 0, "draw the spans of this @latency item"),
        [OPTION_LISTEN] = OPTION(0, "listen", "ADDR:PORT", OPTION_CLIENT_ONLY, "by default " DEFAULT_LISTEN),

        [OPTION_TEST] = OPTION(0, "test", "TESTS", OPTION_REPEATS,
                               "read, write, copy, the same with random-, or all"),
        [OPTION_MODE] = OPTION(0, "mode", "MODES", OPTION_REPEATS,
                               "sequential, concurrent, distributed (default) or all"),
        [OPTION_WORKERS] = OPTION(0, "workers", "WORKERS", OPTION_REPEATS,
                                  "single, multi, all or a number (default single,all)"),
        [OPTION_ELEMENT] = OPTION(0, "element", "BYTES", OPTION_REPEATS, "1, 4, 8 (default), 16 or all"),
        [OPTION_SIZE] = OPTION(0, "size", "SIZE", 0, "of each chunk, such as 32K or 1G"),
        [OPTION_CHUNKS] = OPTION(0, "chunks", "N", 0, "how many chunks"),
        [OPTION_RANGE] =
                OPTION(0, "range", "START:SIZE", OPTION_REPEATS, "a chunk at this place in the buffer"),
        [OPTION_PRIME] = OPTION(0, "prime", "N", 0, "the random order is (i * N) mod the elements"),
        [OPTION_WARM_UP] = OPTION(0, "warm-up", "N", 0, "passes that are not timed (default 1)"),
        [OPTION_RUNS] = OPTION(0, "runs", "N", 0, "timed passes in each launch"),
        [OPTION_LAUNCHES] = OPTION(0, "launches", "N", 0, "repeats on new memory and threads (default 3)"),

        [OPTION_CHECK] = OPTION(0, "check", "EXPR", OPTION_REPEATS, "fail unless this holds; also -f tap"),
        [OPTION_SKIP] = OPTION(0, "skip", "N", 0, "leave the first N steps out of checks, as warm-up"),
        [OPTION_SAMPLES] = OPTION(0, "samples", "N", 0, "a check needs at least N steps"),
        [OPTION_PASS] = OPTION(0, "pass", "N", 0, "pass when N of the expressions do (default all)"),
        [OPTION_CHECK_BY] =
                OPTION(0, "by", "VIEW", 0, "total (default), or each pool, process, cgroup or thread"),
        [OPTION_REPORT_FORMAT] = OPTION('f', "format", "REPORT", 0, "printf (default), json or tap"),
        [OPTION_COLOR] = OPTION(0, "color", NULL, OPTION_WIRE_ONLY, "the report is for a terminal"),
        [OPTION_ENGINE] =
                OPTION(0, "engine", "ENGINE", OPTION_CLIENT_ONLY, "try bpf or fd, on a private daemon"),

        [OPTION_BY] = OPTION(0, "by", "VIEW", 0, "total, pool (default), process, cgroup or thread"),
        [OPTION_SORT] = OPTION(0, "sort", "TAG", 0, "sort by this column"),
        [OPTION_LIMIT] = OPTION(0, "limit", "N", 0, "print only the first N rows"),
        [OPTION_FORMAT] = OPTION('f', "format", "FORMAT", 0, "printf, csv, json or prometheus"),
        [OPTION_DECIMAL_COMMA] =
                OPTION(0, "decimal-comma", NULL, 0, "CSV with ; between fields and , in numbers"),
        [OPTION_BOM] = OPTION(0, "bom", NULL, 0, "start CSV with a byte order mark, for Excel"),
        [OPTION_TRACE_STEP] = OPTION('I', "interval", "STEP", 0, "the step of the counter tracks; 100ms"),
        [OPTION_TRACE_FORMAT] = OPTION('f', "format", "TIMELINE", OPTION_CLIENT_ONLY, "perfetto or xplane"),
        [OPTION_TRACE_BY] = OPTION(0, "by", "ROWS", OPTION_CLIENT_ONLY,
                                   "thread (default), or pool to share an XPlane's rows"),
        [OPTION_MAX_SIZE] = OPTION(0, "max-size", "SIZE", OPTION_CLIENT_ONLY,
                                   "end a timeline at this size; 256M for xplane"),
        [OPTION_OUTPUT] = OPTION('o', "output", "FILE", OPTION_CLIENT_ONLY, "write to this file"),

        [OPTION_SOCKET] = OPTION(0, "socket", "PATH", OPTION_CLIENT_ONLY | OPTION_REPEATS,
                                 "the daemon's socket; also THREADPERF_SOCKET"),
        [OPTION_HELP] = OPTION('h', "help", NULL, OPTION_CLIENT_ONLY, "show this help"),
        [OPTION_VERSION] = OPTION('V', "version", NULL, OPTION_CLIENT_ONLY, "show the version"),
};

#define OPERANDS(text, min, max) .operands = (text), .operands_min = (min), .operands_max = (max)

const struct verb verb_table[VERB_COUNT] = {
        [VERB_STAT] = {
                .name = "stat",
                OPERANDS("[-- COMMAND...]", 0, 0),
                .summary = "Count now, until Ctrl-C, --for or a command's end",
                .example = "-c redis-server --for 10s",
                .options = WATCH_OPTIONS | SHEET_OPTIONS | TAKES(INTERVAL) | TAKES(FOR) |
                           TAKES(COMMAND_PID) | TAKES(CHECK) | JUDGE_OPTIONS,
                .flags = VERB_PRIVATE | VERB_LASTS,
        },
        [VERB_ADD] = {
                .name = "add",
                OPERANDS("NAME", 1, 1),
                .summary = "Create and start a watch, and print its id",
                .example = "web -t 'http-*' -e task-clock,page-faults",
                .options = WATCH_OPTIONS,
        },
        [VERB_START] = {
                .name = "start",
                OPERANDS("WATCH", 1, 1),
                .summary = "Open a new window, from zero",
                .example = "web",
        },
        [VERB_END] = {
                .name = "end",
                OPERANDS("WATCH", 1, 1),
                .summary = "End the window and freeze its results",
                .example = "web",
        },
        [VERB_REMOVE] = {
                .name = "remove",
                OPERANDS("WATCH", 1, 1),
                .summary = "Remove a watch that was made with add",
                .example = "web",
        },
        [VERB_LIST] = {
                .name = "list",
                OPERANDS("", 0, 0),
                .summary = "List the watches",
                .example = "-f json",
                .options = TABLE_OPTIONS | TAKES(ALL),
        },
        [VERB_GET] = {
                .name = "get",
                OPERANDS("WATCH EVENT", 2, 2),
                .summary = "Print one bare number, by event id or tag",
                .example = "web page-faults@rate --pool 'http-*'",
                .options = PERIOD_OPTIONS | ROW_OPTIONS | TAKES(ROW_TID),
        },
        [VERB_HEAD] = {
                .name = "head",
                OPERANDS("WATCH", 1, 1),
                .summary = "Print the head of a watch's sheet",
                .example = "web -f csv",
                .options = PERIOD_OPTIONS | QUERY_OPTIONS,
        },
        [VERB_RESULT] = {
                .name = "result",
                OPERANDS("WATCH", 1, 1),
                .summary = "Print the rows of a watch's sheet",
                .example = "web -f csv --by total",
                .options = PERIOD_OPTIONS | QUERY_OPTIONS,
        },
        [VERB_SHOW] = {
                .name = "show",
                OPERANDS("WATCH", 1, 1),
                .summary = "Print a watch's sheet",
                .example = "all --by thread --limit 10",
                .options = PERIOD_OPTIONS | QUERY_OPTIONS | TAKES(HISTOGRAM),
        },
        [VERB_EXPORT] = {
                .name = "export",
                OPERANDS("WATCH", 1, 1),
                .summary = "Print a watch's history, as CSV, or -f svg, perfetto or xplane",
                .example = "all --since 1h --step 1m --wide task-clock -o cpu.csv",
                .options = QUERY_OPTIONS | PERIOD_OPTIONS | TAKES(STEP) | TAKES(WIDE) | TAKES(MAX_SIZE),
        },
        [VERB_DIFF] = {
                .name = "diff",
                OPERANDS("WATCH", 1, 1),
                .summary = "Compare the rates in two ranges of history",
                .example = "all --before 10m..5m --after 5m..now -e task-clock",
                .options = QUERY_OPTIONS | TAKES(BEFORE) | TAKES(AFTER),
        },
        [VERB_TOP] = {
                .name = "top",
                OPERANDS("[WATCH]", 0, 1),
                .summary = "Show the busiest pools, live",
                .example = "-c java -e runqueue-wait,page-faults",
                .options = WATCH_OPTIONS | TAKES(INTERVAL),
                .flags = VERB_PRIVATE | VERB_HELPER,
        },
        [VERB_METRICS] = {
                .name = "metrics",
                OPERANDS("", 0, 0),
                .summary = "Print all watches and the daemon's health for Prometheus",
                .example = "-o /var/lib/prometheus/node-exporter/threadperf.prom",
                .options = TAKES(OUTPUT),
        },
        [VERB_SERVE] = {
                .name = "serve",
                OPERANDS("", 0, 0),
                .summary = "Serve the same over HTTP",
                .example = "--listen '[::1]:9753'",
                .options = TAKES(LISTEN),
                .flags = VERB_HELPER,
        },
        [VERB_CHECK] = {
                .name = "check",
                OPERANDS("WATCH EXPR...", 2, SIZE_MAX),
                .summary = "Pass or fail on a watch's steps",
                .example = "web 'avg(task-clock@utilization) < 80' --since 5m --by pool",
                .options = PERIOD_OPTIONS | TAKES(STEP) | TAKES(FOR) | JUDGE_OPTIONS | TAKES(CHECK_BY) |
                           TAKES(REPORT_FORMAT) | TAKES(OUTPUT),
        },
        [VERB_CHECKS] = {
                .name = "checks",
                OPERANDS("", 0, 0),
                .summary = "List the config's checks and their verdicts",
                .example = "-f json",
                .options = TABLE_OPTIONS,
        },
        [VERB_TRACE] = {
                .name = "trace",
                OPERANDS("[-- COMMAND...]", 0, 0),
                .summary = "Write a timeline of threads' runs, for Perfetto or XProf",
                .example = "-c redis-server --for 5s -f perfetto -o redis.pftrace",
                .options = WATCH_OPTIONS | TAKES(FOR) | TAKES(COMMAND_PID) | TAKES(TRACE_STEP) |
                           TAKES(TRACE_FORMAT) | TAKES(TRACE_BY) | TAKES(MAX_SIZE) | TAKES(OUTPUT),
                .flags = VERB_PRIVATE | VERB_LASTS | VERB_HELPER,
        },
        [VERB_VALIDATE] = {
                .name = "validate",
                OPERANDS("[VALIDATOR...]", 0, SIZE_MAX),
                .summary = "Prove this machine's counters on workloads of known cost",
                .example = "generic ./mine.conf -f tap",
                .options = TAKES(ENGINE) | TAKES(REPORT_FORMAT) | TAKES(OUTPUT),
                .flags = VERB_HELPER,
        },
        [VERB_THREADS] = {
                .name = "threads",
                OPERANDS("", 0, 0),
                .summary = "List the threads that a selector matches now",
                .example = "-c java",
                .options = SELECTOR_OPTIONS | TABLE_OPTIONS,
                .flags = VERB_PRIVATE,
        },
        [VERB_EVENTS] = {
                .name = "events",
                OPERANDS("[GLOB]", 0, 1),
                .summary = "List what can be counted here",
                .example = "'sched:*'",
                .options = TABLE_OPTIONS,
                .flags = VERB_PRIVATE,
        },
        [VERB_BENCH] = {
                .name = "bench",
                OPERANDS("", 0, 0),
                .summary = "Measure memory bandwidth, with counters",
                .example = "--test read,copy --size 64M --workers 1,2,4",
                .options = TABLE_OPTIONS | TAKES(EVENTS) | TAKES(METRIC) | TAKES(TEST) | TAKES(MODE) |
                           TAKES(WORKERS) | TAKES(ELEMENT) | TAKES(SIZE) | TAKES(CHUNKS) | TAKES(RANGE) |
                           TAKES(PRIME) | TAKES(WARM_UP) | TAKES(RUNS) | TAKES(LAUNCHES),
                .flags = VERB_HELPER,
        },
        [VERB_DOCTOR] = {
                .name = "doctor",
                OPERANDS("", 0, 0),
                .summary = "Say what works here, what does not, and the remedy",
                .example = "-f json",
                .options = STYLE_OPTIONS,
                .flags = VERB_PRIVATE,
        },
};
