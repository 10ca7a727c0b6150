#include "actors/runtime/worker.h"

#include <assert.h>
#include <pthread.h>
#include <sys/eventfd.h>

enum { THREAD_COUNT_MAX = 16 };

typedef struct work_item {
    worker_fn *work;
    worker_fn *done;
    void *context;
    TAILQ_ENTRY(work_item) link;
} work_item_t;

typedef TAILQ_HEAD(, work_item) work_items_t;

struct worker {
    poller_t *poller;
    int notify_fd;
    size_t open_count; /* given to worker_run, and not yet done */
    size_t thread_count;
    pthread_t threads[THREAD_COUNT_MAX];

    pthread_mutex_t mutex; /* guards the fields below */
    pthread_cond_t wake;
    work_items_t waiting;
    work_items_t finished;
    bool closing;
};

static work_item_t *pop(work_items_t *work_items)
{
    work_item_t *first = TAILQ_FIRST(work_items);
    if (first)
        TAILQ_REMOVE(work_items, first, link);
    return first;
}

static void *serve(void *context)
{
    worker_t *self = context;
    pthread_mutex_lock(&self->mutex);
    while (!self->closing) {
        work_item_t *work_item = pop(&self->waiting);
        if (!work_item) {
            pthread_cond_wait(&self->wake, &self->mutex);
            continue;
        }
        pthread_mutex_unlock(&self->mutex);
        work_item->work(work_item->context);
        pthread_mutex_lock(&self->mutex);
        TAILQ_INSERT_TAIL(&self->finished, work_item, link);
        eventfd_write(self->notify_fd, 1);
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

static void on_notified(void *context, int fd, uint32_t events)
{
    (void)events;
    worker_t *self = context;
    eventfd_read(fd, &(eventfd_t){0});
    for (;;) {
        pthread_mutex_lock(&self->mutex);
        work_item_t *work_item = pop(&self->finished);
        pthread_mutex_unlock(&self->mutex);
        if (!work_item)
            return;
        self->open_count--;
        work_item->done(work_item->context);
        free(work_item);
    }
}

worker_t *worker_new(actor_t *actor)
{
    worker_t *self = mem_alloc(sizeof *self);
    self->poller = actor->poller;
    self->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    poller_watch(self->poller, self->notify_fd, EPOLLIN, on_notified, self);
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
    for (work_item_t *work_item = TAILQ_FIRST(&self->waiting), *next; work_item; work_item = next) {
        next = TAILQ_NEXT(work_item, link);
        free(work_item);
    }
    poller_forget(self->poller, self->notify_fd);
    close(self->notify_fd);
    free(self);
    *self_p = NULL;
}

void worker_run(worker_t *self, worker_fn *work, worker_fn *done, void *context)
{
    if (++self->open_count > self->thread_count && self->thread_count < THREAD_COUNT_MAX &&
        pthread_create(&self->threads[self->thread_count], NULL, serve, self) == 0)
        self->thread_count++;
    assert(self->thread_count);

    work_item_t *work_item = mem_alloc(sizeof *work_item);
    *work_item = (work_item_t){.work = work, .done = done, .context = context};
    pthread_mutex_lock(&self->mutex);
    TAILQ_INSERT_TAIL(&self->waiting, work_item, link);
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->mutex);
}
