/* The parts of the buffer that are worked on. */
#pragma once

#include "wire/request.h"

enum {
        CHUNKS_MAX = 1024
};

struct range {
        uint64_t start, size; /* in bytes */
};

/* None is empty, and no two overlap. */
struct chunks {
        struct range items[CHUNKS_MAX];
        size_t count;
        uint64_t total; /* of their sizes */
        uint64_t span;  /* where the last one ends */
};

struct chunk_rules {
        uint64_t default_total; /* if memory allows */
        uint64_t memory;        /* available */
        uint64_t buffers;       /* how many times the span is needed */
        uint64_t element;       /* the largest, which must divide every size */
};

/* From --size and --chunks, or from --range. */
int chunks_from_request(const struct request *request, const struct chunk_rules *rules, struct chunks *ret,
                        struct error *error);
/* Refuses to take so much of the available memory that the kernel might kill something for it. */
int check_memory(wide_t needed, uint64_t available, struct error *error);
