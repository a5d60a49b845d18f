#include "counter/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/file.h"

bool folder_entry_valid(const char *name)
{
        static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

        return name[0] != '\0' && name[0] != '.' && name[strspn(name, allowed)] == '\0';
}

int folder_read(char *text, size_t size, const char *path_format, ...)
{
        char path[PATH_MAX];
        va_list arguments;

        va_start(arguments, path_format);
        int length = vsnprintf(path, sizeof(path), path_format, arguments);
        va_end(arguments);
        return length < PATH_MAX ? file_read_small(AT_FDCWD, path, text, size) : -ENAMETOOLONG;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
        return strcmp((*a)->d_name, (*b)->d_name);
}

int folder_list(struct strings *entries, const char *path_format, ...)
{
        char path[PATH_MAX];
        va_list arguments;

        va_start(arguments, path_format);
        vsnprintf(path, sizeof(path), path_format, arguments);
        va_end(arguments);

        _cleanup_free_ struct dirent **found = NULL;
        int count = scandir(path, &found, NULL, by_name);
        int r = count < 0 && errno == ENOMEM ? -ENOMEM : 0;
        for (int i = 0; i < count; i++) {
                if (r == 0 && folder_entry_valid(found[i]->d_name))
                        r = strings_add(entries, found[i]->d_name);
                free(found[i]);
        }
        return r;
}

static int digits_parse(const char *text, int base, uint64_t *ret)
{
        if (text[0] == '\0' || text[strspn(text, base == 16 ? "0123456789abcdefABCDEF" : "0123456789")])
                return -EINVAL;

        errno = 0;
        uint64_t number = strtoull(text, NULL, base);
        if (errno != 0)
                return -EINVAL;
        *ret = number;
        return 0;
}

int number_parse(const char *text, uint64_t *ret)
{
        const char *hexadecimal = startswith(text, "0x");
        return hexadecimal ? digits_parse(hexadecimal, 16, ret) : digits_parse(text, 10, ret);
}

int raw_code_parse(const char *text, uint64_t *ret)
{
        if (text[0] != 'r')
                return -EINVAL;
        return digits_parse(text + (startswith(text, "r0x") ? 3 : 1), 16, ret);
}
