#include "daemon/history/database.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "daemon/history/history.h"

enum {
        PAGE_SIZE_BYTES = 4096,
        LOG_SIZE_MAX = 1 << 20,
        BUSY_TIMEOUT_MS = 1000,
};

/* docs/history.md describes it. */
static const char schema[] =
        "BEGIN;"
        "CREATE TABLE format (version INTEGER NOT NULL, run INTEGER NOT NULL, last_watch INTEGER NOT NULL);"
        "INSERT INTO format VALUES (1, 0, 0);"
        "CREATE TABLE watches (id INTEGER PRIMARY KEY, name TEXT NOT NULL, present INTEGER NOT NULL,"
        " definition BLOB NOT NULL);"
        "CREATE TABLE windows (id INTEGER PRIMARY KEY, watch INTEGER NOT NULL, data BLOB NOT NULL);"
        "CREATE INDEX windows_by_watch ON windows (watch);"
        "CREATE TABLE seconds (id INTEGER PRIMARY KEY, watch INTEGER NOT NULL, minute INTEGER NOT NULL,"
        " data BLOB NOT NULL);"
        "CREATE INDEX seconds_by_time ON seconds (watch, minute);"
        "CREATE TABLE minutes (id INTEGER PRIMARY KEY, watch INTEGER NOT NULL, hour INTEGER NOT NULL,"
        " data BLOB NOT NULL);"
        "CREATE INDEX minutes_by_time ON minutes (watch, hour);"
        "COMMIT";
_Static_assert(DATABASE_VERSION == 1, "the schema names its version");

static int mark_damaged(struct database *database, const char *how, struct error *error)
{
        error_set(error, -EBADMSG, "%s is damaged (%.128s), and is left as it is", database->path, how);
        error_remedy(error, -EBADMSG,
                     "stop the daemon, move " HISTORY_FILE
                     "* out of the state directory, and start it again");
        if (!database->damage && (database->damage = malloc(sizeof(*error))))
                *database->damage = *error;
        return -EBADMSG;
}

int database_blame(struct database *database, int code, struct error *error)
{
        return code == -ENOMEM ? error_memory(error)
                               : mark_damaged(database, "a record cannot be read", error);
}

static int fail(struct database *database, struct error *error)
{
        int code = sqlite3_errcode(database->connection);
        const char *reason = sqlite3_errmsg(database->connection);

        if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
                return mark_damaged(database, reason, error);

        error_set(error, -EIO, "cannot use %s: %s", database->path, reason);
        /* The number is that of the last such error, however long ago. */
        int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN
                            ? sqlite3_system_errno(database->connection)
                            : 0;
        if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT)
                return error_remedy(error, -ENOSPC, "free some space there, or lower max-size in [history]");
        if (code == SQLITE_READONLY || code == SQLITE_CANTOPEN)
                return error_remedy(error, -EROFS,
                                    "make it and its directory writable for uid %u, and restart", geteuid());
        if (code == SQLITE_BUSY)
                return error_remedy(error, -EIO, "end the transaction that another program has open on it");
        return -EIO;
}

static int execute(struct database *database, const char *sql, struct error *error)
{
        return sqlite3_exec(database->connection, sql, NULL, NULL, NULL) == SQLITE_OK ? 0
                                                                                      : fail(database, error);
}

static int lock_directory(struct database *database, const char *directory, struct error *error)
{
        database->directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (database->directory_fd < 0) {
                int r = error_system(error, -errno, "cannot open the state directory %s", directory);
                return error_remedy(error, r, "create it for uid %u, or name another with --state-dir",
                                    geteuid());
        }
        if (flock(database->directory_fd, LOCK_EX | LOCK_NB) == 0)
                return 0;
        if (errno != EWOULDBLOCK)
                return error_system(error, -errno, "cannot lock the state directory %s", directory);

        error_set(error, -EBUSY, "another daemon uses the state directory %s", directory);
        return error_remedy(error, -EBUSY, "give each its own with --state-dir");
}

/* SQLite would let everyone read it, though the socket is for one group. */
static int create_private(const struct database *database, struct error *error)
{
        _cleanup_close_ int fd =
                openat(database->directory_fd, HISTORY_FILE, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
        if (fd >= 0)
                return 0;

        int r = error_system(error, -errno, "cannot open %s", database->path);
        return error_remedy(error, r, "make it and its directory writable for uid %u, and restart",
                            geteuid());
}

static int check_version(struct database *database, struct error *error)
{
        int64_t tables = 0, ours = 0, version = 0;

        int r = query_one(QUERY(database, error, "SELECT count(*) FROM sqlite_master"), &tables)
                        ?: query_one(QUERY(database, error,
                                           "SELECT count(*) FROM sqlite_master WHERE name = 'format'"),
                                     &ours);
        if (r >= 0 && ours)
                r = query_one(QUERY(database, error, "SELECT version FROM format"), &version);
        database->is_empty = tables == 0;
        if (r < 0 || database->is_empty || version == DATABASE_VERSION)
                return r;
        if (version < DATABASE_VERSION)
                return mark_damaged(database, "it holds no history", error);

        error_set(error, -EPROTO,
                  "%s has format version %" PRId64 ", newer than this release's %d, and is left as it is",
                  database->path, version, DATABASE_VERSION);
        return error_remedy(error, -EPROTO,
                            "install the newer release again, or move the file away and restart");
}

DEFINE_CLEANUP(struct database *, database_free)

int database_open(const char *directory, struct database **ret, struct error *error)
{
        _cleanup_(database_freep) struct database *database = calloc(1, sizeof(*database));
        if (!database)
                return error_memory(error);

        database->directory_fd = -1;
        if (asprintf(&database->path, "%s/" HISTORY_FILE, directory) < 0) {
                database->path = NULL;
                return error_memory(error);
        }
        int r = lock_directory(database, directory, error) ?: create_private(database, error);
        if (r < 0)
                return r;
        if (sqlite3_open_v2(database->path, &database->connection,
                            SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
                return fail(database, error);

        /* Closing would move the log into a file that we may yet have to refuse. */
        sqlite3_db_config(database->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
        r = check_version(database, error)
                    ?: execute(database,
                               "PRAGMA cache_size = -128; PRAGMA temp_store = MEMORY;"
                               "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
                               "PRAGMA journal_size_limit = 0",
                               error);
        if (r < 0)
                return r;

        *ret = TAKE_PTR(database);
        return 0;
}

void database_free(struct database *database)
{
        struct error ignored;

        if (!database)
                return;
        for (size_t i = 0; i < STATEMENTS_MAX; i++)
                sqlite3_finalize(database->statements[i].statement);
        /* One file, which can be copied, and read where nothing can be written. */
        if (database->is_ready && !database->damage)
                (void) execute(database, "PRAGMA journal_mode = DELETE", &ignored);
        sqlite3_close(database->connection);
        closep(&database->directory_fd);
        free(database->damage);
        free(database->path);
        free(database);
}

static int check_whole(struct database *database, struct error *error)
{
        _query_ check = QUERY(database, error, "PRAGMA quick_check(1)");

        if (!query_next(&check))
                return check.code;
        const char *verdict = (const char *) sqlite3_column_text(check.statement, 0);
        database->is_checked = verdict && streq(verdict, "ok");
        return database->is_checked ? 0 : mark_damaged(database, "it fails SQLite's quick_check", error);
}

void database_limit_log(struct database *database, uint64_t max_size)
{
        char pragma[64];

        if (TAKE(database->log_size, MIN(max_size / 16, LOG_SIZE_MAX)) == database->log_size)
                return;
        sqlite3_wal_autocheckpoint(database->connection, (int) (database->log_size / PAGE_SIZE_BYTES));
        (void) snprintf(pragma, sizeof(pragma), "PRAGMA journal_size_limit = %" PRIu64,
                        2 * database->log_size);
        sqlite3_exec(database->connection, pragma, NULL, NULL, NULL);
}

static int make_ready(struct database *database, struct error *error)
{
        int r = database->is_checked ? 0 : check_whole(database, error);

        if (r >= 0 && database->is_empty)
                r = execute(database, "PRAGMA auto_vacuum = INCREMENTAL", error);
        r = r ?: execute(database, "PRAGMA journal_mode = WAL", error);
        if (r >= 0 && database->is_empty)
                r = execute(database, schema, error);
        if (r < 0)
                return database_end(database, r, error);

        database->is_empty = false;
        database->is_ready = true;
        return 0;
}

int database_begin(struct database *database, struct error *error)
{
        if (database->damage) {
                *error = *database->damage;
                return -EBADMSG;
        }
        return (database->is_ready ? 0 : make_ready(database, error))
                       ?: query_one(QUERY(database, error, "BEGIN IMMEDIATE"), NULL);
}

int database_end(struct database *database, int code, struct error *error)
{
        code = code < 0 ? code : query_one(QUERY(database, error, "COMMIT"), NULL);
        if (code < 0 && !sqlite3_get_autocommit(database->connection))
                sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
        /* On a full disk, the log may hold the very space that is needed. */
        if (code == -ENOSPC)
                sqlite3_wal_checkpoint_v2(database->connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        return code;
}

struct query query_start(struct database *database, struct error *error, const char *sql,
                         const int64_t *numbers, size_t count)
{
        struct query query = { .database = database, .error = error };
        size_t at = 0;

        while (database->statements[at].sql && database->statements[at].sql != sql)
                if (++at == STATEMENTS_MAX)
                        abort();
        if (!database->statements[at].sql &&
            sqlite3_prepare_v2(database->connection, sql, -1, &database->statements[at].statement, NULL) !=
                    SQLITE_OK) {
                query.code = fail(database, error);
                return query;
        }
        database->statements[at].sql = sql;
        query.statement = database->statements[at].statement;
        for (size_t i = 0; i < count; i++)
                sqlite3_bind_int64(query.statement, (int) i + 1, numbers[i]);
        return query;
}

void query_done(struct query *query)
{
        sqlite3_reset(query->statement);
}

void query_bind(struct query *query, int parameter, struct unpacker bytes)
{
        if (query->code == 0 && sqlite3_bind_blob64(query->statement, parameter, bytes.at,
                                                    unpacker_left(&bytes), SQLITE_STATIC) != SQLITE_OK)
                query->code = fail(query->database, query->error);
}

bool query_next(struct query *query)
{
        int result = query->code < 0 ? SQLITE_DONE : sqlite3_step(query->statement);

        if (result != SQLITE_ROW && result != SQLITE_DONE)
                query->code = fail(query->database, query->error);
        return result == SQLITE_ROW;
}

int query_run(struct query *query)
{
        while (query_next(query))
                ;
        return query->code;
}

int64_t query_number(const struct query *query, int column)
{
        return sqlite3_column_int64(query->statement, column);
}

struct unpacker query_bytes(const struct query *query, int column)
{
        const void *bytes = sqlite3_column_blob(query->statement, column);
        return unpacker_of(bytes, (size_t) sqlite3_column_bytes(query->statement, column));
}

void query_append(const struct query *query, int column, struct buffer *out)
{
        const struct unpacker bytes = query_bytes(query, column);

        if (bytes.at)
                buffer_add(out, bytes.at, unpacker_left(&bytes));
}

int query_one(struct query query, int64_t *value)
{
        if (query_next(&query) && value && sqlite3_column_type(query.statement, 0) != SQLITE_NULL)
                *value = query_number(&query, 0);
        query_done(&query);
        return query.code;
}
