/* Entries of sysfs and tracefs, whose names come from event names that anyone may type. */
#pragma once

#include "base/strings.h"

/* Whether the text can only name an entry of a folder, and never lead out of it. */
bool folder_entry_valid(const char *name);

/* Reads a small file. Returns its length. */
int folder_read(char *text, size_t size, const char *path_format, ...) _printf_(3, 4);
/* Adds a folder's entries, sorted. One that cannot be read has none. 0 or -ENOMEM. */
int folder_list(struct strings *entries, const char *path_format, ...) _printf_(2, 3);

/* A number as the kernel and perf write it: decimal, or hexadecimal after 0x. 0 or -EINVAL. */
int number_parse(const char *text, uint64_t *ret);
/* perf's raw code: r01c2 or r0x1c2. 0 or -EINVAL. */
int raw_code_parse(const char *text, uint64_t *ret);
