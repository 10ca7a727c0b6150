#include "actors/runtime/worker.h"

#include <pthread.h>
#include <sys/eventfd.h>

enum { THREAD_COUNT_MAX = 16 };

typedef struct errand {
    worker_fn *work;
    worker_fn *done;
    void *context;
    TAILQ_ENTRY(errand) link;
} errand_t;

typedef TAILQ_HEAD(, errand) errands_t;

struct worker {
    poller_t *poller;
    int bell;
    size_t open_count; /* given to worker_run, and not yet done */
    size_t thread_count;
    pthread_t threads[THREAD_COUNT_MAX];

    pthread_mutex_t mutex; /* over the rest */
    pthread_cond_t wake;
    errands_t waiting;
    errands_t finished;
    bool closing;
};

static errand_t *pop(errands_t *errands)
{
    errand_t *first = TAILQ_FIRST(errands);
    if (first)
        TAILQ_REMOVE(errands, first, link);
    return first;
}

static void *serve(void *context)
{
    worker_t *self = context;
    pthread_mutex_lock(&self->mutex);
    while (!self->closing) {
        errand_t *errand = pop(&self->waiting);
        if (!errand) {
            pthread_cond_wait(&self->wake, &self->mutex);
            continue;
        }
        pthread_mutex_unlock(&self->mutex);
        errand->work(errand->context);
        pthread_mutex_lock(&self->mutex);
        TAILQ_INSERT_TAIL(&self->finished, errand, link);
        eventfd_write(self->bell, 1);
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

static void on_bell(void *context, int fd, uint32_t events)
{
    (void)events;
    worker_t *self = context;
    eventfd_read(fd, &(eventfd_t){0});
    for (;;) {
        pthread_mutex_lock(&self->mutex);
        errand_t *errand = pop(&self->finished);
        pthread_mutex_unlock(&self->mutex);
        if (!errand)
            return;
        self->open_count--;
        errand->done(errand->context);
        free(errand);
    }
}

worker_t *worker_new(actor_t *actor)
{
    worker_t *self = mem_alloc(sizeof *self);
    self->poller = actor->poller;
    self->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    poller_watch(self->poller, self->bell, EPOLLIN, on_bell, self);
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->wake, NULL);
    TAILQ_INIT(&self->waiting);
    TAILQ_INIT(&self->finished);
    return self;
}

void worker_destroy(worker_t **self_p)
{
    worker_t *self = *self_p;
    if (!self)
        return;
    pthread_mutex_lock(&self->mutex);
    self->closing = true;
    pthread_cond_broadcast(&self->wake);
    pthread_mutex_unlock(&self->mutex);
    for (size_t i = 0; i < self->thread_count; i++)
        pthread_join(self->threads[i], NULL);

    TAILQ_CONCAT(&self->waiting, &self->finished, link);
    for (errand_t *errand = TAILQ_FIRST(&self->waiting), *next; errand; errand = next) {
        next = TAILQ_NEXT(errand, link);
        free(errand);
    }
    poller_forget(self->poller, self->bell);
    close(self->bell);
    free(self);
    *self_p = NULL;
}

static void add_thread(worker_t *self)
{
    if (pthread_create(&self->threads[self->thread_count], NULL, serve, self) == 0)
        self->thread_count++;
}

void worker_run(worker_t *self, worker_fn *work, worker_fn *done, void *context)
{
    if (++self->open_count > self->thread_count && self->thread_count < THREAD_COUNT_MAX)
        add_thread(self);
    assert(self->thread_count);

    errand_t *errand = mem_alloc(sizeof *errand);
    *errand = (errand_t){.work = work, .done = done, .context = context};
    pthread_mutex_lock(&self->mutex);
    TAILQ_INSERT_TAIL(&self->waiting, errand, link);
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->mutex);
}
