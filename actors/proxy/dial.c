#include "actors/proxy/dial.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    ADDRESS_COUNT_MAX = 16,
    /* How long one address has before the next is tried beside it, as in RFC 8305. */
    STAGGER_MS = 250,
    CONNECT_TIMEOUT_MS = 60 * 1000,
};

struct dial {
    arena_t *arena;
    poller_t *poller;
    route_t route;
    dial_fn *on_end; /* NULL once it has been closed */
    void *context;
    pthread_t thread;
    int ended; /* an eventfd, until the thread has been joined */

    /* The thread's, until then. */
    struct addrinfo *addresses;
    const struct addrinfo *unchecked;
    dial_outcome_t outcome;
    const char *private_address;
    err_t err;
    upstream_t link; /* with no proxy, only its `fd` */
};

static size_t thread_count;

static int begin_connecting(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

/* The socket of the address that answers first; or -1 and errno. */
static int connect_any(const struct addrinfo *next)
{
    struct pollfd tries[ADDRESS_COUNT_MAX];
    nfds_t count = 0;
    int winner = -1;
    int error = ETIMEDOUT;
    while (winner < 0 && (next || count)) {
        if (next) {
            int fd = begin_connecting(next);
            next = count + 1 < ADDRESS_COUNT_MAX ? next->ai_next : NULL;
            if (fd < 0) {
                error = error == ETIMEDOUT ? errno : error;
                continue;
            }
            tries[count++] = (struct pollfd){.fd = fd, .events = POLLOUT};
        }
        if (poll(tries, count, next ? STAGGER_MS : CONNECT_TIMEOUT_MS) == 0 && !next)
            break;
        for (nfds_t i = count; winner < 0 && i--;) {
            if (!tries[i].revents)
                continue;
            getsockopt(tries[i].fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
            if (error)
                close(tries[i].fd);
            else
                winner = tries[i].fd;
            tries[i] = tries[--count];
        }
    }
    while (count)
        close(tries[--count].fd);
    errno = error;
    return winner;
}

/* The next address that needs permission of its own, or NULL. */
static const char *next_private(dial_t *self)
{
    while (self->unchecked) {
        const struct sockaddr *address = self->unchecked->ai_addr;
        self->unchecked = self->unchecked->ai_next;
        const char *text = address_text(self->arena, address);
        if (address_is_private(address) && !text_equal(text, self->route.destination.host))
            return text;
    }
    return NULL;
}

/* Behind a proxy a name need not resolve here, but it is still checked if it does. */
static dial_outcome_t reach(dial_t *self)
{
    const route_t *route = &self->route;
    const destination_t *to = &route->destination;
    int lookup = 0;
    if (!self->addresses) {
        lookup = getaddrinfo(to->host, arena_printf(self->arena, "%d", to->port),
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &self->addresses);
        self->unchecked = to->host ? self->addresses : NULL;
    }
    if ((self->private_address = next_private(self)))
        return DIAL_PRIVATE;
    if (route->proxy)
        upstream_connect(self->arena, route->proxy, &route->destination, route->needs_tunnel,
                         &self->link, &self->err);
    else if (lookup != 0)
        err_set(&self->err, "%s", gai_strerror(lookup));
    else if ((self->link.fd = connect_any(self->addresses)) < 0)
        err_set(&self->err, "%s", strerror(errno));
    if (self->link.fd < 0)
        return DIAL_FAILED;
    setsockopt(self->link.fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return DIAL_CONNECTED;
}

static void *work(void *context)
{
    dial_t *self = context;
    self->outcome = reach(self);
    eventfd_write(self->ended, 1);
    return NULL;
}

static void destroy(dial_t *self)
{
    if (self->addresses)
        freeaddrinfo(self->addresses);
    poller_forget(self->poller, self->link.fd);
    if (self->link.easy)
        curl.easy_cleanup(self->link.easy);
    else
        file_close(&self->link.fd);
    arena_destroy(&(arena_t *){self->arena});
}

static void on_ended(void *context, int fd, uint32_t events)
{
    (void)events;
    dial_t *self = context;
    pthread_join(self->thread, NULL);
    thread_count--;
    poller_forget(self->poller, fd);
    file_close(&self->ended);
    if (self->on_end)
        self->on_end(self->context, self->outcome,
                     self->private_address ? self->private_address : self->err.text);
    else
        destroy(self);
}

dial_t *dial_new(poller_t *poller, const route_t *route, dial_fn *on_end, void *context)
{
    arena_t *arena = arena_new();
    dial_t *self = arena_alloc(arena, sizeof *self);
    *self = (dial_t){arena, poller, *route, on_end, context, .ended = -1, .link.fd = -1};
    self->route.destination.host = arena_strdup(arena, route->destination.host);
    return self;
}

int dial_resume(dial_t *self, err_t *err)
{
    self->ended = eventfd(0, EFD_CLOEXEC);
    if (self->ended >= 0 && poller_watch(self->poller, self->ended, EPOLLIN, on_ended, self) == 0 &&
        (errno = pthread_create(&self->thread, NULL, work, self)) == 0) {
        thread_count++;
        return 0;
    }
    err_errno(err, "cannot start a thread");
    poller_forget(self->poller, self->ended);
    file_close(&self->ended);
    return -1;
}

void dial_close(dial_t **self_p)
{
    dial_t *self = *self_p;
    *self_p = NULL;
    if (self && self->ended >= 0)
        self->on_end = NULL;
    else if (self)
        destroy(self);
}

size_t dial_thread_count(void)
{
    return thread_count;
}

int dial_fd(const dial_t *self)
{
    return self->link.fd;
}

const char *dial_proxy_fields(const dial_t *self)
{
    return self->link.fields;
}

static ssize_t as_result(CURLcode code, size_t size)
{
    errno = code == CURLE_AGAIN ? EAGAIN : ECONNRESET;
    return code == CURLE_OK ? (ssize_t)size : -1;
}

ssize_t dial_receive(dial_t *self, void *data, size_t size)
{
    if (!self->link.easy)
        return recv(self->link.fd, data, size, 0);
    size_t done = 0;
    CURLcode code = curl.easy_recv(self->link.easy, data, size, &done);
    return as_result(code, done);
}

ssize_t dial_send(dial_t *self, const void *data, size_t size)
{
    if (!self->link.easy)
        return send(self->link.fd, data, size, 0);
    size_t done = 0;
    CURLcode code = curl.easy_send(self->link.easy, data, size, &done);
    return as_result(code, done);
}
