/* The inside of the history, for the files that make it up. All of it belongs to the event loop's thread,
 * but for the database and what a job holds. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/history/upkeep.h"
#include "daemon/history/worker.h"

/* A watch that there is, or that still has steps. */
struct entry {
        struct watch_info info;
        struct buffer definition; /* sealed */
        struct coverage coverage;
        bool is_past;
        bool is_stored, unsaved, being_saved; /* its row in `watches` */
        UT_hash_handle hh;

        struct watch *watch; /* the rest is for while it has one */
        struct record_writer writer;
        bool window_changed, window_ended;
        size_t whole_size, changes_size; /* of its window as stored; 0 if that must be written anew */
        struct entry *prev, *next;
};

struct commit {
        struct job job;
        struct history *history;
        bool under_way;
        struct batch batch;
        bool with_counters, with_upkeep;
        struct store_counters counters;
        struct upkeep upkeep;
        bool saved; /* though the upkeep may have failed */
        int code;
        struct error error;
};

struct history {
        struct history_config config;
        struct history_listener listener;
        char *boot;
        struct database *database;
        struct worker *worker;

        struct entry *entries; /* by id */
        struct entry *present;
        struct store_counters counters;
        struct saved_watch *saved; /* until history_begin() */
        struct buffer *saved_windows;
        size_t n_saved;

        uint64_t monotonic, wall; /* of the last observation */
        uint64_t distrust_until;  /* the wall clock has leapt, and nothing expires by it before then */

        struct batch pending;
        struct commit commit;
        bool begun, urgent, entries_changed;
        uint64_t commits_begun, commits_done, committed_at;
        int64_t aged_at;
        uint64_t written_since_upkeep;
        size_t n_walks, n_recalls;

        bool in_trouble;
        struct error problem;
        uint64_t size, steps_lost;
};

static inline int64_t open_second(const struct history *history)
{
        return (int64_t) (history->wall / NSEC_PER_SEC);
}

/* entries.c */

/* `definition` is sealed. Returns 0, -ENOMEM or -EBADMSG. */
int entries_add(struct entry **entries, uint64_t id, struct unpacker definition, struct entry **ret);
struct entry *entries_get(struct entry *entries, uint64_t id);
void entries_delete(struct entry **entries, struct entry *entry);
void entries_free(struct entry **entries);
struct unpacker entry_definition(const struct entry *entry);

/* catalog.c */

int catalog_load(struct history *history, struct error *error);
void catalog_forget_saved(struct history *history);
/* The entry with the watch's present definition, or NULL when out of memory. */
struct entry *catalog_update(struct history *history, const struct watch *watch);
void catalog_retire(struct history *history, struct entry *entry);
void catalog_forget_past(struct history *history);
/* The newest of a name. */
int catalog_find(const struct history *history, const char *id_or_name, struct entry **ret,
                 struct error *error);

/* commit.c */

/* Hands what is pending to the worker, if that is due and the last commit is done. */
void commit_if_due(struct history *history);
/* Forgets the pending steps, because they cannot be saved. */
void commit_drop_pending(struct history *history);
void commit_report(struct history *history, const struct error *problem);

/* history.c */

/* Readies the watch's open step for a record. */
void entry_sum_up(const struct entry *entry);
