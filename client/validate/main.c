/* perfctl validate: proves this machine's counters on workloads of known cost. */
#include <dirent.h>

#include "base/array.h"
#include "base/file.h"
#include "client/locate.h"
#include "client/output.h"
#include "client/report.h"
#include "client/validate/trials.h"
#include "config/engine.h"
#include "config/files.h"
#include "metric/report.h"

struct validators {
        struct validator *items;
        size_t count, capacity;
        bool picked; /* by the CPU, and not by the user */
};

static void validators_done(struct validators *validators)
{
        for (size_t i = 0; i < validators->count; i++)
                validator_done(&validators->items[i]);
        free(validators->items);
}

static int add_file(struct validators *validators, const char *path, struct error *error)
{
        if (ARRAY_RESERVE(validators->items, validators->capacity, validators->count + 1) < 0)
                return error_memory(error);

        int r = validator_load(path, &validators->items[validators->count], error);
        validators->count += r >= 0;
        return r;
}

/* `ending` completes the name of its file. */
static int add_shipped(struct validators *validators, const char *name, const char *ending,
                       struct error *error)
{
        _cleanup_(buffer_done) struct buffer path = { 0 };
        char folder[PATH_MAX];

        int r = locate_program(PKGDATADIR, "validators", folder, error);
        if (r < 0)
                return r;
        buffer_printf(&path, "%s/%s%s", folder, name, ending);
        r = path.failed ? error_memory(error) : add_file(validators, path.data, error);
        if (r == -ENOENT)
                return error_remedy(error, -EINVAL, "name generic, intel, amd or arm, or give a file's path");
        return r;
}

static int add_named(struct validators *validators, const char *name, struct error *error)
{
        return strpbrk(name, "/.") ? add_file(validators, name, error)
                                   : add_shipped(validators, name, ".conf", error);
}

static int add_suitable(struct validators *validators, struct error *error)
{
        _cleanup_(buffer_done) struct buffer cpu = { 0 };
        char folder[PATH_MAX], cpuinfo[8192] = "";
        struct dirent **entries;

        int r = locate_program(PKGDATADIR, "validators", folder, error);
        if (r < 0)
                return r;
        int count = scandir(folder, &entries, config_is_drop_in, alphasort);
        if (count < 0)
                return error_system(error, -errno, "cannot read %s", folder);

        file_read_small(AT_FDCWD, "/proc/cpuinfo", cpuinfo, sizeof(cpuinfo));
        cpu_add_name(cpuinfo, &cpu);
        validators->picked = true;
        for (int i = 0; i < count; i++) {
                r = r ?: add_shipped(validators, entries[i]->d_name, "", error);
                if (r >= 0 && !validator_suits(&validators->items[validators->count - 1], buffer_text(&cpu)))
                        validator_done(&validators->items[--validators->count]);
                free(entries[i]);
        }
        free(entries);
        if (r >= 0 && validators->count == 0)
                return error_set(error, -ENODATA, "%s has no validator for the CPU %s", folder,
                                 buffer_text(&cpu));
        return r;
}

static int run_all(const struct validators *validators, const struct request *request,
                   struct findings *findings, struct error *error)
{
        _cleanup_(meter_done) struct meter meter = { 0 };
        enum verdict worst = VERDICT_PASSED;
        uint64_t needed = 0;

        int r = meter_open(&meter, request, error);
        for (size_t i = 0; r >= 0 && i < validators->count; i++) {
                const struct validator *validator = &validators->items[i];
                enum verdict verdict = VERDICT_MISSING;

                r = validator_run(validator, &meter, findings, &verdict, error);
                /* A virtual machine has its vendor's CPU, and mostly none of its counters. */
                if (verdict == VERDICT_MISSING && validators->picked && validator->cpus.count > 0)
                        continue;
                worst = MAX(worst, verdict);
                needed += validator->pass;
        }
        findings->verdict = needed > 0 ? worst : VERDICT_MISSING;
        findings->needed = needed;
        return r;
}

/* Returns the exit status, or an error. */
static int validate(const struct request *request, struct error *error)
{
        _cleanup_(validators_done) struct validators validators = { 0 };
        _cleanup_(findings_done) struct findings findings = { 0 };
        _cleanup_(output_freep) struct output *output = NULL;
        _cleanup_(buffer_done) struct buffer text = { 0 };
        const char *const *values = request->values;
        struct report_style style = { .color = !values[OPTION_OUTPUT] && output_takes_color(STDOUT_FILENO) };
        enum engine_kind engine;

        int r = report_format_from_name(values[OPTION_REPORT_FORMAT] ?: "printf", &style.format, error)
                        ?: engine_kind_from_name(values[OPTION_ENGINE] ?: "auto", &engine, error);
        for (size_t i = 0; r >= 0 && i < request->operands.count; i++)
                r = add_named(&validators, request->operands.items[i], error);
        if (r >= 0 && validators.count == 0)
                r = add_suitable(&validators, error);
        r = r ?: output_open(values[OPTION_OUTPUT], STDOUT_FILENO, &output, error)
              ?: run_all(&validators, request, &findings, error);
        if (r < 0)
                return r;

        report_render(&findings, &style, &text);
        if (text.failed)
                return error_memory(error);
        return output_write(output, text.data, text.length, error)
                       ?: output_commit(output, error) ?: verdict_exit_status(findings.verdict);
}

int main(int argc, char **argv)
{
        _cleanup_(request_done) struct request request = { 0 };
        struct error error;

        int r = request_from_arguments(argv + (argc > 0), &request, &error) ?: validate(&request, &error);
        return r < 0 ? report_error(r, &error) : r;
}
