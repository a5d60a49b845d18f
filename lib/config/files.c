#include "config/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "config/reader.h"

int config_cannot_read(const char *path, int code, struct error *error)
{
        code = error_system(error, code, "cannot read %s", path);
        if (code == -EACCES)
                return error_remedy(error, code, "make it readable for the daemon's user, id %u", geteuid());
        if (code == -EISDIR)
                return error_remedy(error, code, "name a file; the conf.d beside it is read too");
        return code;
}

int config_read_file(const char *path, bool required, struct sections *sections, struct strings *notes,
                     struct error *error)
{
        FILE *file = fopen(path, "re");
        if (!file)
                return errno == ENOENT && !required ? 0 : config_cannot_read(path, -errno, error);

        struct stat status;
        int r = fstat(fileno(file), &status) == 0 && S_ISDIR(status.st_mode)
                        ? config_cannot_read(path, -EISDIR, error)
                        : sections_read(sections, file, path, notes, error);
        (void) fclose(file);
        return r;
}

/* Editors leave hidden files behind, such as .#web.conf. */
int config_is_drop_in(const struct dirent *entry)
{
        const char *suffix = strrchr(entry->d_name, '.');
        return entry->d_name[0] != '.' && suffix && streq(suffix, ".conf");
}
