#include "counter/schedfile.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

uint64_t sched_stat_value(const struct sched_stat *stat, enum builtin builtin)
{
        switch (builtin) {
        case BUILTIN_CONTEXT_SWITCHES:
                return stat->voluntary + stat->involuntary;
        case BUILTIN_VOLUNTARY_SWITCHES:
                return stat->voluntary;
        case BUILTIN_INVOLUNTARY_SWITCHES:
                return stat->involuntary;
        case BUILTIN_CPU_MIGRATIONS:
                return stat->migrations;
        default:
                return stat->waited;
        }
}

const char *sched_file_name(enum sched_file file)
{
        return file == SCHED_FILE_SCHED ? "sched" : file == SCHED_FILE_STATUS ? "status" : "schedstat";
}

/* A thread's name stands in these files too, but is too short to imitate a key. */
static bool find_number(const char *text, const char *key, uint64_t *ret)
{
        const char *line = strstr(text, key);
        const char *colon = line ? strchr(line, ':') : NULL;
        if (colon)
                *ret = strtoull(colon + 1, NULL, 10);
        return colon;
}

/* schedstat holds the time on a CPU, the time waiting for one, and the number of turns. */
static bool find_wait(const char *text, uint64_t *ret)
{
        const char *space = strchr(text, ' ');
        if (space)
                *ret = strtoull(space, NULL, 10);
        return space;
}

int sched_file_parse(enum sched_file file, const char *text, struct sched_stat *stat)
{
        bool whole;

        if (file == SCHED_FILE_SCHED)
                whole = find_number(text, "\nse.nr_migrations ", &stat->migrations) &&
                        find_number(text, "\nnr_voluntary_switches ", &stat->voluntary) &&
                        find_number(text, "\nnr_involuntary_switches ", &stat->involuntary);
        else if (file == SCHED_FILE_STATUS)
                whole = find_number(text, "\nvoluntary_ctxt_switches:", &stat->voluntary) &&
                        find_number(text, "\nnonvoluntary_ctxt_switches:", &stat->involuntary);
        else
                whole = find_wait(text, &stat->waited);
        return whole ? 0 : -ENODATA;
}

bool sched_file_is_off(const char *schedstat)
{
        return startswith(schedstat, "0 0 0");
}

bool proc_is_ours(void)
{
        char pid[16] = "";
        return readlink("/proc/self", pid, sizeof(pid) - 1) > 0 && strtol(pid, NULL, 10) == getpid();
}
