#include "actors/keeper/listeners.h"

#include "actors/keeper/channel.h"
#include "actors/keeper/env.h"
#include "actors/keeper/network.h"
#include "actors/keeper/proxy.h"
#include "proto/base/clock.h"
#include "proto/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CRASH_WITHIN_MS = 1000, CRASH_COUNT_MAX = 10, EXIT_TIMEOUT_MS = 200 };

/* Many servers print 0.0.0.0 as their address. */
#define OWN_LOOPBACK "localhost,127.0.0.1,::1,0.0.0.0"

/* A variable with no value is set to the proxy's URL. Most programs read the first eight. The
 * others get ahead of a proxy in the user's own files for npm, Yarn and Cargo, or turn Node's use
 * of them on.
 */
static const struct {
    const char *name;
    const char *value;
} variables[] = {
    {"http_proxy", NULL},
    {"HTTP_PROXY", NULL},
    {"https_proxy", NULL},
    {"HTTPS_PROXY", NULL},
    {"all_proxy", NULL},
    {"ALL_PROXY", NULL},
    {"no_proxy", OWN_LOOPBACK},
    {"NO_PROXY", OWN_LOOPBACK},
    {"npm_config_proxy", NULL},
    {"npm_config_https_proxy", NULL},
    {"npm_config_noproxy", OWN_LOOPBACK},
    {"YARN_HTTP_PROXY", NULL},
    {"YARN_HTTPS_PROXY", NULL},
    {"CARGO_HTTP_PROXY", NULL},
    {"NODE_USE_ENV_PROXY", "1"},
    /* Or else `npm test` and `pip list` would wait for the user to allow a host. */
    {"npm_config_update_notifier", "false"},
    {"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
};

static bool has_name(const char *variable, const char *name)
{
    return strncasecmp(variable, name, strlen(name)) == 0 && variable[strlen(name)] == '=';
}

bool listeners_replace(const char *variable)
{
    for (size_t i = 0; i < ARRAY_COUNT(variables); i++)
        if (has_name(variable, variables[i].name))
            return true;
    return has_name(variable, "PIP_PROXY");
}

void listeners_write_variables(const listeners_t *self, FILE *file)
{
    for (size_t i = 0; self->port && i < ARRAY_COUNT(variables); i++) {
        const char *name = variables[i].name;
        if (variables[i].value)
            env_write(file, KEEPER_ENV_VARIABLE "%s=%s", name, variables[i].value);
        else
            env_write(file, KEEPER_ENV_VARIABLE "%s=http://127.0.0.1:%d", name, self->port);
    }
}

/* Gives the port, which for 0 the kernel chooses; or 0 and errno. A given one is shared with the
 * session's other keepers, each of which forwards it. */
static int listen_on_loopback(int fd, int family, uint16_t port)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {.v6 = {AF_INET6, htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT}};
    if (family == AF_INET)
        address.v4 =
            (struct sockaddr_in){AF_INET, htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){port != 0}, sizeof(int)) != 0 ||
        bind(fd, &address.any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address.any, &size) != 0)
        return 0;
    return ntohs(family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}

static bool send_listener(int channel, int family, const char *port)
{
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool is_sent = listen_on_loopback(fd, family, (uint16_t)strtoul(port, NULL, 10)) &&
                   channel_send(channel, (message_t){.kind = MESSAGE_LISTENER}, fd);
    file_close(&fd);
    return is_sent;
}

/* Runs in a child, since the keeper must stay outside to start the proxy. Gives the errno, or 0. */
static int send_ports(int channel, int namespace)
{
    if (network_enter(namespace) != 0)
        return errno;
    /* So a connection that waits on the listener of a command that ends goes to a peer's. */
    int setting = open("/proc/sys/net/ipv4/tcp_migrate_req", O_WRONLY | O_CLOEXEC);
    file_write_fd(setting, "1", 1);
    file_close(&setting);
    /* A port that one of the session's own servers has taken stays with that server. */
    char **ports = env_values(KEEPER_ENV_PORT);
    for (char **port = ports; *port; port++)
        if (send_listener(channel, AF_INET, *port))
            send_listener(channel, AF_INET6, *port);
    free(ports);
    return 0;
}

static int add(listeners_t *self, int fd)
{
    if (!self->count)
        self->epoll = epoll_create1(EPOLL_CLOEXEC);
    self->fds = reallocarray(self->fds, (size_t)self->count + 1, sizeof *self->fds);
    if (!self->fds)
        abort();
    self->fds[self->count++] = fd;
    return epoll_ctl(self->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

static int add_ports(listeners_t *self, int namespace)
{
    int ends[2];
    if (channel_open(ends) != 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0)
        _exit(send_ports(ends[1], namespace));
    close(ends[1]);
    int result = pid > 0 ? 0 : -1;
    for (int fd; channel_receive(ends[0], &(message_t){0}, &fd);)
        result |= add(self, fd);
    close(ends[0]);
    int status = 0;
    if (pid > 0 && waitpid(pid, &status, 0) == pid && status)
        errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    return status ? -1 : result;
}

int listeners_open(listeners_t *self, int *socket, int namespace)
{
    bool has_ports = *env_value(KEEPER_ENV_PORT);
    if (network_kind() == NETWORK_ASK) {
        self->port = listen_on_loopback(*socket, AF_INET, 0);
        if (!self->port || add(self, *socket) != 0)
            return -1;
        *socket = -1;
    } else if (network_kind() == NETWORK_OFF && has_ports) {
        /* In place of the listener for HTTP, the proxy gets a descriptor that is never ready. */
        if (add(self, eventfd(0, EFD_CLOEXEC)) != 0)
            return -1;
    } else {
        return 0;
    }
    return has_ports ? add_ports(self, namespace) : 0;
}

int listeners_fd(const listeners_t *self)
{
    return self->proxy >= 0 && self->count ? self->proxy : self->epoll;
}

static _Noreturn void become_proxy(listeners_t *self, int keeper)
{
    /* Copy to spare descriptors first, since one dup2's target may be another's source. */
    int spare = PROXY_LISTENER_FD + self->count;
    keeper = fcntl(keeper, F_DUPFD, spare);
    for (int i = 0; i < self->count; i++)
        self->fds[i] = fcntl(self->fds[i], F_DUPFD, spare);
    dup2(STDOUT_FILENO, STDIN_FILENO);
    dup2(keeper, PROXY_KEEPER_FD);
    for (int i = 0; i < self->count; i++)
        dup2(self->fds[i], PROXY_LISTENER_FD + i);
    closefrom(spare);

    /* It is no part of the command, whose traps may need it after the TERM that the tree gets. */
    setsid();
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_SETMASK, &blocked, NULL);

    char **env = env_values(KEEPER_ENV_VARIABLE);
    char **kept = env;
    for (char **variable = env; *variable; variable++)
        if (listeners_replace(*variable))
            *kept++ = *variable;
    *kept = NULL;
    const char *program = env_value(KEEPER_ENV_PROXY);
    execle(program, program, env_value(KEEPER_ENV_HOSTS), NULL, env);
    _exit(EXIT_FAILURE);
}

static bool start_proxy(listeners_t *self)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    mkdir(env_value(KEEPER_ENV_HOSTS), 0700);
    if (fork() == 0)
        become_proxy(self, ends[1]);
    /* A failure shows as the end of the socket, as a crash does. */
    close(ends[1]);
    self->proxy = ends[0];
    self->proxy_born_ms = clock_steady_ms();
    return true;
}

/* With no proxy that works, a connection fails rather than hangs. The next one tries again. */
static void refuse_connections(listeners_t *self)
{
    for (int i = 0; i < self->count; i++)
        for (int fd; (fd = accept4(self->fds[i], NULL, NULL, SOCK_CLOEXEC)) >= 0;)
            close(fd);
    self->crash_count = 0;
}

bool listeners_serve(listeners_t *self)
{
    if (!self->count)
        return false;
    if (self->proxy < 0) {
        if (!start_proxy(self))
            refuse_connections(self);
        return false;
    }
    char said[64];
    ssize_t size = read(self->proxy, said, sizeof said);
    self->host_waits = size > 0 && said[size - 1] == PROXY_ASKS;
    if (size > 0)
        return memchr(said, PROXY_ASKS, (size_t)size) != NULL;
    file_close(&self->proxy);
    bool died_at_once = clock_steady_ms() - self->proxy_born_ms < CRASH_WITHIN_MS;
    self->crash_count = died_at_once ? self->crash_count + 1 : 0;
    if (self->crash_count == CRASH_COUNT_MAX)
        refuse_connections(self);
    return false;
}

void listeners_close(listeners_t *self)
{
    while (self->count)
        file_close(&self->fds[--self->count]);
    free(self->fds);
    self->fds = NULL;
    file_close(&self->epoll);
    if (self->proxy >= 0)
        shutdown(self->proxy, SHUT_WR);
}

void listeners_await_proxy(listeners_t *self)
{
    if (self->proxy >= 0)
        poll(&(struct pollfd){.fd = self->proxy, .events = POLLRDHUP}, 1, EXIT_TIMEOUT_MS);
    file_close(&self->proxy);
}
