#include "daemon/server/selection.h"

#include "base/cleanup.h"
#include "counter/machine.h"

/* Where the values of each option go in a definition. */
static const struct {
        enum option_id option;
        size_t offset;
} spec_fields[] = {
        { OPTION_THREAD, offsetof(struct watch_spec, selector.threads) },
        { OPTION_PROCESS, offsetof(struct watch_spec, selector.processes) },
        { OPTION_PID, offsetof(struct watch_spec, selector.pids) },
        { OPTION_TID, offsetof(struct watch_spec, selector.tids) },
        { OPTION_USER, offsetof(struct watch_spec, selector.users) },
        { OPTION_UNIT, offsetof(struct watch_spec, selector.units) },
        { OPTION_CGROUP, offsetof(struct watch_spec, selector.cgroups) },
        { OPTION_EVENTS, offsetof(struct watch_spec, events) },
        { OPTION_METRIC, offsetof(struct watch_spec, metrics) },
};

/* The config wants quotes around such a name. Here the shell has taken them away, so it can only be told. */
static int note_comma(struct call *call, const struct argument *argument)
{
        bool is_glob = argument->option == OPTION_THREAD || argument->option == OPTION_PROCESS;
        const char *value = argument->value, *comma = strchr(value, ',');

        if (!is_glob && argument->option != OPTION_UNIT && argument->option != OPTION_CGROUP)
                return 0;
        while (is_glob && comma && comma > value && comma[-1] == '\\')
                comma = strchr(comma + 1, ',');
        if (!comma)
                return 0;
        return call_note(call, "'%.64s' is taken as one name; to select several, repeat --%s for each", value,
                         option_table[argument->option].name);
}

int read_spec(struct call *call, const struct request *request, const char *name, struct watch_spec *spec,
              struct error *error)
{
        spec->name = strdup(name);
        if (!spec->name)
                return error_memory(error);

        for (size_t i = 0; i < ELEMENTSOF(spec_fields); i++) {
                struct strings *values = (struct strings *) ((char *) spec + spec_fields[i].offset);
                if (request_collect(request, spec_fields[i].option, values) < 0)
                        return error_memory(error);
        }
        for (size_t i = 0; i < request->n_arguments; i++)
                if (note_comma(call, &request->arguments[i]) < 0)
                        return error_memory(error);
        return 0;
}

void describe_spec(const struct watch_spec *spec, struct buffer *text)
{
        for (size_t i = 0; i < ELEMENTSOF(spec_fields); i++) {
                const struct option_info *info = &option_table[spec_fields[i].option];
                const struct strings *values =
                        (const struct strings *) ((const char *) spec + spec_fields[i].offset);

                for (size_t j = 0; j < values->count; j++) {
                        buffer_printf(text, "%s%s", text->length > 0 ? " " : "", info->name);
                        buffer_printf(text, strchr(values->items[j], ' ') ? "='%s'" : "=%s",
                                      values->items[j]);
                }
        }
}

struct watch_request transient_request(const struct call *call, const struct watch_spec *spec)
{
        return (struct watch_request){
                .spec = spec,
                .origin = WATCH_TRANSIENT,
                .caller_uid = call->peer.uid,
                .caller_pid = call->peer.pid,
        };
}

/* Where they cannot be counted, a check on them is then missing, and not wrong usage. */
static bool checks_hardware_defaults(const struct request *request)
{
        for (const struct argument *argument = request->arguments;
             argument < request->arguments + request->n_arguments; argument++)
                if (argument->option == OPTION_CHECK &&
                    (strstr(argument->value, "cycles") || strstr(argument->value, "instructions")))
                        return true;
        return false;
}

int add_watch(struct call *call, const struct request *request, const char *name, enum watch_origin origin,
              struct watch **ret, struct error *error)
{
        _cleanup_(watch_spec_done) struct watch_spec spec = { 0 };
        uint64_t command_pid = 0;

        int r = read_spec(call, request, name, &spec, error);
        if (r >= 0)
                r = request_number(request, OPTION_COMMAND_PID, 1, INT32_MAX, &command_pid, error);
        if (r < 0)
                return r;

        struct watch_request wanted = transient_request(call, &spec);
        wanted.origin = origin;
        wanted.command_pid = (int32_t) command_pid;
        wanted.runs = verb_id(request->verb) == VERB_TRACE;
        wanted.hardware_defaults = verb_id(request->verb) == VERB_STAT &&
                                   (machine_has_pmu() || checks_hardware_defaults(request));
        return monitor_add(call->server->monitor, &wanted, ret, &call->notes, error);
}

int note_no_match(struct call *call)
{
        if (monitor_engine(call->server->monitor)->ops->polled && geteuid() != 0)
                return call_note(call,
                                 "no thread matched among those that uid %u may count; for other users' "
                                 "threads, run as root or use the service",
                                 geteuid());
        return call_note(call, "no thread matched; 'perfctl threads' lists them all");
}

int find_watch(struct call *call, const struct request *request, struct watch **ret, struct error *error)
{
        int r = monitor_find(call->server->monitor, request->operands.items[0], ret, error);
        return r < 0 || !watch_info(*ret)->running ? r : call_refresh(call, error);
}
