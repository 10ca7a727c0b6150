#include "tools/mock-model/server.h"

#include "proto/base/clock.h"
#include "proto/os/alarm.h"
#include "proto/os/file.h"
#include "proto/os/poller.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { HEAD_SIZE_MAX = 64 * KIB, CHUNK_SIZE_MAX = 64 * KIB, FILE_CHECK_MS = 5 };

typedef struct {
    const service_t *service;
    poller_t *poller;
    alarms_t alarms;
    int64_t connection_count;
} server_t;

typedef enum { READING_HEAD, READING_BODY, RESPONDING, FLUSHING } phase_t;

typedef struct {
    server_t *server;
    int fd;
    phase_t phase;
    buf_t input;
    buf_t output;
    request_t request;
    response_t response;
    size_t body_sent;
    size_t pauses_done;
    alarm_t pause;
    int64_t drip_due_ms;
} connection_t;

static void on_ready(void *context, int fd, uint32_t events);

static void watch(connection_t *self, uint32_t events)
{
    poller_watch(self->server->poller, self->fd, events, on_ready, self);
}

static void forget_exchange(connection_t *self)
{
    buf_free(&self->response.headers);
    buf_free(&self->response.body);
    arena_clear(self->request.arena);
    self->response = (response_t){0};
    self->body_sent = self->pauses_done = 0;
    self->phase = READING_HEAD;
}

static void hang_up(connection_t *self)
{
    forget_exchange(self);
    alarm_cancel(&self->pause);
    poller_forget(self->server->poller, self->fd);
    close(self->fd);
    buf_free(&self->input);
    buf_free(&self->output);
    arena_destroy(&self->request.arena);
    free(self);
}

static void release_json(void *value)
{
    json_object_put(value);
}

static void read_head(connection_t *self, size_t size)
{
    request_t *request = &self->request;
    char *rest = arena_copy(request->arena, self->input.data, size);
    buf_consume(&self->input, size);
    char *line = strsep(&rest, "\r");
    request->method = strsep(&line, " ");
    request->path = line ? strsep(&line, " ") : "";
    request->headers = arena_adopt(request->arena, json_object_new_object(), release_json);
    while ((line = strsep(&rest, "\r\n"))) {
        char *name = strsep(&line, ":");
        for (char *at = name; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        if (line)
            json_object_object_add(request->headers, name,
                                   json_object_new_string(line + strspn(line, " \t")));
    }
    const char *length = json_str(request->headers, "content-length");
    request->body.size = length ? strtoull(length, NULL, 10) : 0;
    self->phase = READING_BODY;
}

/* Starts the response once the whole request has come. */
static void take_input(connection_t *self)
{
    const char *head = buf_text(&self->input);
    const char *end = self->phase == READING_HEAD ? strstr(head, "\r\n\r\n") : NULL;
    if (end)
        read_head(self, (size_t)(end - head) + strlen("\r\n\r\n"));
    if (self->phase != READING_BODY || self->input.size < self->request.body.size)
        return;
    const service_t *service = self->server->service;
    self->request.body.data = buf_text(&self->input);
    service->respond(service->context, &self->request, &self->response);
    buf_consume(&self->input, self->request.body.size);
    buf_printf(&self->output,
               "HTTP/1.1 %" PRId64 " Scripted\r\n%stransfer-encoding: chunked\r\n\r\n",
               self->response.status, buf_text(&self->response.headers));
    self->phase = RESPONDING;
    watch(self, EPOLLIN | EPOLLOUT);
}

static void on_pause_over(void *context)
{
    watch(context, EPOLLIN | EPOLLOUT);
}

static void start_pause(connection_t *self, pause_t *pause)
{
    if (!pause->delay_ms && (!pause->file || file_exists(pause->file))) {
        self->pauses_done++;
        return;
    }
    watch(self, EPOLLIN);
    alarm_set(&self->pause, &self->server->alarms,
              pause->delay_ms ? pause->delay_ms : FILE_CHECK_MS, on_pause_over, self);
    pause->delay_ms = 0;
}

/* Each piece is a chunk of its own, so a client gets it apart however the kernel joins them. */
static void queue_chunk(connection_t *self, size_t end)
{
    size_t size_max = self->response.split ? self->response.split : CHUNK_SIZE_MAX;
    size_t size = end - self->body_sent < size_max ? end - self->body_sent : size_max;
    buf_printf(&self->output, "%zx\r\n", size);
    buf_add(&self->output, buf_text(&self->response.body) + self->body_sent, size);
    buf_puts(&self->output, "\r\n");
    self->body_sent += size;
}

static bool transmit(connection_t *self)
{
    ssize_t size = send(self->fd, buf_text(&self->output), self->output.size, MSG_NOSIGNAL);
    if (size > 0)
        buf_consume(&self->output, (size_t)size);
    return size >= 0 || errno == EAGAIN;
}

/* Sends the next piece on a fixed schedule, so that a late piece does not delay the rest. A failure
 * to send shows when the connection is next read. */
static void drip(void *context)
{
    connection_t *self = context;
    response_t *response = &self->response;
    buf_truncate(&response->body, self->body_sent = 0);
    response->drip(&response->body);
    queue_chunk(self, response->body.size);
    transmit(self);
    alarms_t *alarms = &self->server->alarms;
    self->drip_due_ms += response->drip_ms;
    alarm_set(&self->pause, alarms, self->drip_due_ms - alarms->now_ms, drip, self);
}

/* Takes the response one step on, once all before it is written. False to hang up. */
static bool advance(connection_t *self)
{
    response_t *response = &self->response;
    pause_t *pause = self->pauses_done < response->pauses.count
                         ? &response->pauses.items[self->pauses_done]
                         : NULL;
    if (pause && pause->offset > response->body.size)
        pause = NULL;
    size_t end = pause ? pause->offset : response->body.size;
    if (self->phase == FLUSHING) {
        forget_exchange(self);
        watch(self, EPOLLIN);
        take_input(self);
    } else if (self->body_sent < end) {
        queue_chunk(self, end);
    } else if (pause) {
        start_pause(self, pause);
    } else if (response->drip) {
        watch(self, EPOLLIN);
        alarm_set(&self->pause, &self->server->alarms, self->request.connection % response->drip_ms,
                  drip, self);
        self->drip_due_ms = self->pause.due_ms;
    } else if (response->then == THEN_END) {
        queue_chunk(self, end); /* the empty chunk that ends the body */
        self->phase = FLUSHING;
    } else {
        watch(self, EPOLLIN);
        return response->then == THEN_HANG;
    }
    return true;
}

static bool receive(connection_t *self)
{
    char block[64 * KIB];
    ssize_t size = read(self->fd, block, sizeof block);
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    buf_add(&self->input, block, (size_t)size);
    take_input(self);
    return self->phase != READING_HEAD || self->input.size <= HEAD_SIZE_MAX;
}

static void on_ready(void *context, int fd, uint32_t events)
{
    (void)fd;
    connection_t *self = context;
    if ((events & EPOLLOUT) && !self->output.size && !advance(self)) {
        hang_up(self);
    } else if (((events & ~(uint32_t)EPOLLOUT) && !receive(self)) || !transmit(self)) {
        bool all_sent =
            self->body_sent == self->response.body.size && self->response.then == THEN_END;
        const service_t *service = self->server->service;
        if (self->phase == RESPONDING && !all_sent && service->abandoned)
            service->abandoned(service->context);
        hang_up(self);
    }
}

static void on_connection(void *context, int listener, uint32_t events)
{
    (void)events;
    server_t *server = context;
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        connection_t *self = mem_alloc(sizeof *self);
        self->server = server;
        self->fd = fd;
        self->request = (request_t){.arena = arena_new(), .connection = ++server->connection_count};
        watch(self, EPOLLIN);
    }
}

int server_listen(uint16_t *port, err_t *err)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        return err_errno(err, "cannot listen on loopback");
    /* Use Reno: loopback is never congested, and BBR's pacing would only cost the reader time. */
    setsockopt(listener, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
    *port = ntohs(address.sin_port);
    return listener;
}

int server_run(const service_t *service, uint16_t port, err_t *err)
{
    /* A parent that is gone already shows when the URL cannot be printed. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    file_raise_limit();
    int listener = server_listen(&port, err);
    if (listener < 0)
        return -1;
    if (dprintf(STDOUT_FILENO, "http://127.0.0.1:%d\n", port) < 0)
        return err_errno(err, "cannot print the address");
    server_serve(service, listener);
}

void server_serve(const service_t *service, int listener)
{
    server_t server = {.service = service, .poller = poller_new()};
    poller_watch(server.poller, listener, EPOLLIN, on_connection, &server);
    for (;;) {
        poller_wait(server.poller, alarms_wait_ms(&server.alarms));
        server.alarms.now_ms = clock_steady_ms();
        alarms_fire(&server.alarms);
        poller_run(server.poller);
    }
}
