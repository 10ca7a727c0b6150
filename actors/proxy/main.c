/* The way out of one command's sandbox: an HTTP and CONNECT proxy, and the forwarded ports.
 * actors/keeper/proxy.h says how it is started, and protocol.h how it asks for a host. */
#include "actors/keeper/proxy.h"
#include "actors/proxy/connection.h"
#include "actors/proxy/dial.h"
#include "proto/base/clock.h"
#include "proto/os/file.h"
#include "proto/os/log.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    /* More wait in their listener's queue. */
    CONNECTION_COUNT_MAX = 256,
    /* After the machine has run out of descriptors or memory. */
    ACCEPT_RETRY_MS = 100,
};

typedef struct {
    proxy_t proxy;
    int listeners_end; /* one past the last descriptor */
    bool is_accepting;
    bool has_keeper;
    alarm_t retry;
} server_t;

static int port_of(int listener)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {0};
    getsockname(listener, &address.any, &(socklen_t){sizeof address});
    return ntohs(address.any.sa_family == AF_INET6 ? address.v6.sin6_port : address.v4.sin_port);
}

/* The loop looks again after any alarm. */
static void on_retry(void *context)
{
    (void)context;
}

static void on_client(void *context, int listener, uint32_t events)
{
    (void)events;
    server_t *self = context;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0 && listener == PROXY_LISTENER_FD)
        connection_serve(&self->proxy, fd);
    else if (fd >= 0)
        connection_forward(&self->proxy, fd, port_of(listener));
    else if (errno != EAGAIN)
        alarm_set(&self->retry, &self->proxy.alarms, ACCEPT_RETRY_MS, on_retry, NULL);
}

static void set_accepting(server_t *self, bool is_accepting)
{
    if (self->is_accepting == is_accepting)
        return;
    self->is_accepting = is_accepting;
    for (int fd = PROXY_LISTENER_FD; fd < self->listeners_end; fd++)
        if (is_accepting)
            poller_watch(self->proxy.poller, fd, EPOLLIN, on_client, self);
        else
            poller_forget(self->proxy.poller, fd);
}

/* The keeper sends nothing, so this is its end. */
static void on_keeper(void *context, int keeper, uint32_t events)
{
    (void)events;
    server_t *self = context;
    self->has_keeper = false;
    poller_forget(self->proxy.poller, keeper);
    set_accepting(self, false);
    while (self->listeners_end > PROXY_LISTENER_FD)
        close(--self->listeners_end);
    LIST_EACH (connection, &self->proxy.open)
        connection_wind_up(*connection);
}

static void serve(server_t *self)
{
    proxy_t *proxy = &self->proxy;
    while (self->has_keeper || proxy->open.count) {
        set_accepting(self, !alarm_is_set(&self->retry) &&
                                MAX(proxy->open.count, dial_thread_count()) < CONNECTION_COUNT_MAX);
        poller_wait(proxy->poller, alarms_wait_ms(&proxy->alarms));
        proxy->alarms.now_ms = clock_steady_ms();
        poller_run(proxy->poller);
        alarms_fire(&proxy->alarms);
    }
}

int main(int argc, char **argv)
{
    server_t self = {.listeners_end = PROXY_LISTENER_FD, .has_keeper = true};
    while (fcntl(self.listeners_end, F_SETFL, O_NONBLOCK) == 0)
        self.listeners_end++;
    if (argc != 2 || self.listeners_end == PROXY_LISTENER_FD) {
        log_line("this program is started by a keeper, for a command in the sandbox");
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    file_raise_limit();
    upstream_init();

    proxy_t *proxy = &self.proxy;
    *proxy = (proxy_t){.arena = arena_new(), .poller = poller_new()};
    err_t err;
    proxy->permits = permits_open(proxy->poller, &proxy->alarms, argv[1], &err);
    int status = !proxy->permits;
    if (proxy->permits) {
        poller_watch(proxy->poller, PROXY_KEEPER_FD, EPOLLIN, on_keeper, &self);
        serve(&self);
    } else {
        log_line("%s", err.text);
    }
    /* A thread that still waits for a name or a server is not waited for. */
    if (dial_thread_count())
        _exit(status);
    permits_close(&proxy->permits);
    alarms_free(&proxy->alarms);
    poller_destroy(&proxy->poller);
    arena_destroy(&proxy->arena);
    return status;
}
