/* The SQLite file: opening it with care, and running statements. One thread at a time may use it. */
#pragma once

#include <sqlite3.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/pack.h"

#define DATABASE_VERSION 1

enum {
        STATEMENTS_MAX = 48 /* more than the source has */
};

struct database {
        sqlite3 *connection;
        char *path;
        int directory_fd; /* locked */
        bool is_empty;    /* it has no tables yet */
        bool is_checked, is_ready;
        struct error *damage; /* once found, nothing more is written */
        uint64_t log_size;    /* at which the write-ahead log is emptied */
        struct {
                const char *sql;
                sqlite3_stmt *statement;
        } statements[STATEMENTS_MAX];
};

/* Writes nothing to a file that is there. */
int database_open(const char *directory, struct database **ret, struct error *error);
void database_free(struct database *database);

/* Checks the whole file before the first write, and makes the tables if need be. */
int database_begin(struct database *database, struct error *error);
/* Commits; or if `code` is negative, rolls back and returns it. */
int database_end(struct database *database, int code, struct error *error);
/* Keeps the write-ahead log near a size that suits this limit on the whole. */
void database_limit_log(struct database *database, uint64_t max_size);

/* Makes an error of -EBADMSG or -ENOMEM from what was read. The first marks the file as damaged. */
int database_blame(struct database *database, int code, struct error *error);

/* One run of a statement. After a failure, which `code` keeps, the other calls do nothing. */
struct query {
        struct database *database;
        sqlite3_stmt *statement;
        struct error *error;
        int code;
};

/* `sql` is a literal, by whose address it is cached. The numbers are its first parameters. */
struct query query_start(struct database *database, struct error *error, const char *sql,
                         const int64_t *numbers, size_t count);
#define QUERY(database, error, sql, ...)                                             \
        query_start(database, error, sql, (const int64_t[]){ 0, ##__VA_ARGS__ } + 1, \
                    sizeof((const int64_t[]){ 0, ##__VA_ARGS__ }) / sizeof(int64_t) - 1)
#define _query_ _cleanup_(query_done) struct query

void query_done(struct query *query);
/* Borrows the bytes. */
void query_bind(struct query *query, int parameter, struct unpacker bytes);
/* Whether there is another row. */
bool query_next(struct query *query);
/* To its end. Returns `code`. */
int query_run(struct query *query);
int64_t query_number(const struct query *query, int column);
/* Valid until the next row. */
struct unpacker query_bytes(const struct query *query, int column);
void query_append(const struct query *query, int column, struct buffer *out);
/* The first column of the first row, which it leaves alone if there is none or that is NULL. Ends the query.
 */
int query_one(struct query query, int64_t *value);
