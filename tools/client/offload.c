#include "tools/client/offload.h"

#include "proto/os/file.h"

#include <assert.h>
#include <sys/eventfd.h>

static void *run(void *context)
{
    offload_t *self = context;
    self->work(self->context);
    eventfd_write(self->done_fd, 1);
    return NULL;
}

static void make_idle(offload_t *self)
{
    poller_forget(self->poller, self->done_fd);
    file_close(&self->done_fd);
    self->poller = NULL;
}

static void on_thread_done(void *context, int fd, uint32_t events)
{
    (void)fd, (void)events;
    offload_t *self = context;
    pthread_join(self->thread, NULL);
    make_idle(self);
    self->on_done(self->context);
}

int offload_start(offload_t *self, poller_t *poller, offload_fn *work, offload_fn *on_done,
                  void *context, err_t *err)
{
    assert(!offload_is_running(self));
    *self = (offload_t){poller, work, on_done, context, .done_fd = eventfd(0, EFD_CLOEXEC)};
    if (self->done_fd >= 0 &&
        poller_watch(poller, self->done_fd, EPOLLIN, on_thread_done, self) == 0 &&
        pthread_create(&self->thread, NULL, run, self) == 0)
        return 0;
    make_idle(self);
    return err_set(err, "cannot start a thread; try again");
}

bool offload_is_running(const offload_t *self)
{
    return self->poller;
}
