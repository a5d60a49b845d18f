#include "api/recorder.h"

#include <pthread.h>
#include <utlist.h>

/* A thread's own list of its recorders. Only the thread frees a link, so it can walk them with no lock. */
struct link {
        _Atomic(const struct threadperf *) tp; /* NULL once the object is freed */
        struct recorder *recorder;
        struct link *next;
};

static _Thread_local struct link *links;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holders_cancel_state;
static pthread_key_t exit_key;
static int hooks_result;
static uint64_t last_serial;
static struct threadperf *objects;

/* A thread that was cancelled in a close() would take the lock with it. */
void library_lock(void)
{
        pthread_mutex_lock(&lock);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &holders_cancel_state);
}

void library_unlock(void)
{
        int cancel_state = holders_cancel_state;

        pthread_mutex_unlock(&lock);
        pthread_setcancelstate(cancel_state, NULL);
}

/* Its accounts stay in the ledger. */
static void recorder_free(struct recorder *recorder)
{
        DL_DELETE(recorder->tp->recorders, recorder);
        HASH_CLEAR(hh, recorder->accounts);
        sampler_free(recorder->sampler);
        free(recorder->frames);
        free(recorder);
}

static void drop_dead_links(void)
{
        for (struct link **at = &links; *at;)
                if (atomic_load_explicit(&(*at)->tp, memory_order_acquire))
                        at = &(*at)->next;
                else
                        free(TAKE(*at, (*at)->next));
}

static void thread_exits(_unused_ void *value)
{
        library_lock();
        drop_dead_links();
        while (links) {
                struct recorder *recorder = links->recorder;
                struct threadperf *tp = recorder->tp;
                struct account *account = recorder->accounts;

                recorder_free(recorder);
                while (account)
                        ledger_close(&tp->ledger, &tp->layout, TAKE(account, account->hh.next));
                free(TAKE(links, links->next));
        }
        library_unlock();
}

/* The counters go on counting the parent's threads, so the child starts afresh. */
static void process_forked(void)
{
        struct threadperf *tp;

        drop_dead_links();
        links = NULL;
        DL_FOREACH(objects, tp) {
                while (tp->recorders) {
                        sampler_forget_pages(tp->recorders->sampler);
                        free(tp->recorders->link);
                        recorder_free(tp->recorders);
                }
                ledger_clear(&tp->ledger);
        }
        library_unlock();
}

static void install_hooks(void)
{
        hooks_result = pthread_key_create(&exit_key, thread_exits);
        if (hooks_result == 0)
                hooks_result = pthread_atfork(library_lock, library_unlock, process_forked);
}

int recorders_init(struct threadperf *tp, struct error *error)
{
        static pthread_once_t once = PTHREAD_ONCE_INIT;

        pthread_once(&once, install_hooks);
        if (hooks_result != 0)
                return error_system(error, -hooks_result, "cannot follow threads and forks");

        library_lock();
        DL_APPEND(objects, tp);
        tp->registered = true;
        library_unlock();
        return 0;
}

struct recorder *recorder_find(const struct threadperf *tp)
{
        for (const struct link *link = links; link; link = link->next)
                if (atomic_load_explicit(&link->tp, memory_order_relaxed) == tp)
                        return link->recorder;
        return NULL;
}

static __attribute__((noinline)) int recorder_new(struct threadperf *tp, struct recorder **ret,
                                                  struct error *error)
{
        _cleanup_free_ struct recorder *recorder = calloc(1, sizeof(*recorder));
        _cleanup_free_ struct link *link = calloc(1, sizeof(*link));
        /* A key's destructor runs only if its value is not NULL. */
        if (!recorder || !link || pthread_setspecific(exit_key, &exit_key) != 0)
                return error_memory(error);

        int r = sampler_new(&tp->layout, 0, &recorder->sampler, error);
        if (r < 0)
                return r;

        recorder->tp = tp;
        recorder->link = link;
        link->recorder = recorder;
        atomic_init(&link->tp, tp);

        library_lock();
        recorder->serial = ++last_serial;
        DL_APPEND(tp->recorders, recorder);
        drop_dead_links();
        link->next = links;
        links = TAKE_PTR(link);
        library_unlock();

        *ret = TAKE_PTR(recorder);
        return 0;
}

int recorder_get(struct threadperf *tp, struct recorder **ret, struct error *error)
{
        *ret = recorder_find(tp);
        return *ret ? 0 : recorder_new(tp, ret, error);
}

void recorders_free(struct threadperf *tp)
{
        if (!tp->registered)
                return;

        library_lock();
        DL_DELETE(objects, tp);
        while (tp->recorders) {
                atomic_store_explicit(&tp->recorders->link->tp, NULL, memory_order_release);
                recorder_free(tp->recorders);
        }
        drop_dead_links();
        library_unlock();
}
