#include "client/trace/target.h"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "base/text.h"
#include "client/trace/timeline.h"

#define XPLANE_SUFFIX ".xplane.pb"
#define SIZE_LIMIT_MIN (UINT64_C(64) << 10)
#define XPLANE_SIZE_USUAL (UINT64_C(256) << 20)
#define XPLANE_SIZE_MAX (UINT64_C(1) << 30) /* readers take no message of 2 GiB */

static bool is_folder(const char *path)
{
        struct stat about;
        return (*path && path[strlen(path) - 1] == '/') ||
               (stat(path, &about) == 0 && S_ISDIR(about.st_mode));
}

static int read_format(const char *format, const char *path, bool *ret_xplane, struct error *error)
{
        if (!format) {
                size_t length = strlen(path), suffix = strlen(XPLANE_SUFFIX);
                *ret_xplane =
                        is_folder(path) || (length >= suffix && streq(path + length - suffix, XPLANE_SUFFIX));
                return 0;
        }
        *ret_xplane = streq(format, "xplane");
        if (trace_is_format(format))
                return 0;

        struct suggestion suggestion = { .typed = format };
        suggest_consider(&suggestion, "perfetto");
        suggest_consider(&suggestion, "xplane");
        error_set(error, -EINVAL, "'%.64s' is no format of a timeline", format);
        error_remedy(error, -EINVAL, "-f takes perfetto or xplane");
        return suggest_remedy(&suggestion, error, -EINVAL);
}

static int read_size_limit(const char *text, bool xplane, uint64_t *ret, struct error *error)
{
        *ret = xplane ? XPLANE_SIZE_USUAL : TIMELINE_NO_LIMIT;
        int r = text ? parse_size(text, ret, error) : 0;
        if (r < 0)
                return error_prefix(error, r, "--max-size");
        if (*ret < SIZE_LIMIT_MIN)
                return error_set(error, -EINVAL, "--max-size must be at least 64K");
        if (xplane && *ret > XPLANE_SIZE_MAX) {
                error_set(error, -EINVAL, "an XPlane's limit is 1G");
                return error_remedy(error, -EINVAL, "-f perfetto has none");
        }
        return 0;
}

/* Returns 1 if the folder is new. */
static int make_folder(struct target *target, struct error *error)
{
        if (target->path.failed)
                return error_memory(error);
        if (mkdir(target->path.data, ACCESSPERMS) < 0)
                return errno == EEXIST ? 0 : error_system(error, -errno, "cannot make %s", target->path.data);
        target->made_from = target->made_from ?: target->path.length;
        return 1;
}

/* LOGDIR/plugins/profile/RUN/HOST.xplane.pb, where XProf looks. */
static int lay_out_run(struct target *target, const char *folder, struct error *error)
{
        const char *const parts[] = { folder, folder[strlen(folder) - 1] == '/' ? "plugins" : "/plugins",
                                      "/profile" };
        struct buffer *path = &target->path;
        int r = 0;

        for (size_t i = 0; i < ELEMENTSOF(parts) && r >= 0; i++) {
                buffer_puts(path, parts[i]);
                r = make_folder(target, error);
        }

        char run[64];
        struct tm now;
        strftime(run, sizeof(run), "%Y_%m_%d_%H_%M_%S", gmtime_r(&(time_t){ time(NULL) }, &now));
        for (size_t length = path->length, number = 1; r >= 0; number++) {
                path->length = length;
                buffer_printf(path, "/%s", run);
                if (number > 1)
                        buffer_printf(path, "_%zu", number);
                r = make_folder(target, error);
                if (r > 0)
                        break;
        }
        buffer_printf(path, "/%s" XPLANE_SUFFIX, buffer_text(&target->host));
        return MIN(r, 0);
}

static int write_output(void *output, const void *bytes, size_t size, struct error *error)
{
        return output_write(output, bytes, size, error);
}

static int check_request(const struct request *request, const char *path, bool xplane, struct error *error)
{
        const char *by = request->values[OPTION_TRACE_BY];

        if (streq(path, "-") && (isatty(STDOUT_FILENO) || request->command)) {
                error_set(error, -EINVAL, "a timeline is binary, and cannot share %s",
                          request->command ? "the command's output" : "a terminal");
                return error_remedy(error, -EINVAL, "name a file with -o");
        }
        if (!xplane && is_folder(path)) {
                error_set(error, -EINVAL, "%s is a folder, and a Perfetto trace is one file", path);
                return error_remedy(error, -EINVAL, "name a file with -o, or use -f xplane");
        }
        if (by && !streq(by, "thread") && !streq(by, "pool")) {
                error_set(error, -EINVAL, "a trace has no rows by '%.64s'", by);
                return error_remedy(error, -EINVAL, "--by takes thread or pool");
        }
        return 0;
}

int target_open(struct target *target, const struct request *request, struct error *error)
{
        const char *const *values = request->values;
        const char *path = values[OPTION_OUTPUT];
        struct utsname machine;
        bool xplane;

        if (!path && verb_id(request->verb) == VERB_TRACE) {
                error_set(error, -EINVAL, "trace needs a file to write");
                return error_remedy(error, -EINVAL, "add -o FILE");
        }
        path = path ?: "-";
        int r = read_format(values[OPTION_TRACE_FORMAT] ?: values[OPTION_FORMAT], path, &xplane, error)
                        ?: read_size_limit(values[OPTION_MAX_SIZE], xplane, &target->size_limit, error)
                        ?: check_request(request, path, xplane, error);
        if (r < 0)
                return r;

        uname(&machine);
        text_add_valid(&target->host, machine.nodename[0] ? machine.nodename : "localhost");
        if (is_folder(path))
                r = lay_out_run(target, path, error);
        else
                buffer_puts(&target->path, path);
        if (r >= 0 && (target->path.failed || target->host.failed))
                r = error_memory(error);
        if (r >= 0)
                r = output_open(buffer_text(&target->path), STDOUT_FILENO, &target->output, error);
        if (r < 0)
                return r;

        const struct drain drain = { write_output, target->output };
        bool share_rows = values[OPTION_TRACE_BY] && streq(values[OPTION_TRACE_BY], "pool");
        target->sink = xplane ? xplane_new(drain, target->host.data, share_rows) : perfetto_new(drain);
        return target->sink ? 0 : error_memory(error);
}

int target_commit(struct target *target, struct error *error)
{
        int r = output_commit(target->output, error);
        if (r >= 0)
                target->made_from = 0;
        return r;
}

void target_done(struct target *target)
{
        sink_free(target->sink);
        output_free(target->output);
        for (size_t at = target->path.length; target->made_from > 0 && at >= target->made_from; at--)
                if (target->path.data[at] == '/' || at == target->made_from) {
                        target->path.data[at] = '\0';
                        rmdir(target->path.data);
                }
        buffer_done(&target->path);
        buffer_done(&target->host);
}
