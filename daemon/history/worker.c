#include "daemon/history/worker.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <utlist.h>

#include "base/cleanup.h"

struct worker {
        pthread_t thread;
        int done_fd;
        size_t unfinished;

        pthread_mutex_t lock; /* for the rest */
        pthread_cond_t has_work;
        struct job *waiting, *done;
        bool stopping;
};

/* NULL when it is time to stop. */
static struct job *next_job(struct worker *worker)
{
        pthread_mutex_lock(&worker->lock);
        while (!worker->waiting && !worker->stopping)
                pthread_cond_wait(&worker->has_work, &worker->lock);

        struct job *job = worker->waiting;
        if (job)
                DL_DELETE(worker->waiting, job);
        pthread_mutex_unlock(&worker->lock);
        return job;
}

static void *work(void *context)
{
        struct worker *worker = context;

        pthread_setname_np(pthread_self(), "history");
        for (struct job *job; (job = next_job(worker));) {
                job->run(job);
                pthread_mutex_lock(&worker->lock);
                DL_APPEND(worker->done, job);
                pthread_mutex_unlock(&worker->lock);
                worker_make_readable(worker);
        }
        return NULL;
}

int worker_new(struct worker **ret, struct error *error)
{
        _cleanup_close_ int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (fd < 0)
                return error_system(error, -errno, "cannot make an eventfd");

        _cleanup_free_ struct worker *worker = malloc(sizeof(*worker));
        if (!worker)
                return error_memory(error);
        *worker = (struct worker){ .done_fd = fd,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .has_work = PTHREAD_COND_INITIALIZER };

        /* Signals are the event loop's. */
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        int r = pthread_create(&worker->thread, NULL, work, worker);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        if (r != 0)
                return error_system(error, -r, "cannot start a thread");

        (void) TAKE_FD(fd);
        *ret = TAKE_PTR(worker);
        return 0;
}

void worker_free(struct worker *worker)
{
        if (!worker)
                return;
        pthread_mutex_lock(&worker->lock);
        worker->stopping = true;
        pthread_mutex_unlock(&worker->lock);
        pthread_cond_signal(&worker->has_work);
        pthread_join(worker->thread, NULL);
        close(worker->done_fd);
        free(worker);
}

void worker_submit(struct worker *worker, struct job *job)
{
        worker->unfinished++;
        pthread_mutex_lock(&worker->lock);
        DL_APPEND(worker->waiting, job);
        pthread_mutex_unlock(&worker->lock);
        pthread_cond_signal(&worker->has_work);
}

int worker_fd(const struct worker *worker)
{
        return worker->done_fd;
}

void worker_make_readable(struct worker *worker)
{
        eventfd_write(worker->done_fd, 1);
}

void worker_dispatch(struct worker *worker)
{
        eventfd_t ignored;

        eventfd_read(worker->done_fd, &ignored);
        pthread_mutex_lock(&worker->lock);
        struct job *done = TAKE_PTR(worker->done);
        pthread_mutex_unlock(&worker->lock);

        while (done) {
                struct job *job = TAKE(done, done->next);
                worker->unfinished--;
                job->finish(job);
        }
}

void worker_drain(struct worker *worker)
{
        while (worker->unfinished > 0) {
                poll(&(struct pollfd){ .fd = worker->done_fd, .events = POLLIN }, 1, -1);
                worker_dispatch(worker);
        }
}
