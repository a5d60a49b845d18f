#pragma once

#include <fcntl.h>
#include <stddef.h>

/* Reads a /proc or /sys file as text, less one final newline, cut to fit. Returns its length. */
int file_read_small(int directory_fd, const char *path, char *text, size_t size);
/* Writes every byte, through short writes and signals. */
int file_write_all(int fd, const void *bytes, size_t size);
