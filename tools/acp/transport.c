#include "tools/acp/transport.h"

#include "proto/wire/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * KIB,
    CONGESTED_SIZE = 2 * MIB,
    /* Past this, stdin is not read. The limit is high, so that an editor that merely lags can still
     * cancel. */
    BACKLOG_SIZE_MAX = 2 * CONTENT_SIZE_MAX,
};

struct transport {
    poller_t *poller;
    alarms_t *alarms;
    transport_fn *on_line;
    void *context;
    err_t failure;

    jsonrpc_reader_t reader;
    arena_t *arena;
    alarm_t reading; /* polls stdin if that is a file, which epoll cannot watch */
    bool listening;
    bool ended;

    buf_t out;
    size_t sent; /* of `out` */
    int output_flags;
    bool broken;
};

static size_t backlog(const transport_t *self)
{
    return self->out.size - self->sent;
}

static void note_failure(transport_t *self, const char *what)
{
    if (errno != EPIPE && errno != ECONNRESET)
        err_errno(&self->failure, "cannot %s", what);
    self->ended = true;
}

static void take(transport_t *self, bytes_t input)
{
    jsonrpc_t message;
    while (jsonrpc_next(&self->reader, &input, &message, self->arena)) {
        self->on_line(self->context, &message, &self->arena);
        arena_destroy(&self->arena);
        self->arena = arena_new();
    }
}

static void read_some(transport_t *self)
{
    char block[READ_SIZE];
    ssize_t size = read(STDIN_FILENO, block, sizeof block);
    if (size > 0) {
        take(self, (bytes_t){block, (size_t)size});
    } else if (size == 0) {
        take(self, (bytes_t){"\n", 1});
        self->ended = true;
    } else if (errno != EAGAIN && errno != EINTR) {
        note_failure(self, "read stdin");
    }
}

static void on_readable(void *context, int fd, uint32_t events)
{
    (void)fd, (void)events;
    read_some(context);
}

static void on_reading_due(void *context)
{
    transport_t *self = context;
    alarm_set(&self->reading, self->alarms, 0, on_reading_due, self);
    if (!self->ended)
        read_some(self);
}

static void set_listening(transport_t *self, bool listening)
{
    if (listening == self->listening)
        return;
    self->listening = listening;
    poller_forget(self->poller, STDIN_FILENO);
    alarm_cancel(&self->reading);
    if (listening && poller_watch(self->poller, STDIN_FILENO, EPOLLIN, on_readable, self) != 0)
        alarm_set(&self->reading, self->alarms, 0, on_reading_due, self);
}

/* Does nothing but wake the loop, which flushes on each iteration. */
static void on_writable(void *context, int fd, uint32_t events)
{
    (void)events;
    poller_forget(((transport_t *)context)->poller, fd);
}

static void write_some(transport_t *self)
{
    while (backlog(self) && !self->broken) {
        ssize_t size = write(STDOUT_FILENO, self->out.data + self->sent, backlog(self));
        if (size >= 0) {
            self->sent += (size_t)size;
        } else if (errno == EAGAIN) {
            poller_watch(self->poller, STDOUT_FILENO, EPOLLOUT, on_writable, self);
            return;
        } else if (errno != EINTR) {
            note_failure(self, "write to stdout");
            self->broken = true;
        }
    }
    self->sent = self->out.size;
}

void transport_flush(transport_t *self)
{
    write_some(self);
    /* Compacts the buffer only when more has been sent than remains, so the cost stays linear. */
    if (self->sent >= backlog(self)) {
        buf_consume(&self->out, self->sent);
        self->sent = 0;
    }
    if (!self->out.size && self->out.room > READ_SIZE)
        buf_free(&self->out);
    set_listening(self, !self->ended && backlog(self) < BACKLOG_SIZE_MAX);
}

transport_t *transport_open(poller_t *poller, alarms_t *alarms, transport_fn *on_line,
                            void *context)
{
    transport_t *self = mem_alloc(sizeof *self);
    *self = (transport_t){
        .poller = poller,
        .alarms = alarms,
        .on_line = on_line,
        .context = context,
        .arena = arena_new(),
        .output_flags = fcntl(STDOUT_FILENO, F_GETFL),
    };
    fcntl(STDOUT_FILENO, F_SETFL, self->output_flags | O_NONBLOCK);
    set_listening(self, true);
    return self;
}

int transport_close(transport_t **self_p, err_t *err)
{
    transport_t *self = *self_p;
    set_listening(self, false);
    poller_forget(self->poller, STDOUT_FILENO);
    fcntl(STDOUT_FILENO, F_SETFL, self->output_flags);
    *err = self->failure;
    jsonrpc_reader_free(&self->reader);
    arena_destroy(&self->arena);
    buf_free(&self->out);
    free(self);
    *self_p = NULL;
    return *err->text ? -1 : 0;
}

buf_t *transport_buffer(transport_t *self)
{
    return &self->out;
}

bool transport_is_congested(const transport_t *self)
{
    return backlog(self) > CONGESTED_SIZE;
}

bool transport_is_drained(const transport_t *self)
{
    return !backlog(self);
}

bool transport_has_ended(const transport_t *self)
{
    return self->ended;
}
