#include "daemon/config/config.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "config/files.h"
#include "daemon/config/checks.h"

void config_done(struct config *config)
{
        for (size_t i = 0; i < config->n_watches; i++)
                watch_spec_done(&config->watches[i]);
        free(config->watches);
        for (size_t i = 0; i < config->n_checks; i++)
                check_spec_done(&config->checks[i]);
        free(config->checks);
        pool_rules_free(config->pools);
        strings_done(&config->metrics);
        strings_done(&config->notes);
        *config = (struct config){ 0 };
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
        return strcmp((*a)->d_name, (*b)->d_name);
}

static int read_drop_ins(const char *main_path, struct sections *sections, struct strings *notes,
                         struct error *error)
{
        _cleanup_(buffer_done) struct buffer folder = { 0 }, path = { 0 };
        const char *slash = strrchr(main_path, '/');

        buffer_printf(&folder, "%.*sconf.d", slash ? (int) (slash + 1 - main_path) : 0, main_path);
        if (folder.failed)
                return error_memory(error);

        struct dirent **entries;
        int count = scandir(folder.data, &entries, config_is_drop_in, by_bytes);
        if (count < 0)
                return errno == ENOENT ? 0 : config_cannot_read(folder.data, -errno, error);

        int r = 0;
        for (int i = 0; i < count; i++) {
                buffer_clear(&path);
                buffer_printf(&path, "%s/%s", folder.data, entries[i]->d_name);
                if (r >= 0)
                        r = path.failed ? error_memory(error)
                                        : config_read_file(path.data, true, sections, notes, error);
                free(entries[i]);
        }
        free(entries);
        return r;
}

static int apply_kind(const struct config_kind *kind, const struct sections *sections, struct config *config,
                      struct error *error)
{
        size_t count = 0;

        for (size_t i = 0; i < sections->count; i++) {
                const struct section *section = &sections->items[i];
                int r = section->kind == kind ? section_enabled(section, error) : 0;

                if (r > 0 && kind->named && ++count > kind->limit) {
                        error_set(error, -EINVAL, "there are more [%s] sections than the limit of %zu",
                                  kind->name, kind->limit);
                        error_remedy(error, -EINVAL, "remove some, or turn them off with enabled = no");
                        return section_blame(section, section->line, -EINVAL, error);
                }
                if (r > 0)
                        r = kind->apply(section, config, error);
                if (r < 0)
                        return r;
        }
        return 0;
}

int config_load(const char *path, bool required, struct config *ret, struct error *error)
{
        _cleanup_(sections_done) struct sections sections = { .kinds = config_kinds };
        _cleanup_(config_done) struct config config = { .history = HISTORY_DEFAULTS };

        int r = config_read_file(path, required, &sections, &config.notes, error);
        if (r >= 0)
                r = read_drop_ins(path, &sections, &config.notes, error);
        for (const struct config_kind *kind = config_kinds; r >= 0 && kind->name; kind++)
                r = apply_kind(kind, &sections, &config, error);
        if (r < 0)
                return r;

        *ret = TAKE(config, (struct config){ 0 });
        return 0;
}
