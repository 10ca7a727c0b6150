#include "tools/cli/mcp/browser.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "tools/cmdline/output.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLBACK "/callback"
#define BLANKS " \t\r\n"

/* The same port each time lets a registration be used again, and `ssh -L` be set up once. */
enum { USUAL_PORT = 7453 };

/* Browsers open connections that they never use, so the oldest gives way to a new one. */
enum { VISIT_COUNT_MAX = 16, INPUT_SIZE_MAX = 64 * KIB };

typedef struct {
    browser_t *browser;
    int fd;
    buf_t head;
} visit_t;

struct browser {
    arena_t *arena;
    poller_t *poller;
    int listener;
    int process; /* a pidfd of the command that opens the address */
    const char *redirect;
    const char *state;
    visit_t visits[VISIT_COUNT_MAX];
    size_t visit_count; /* of all that there have been */
    buf_t typed;
    const char *returned;
    visit_t *page; /* that it came with, unless it was pasted */
};

static void stop_watching(browser_t *self, int *fd)
{
    poller_forget(self->poller, *fd);
    file_close(fd);
}

/* A parameter of the query, as it is written; or NULL. */
static const char *parameter(arena_t *arena, const char *address, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = strchr(address, '?'); at; at = strchr(at, '&'))
        if (text_starts(++at, name) && at[size] == '=')
            return arena_copy(arena, at + size + 1, strcspn(at + size + 1, "&#"));
    return NULL;
}

/* Some servers send a refusal back with no state. */
static bool take(browser_t *self, const char *address)
{
    const char *state = parameter(self->arena, address, "state");
    bool is_ours =
        state ? text_equal(state, self->state) : parameter(self->arena, address, "error") != NULL;
    if (!is_ours || self->returned)
        return false;
    self->returned = text_repaired(self->arena, address, strlen(address));
    return true;
}

/* The port. */

static void visit_close(visit_t *visit)
{
    stop_watching(visit->browser, &visit->fd);
    buf_free(&visit->head);
}

/* It is short enough for the buffer of a new socket. */
static void visit_answer(visit_t *visit, const char *status, const char *text)
{
    const char *reply = arena_printf(visit->browser->arena,
                                     "HTTP/1.1 %s\r\n"
                                     "Content-Type: text/plain; charset=utf-8\r\n"
                                     "X-Content-Type-Options: nosniff\r\n"
                                     "Cache-Control: no-store\r\n"
                                     "Connection: close\r\n"
                                     "Content-Length: %zu\r\n\r\n%s\n",
                                     status, strlen(text) + 1, text);
    send(visit->fd, reply, strlen(reply), MSG_NOSIGNAL);
    visit_close(visit);
}

/* Adds what can be read. False at the end of the input, or once there is too much of it. */
static bool read_more(int fd, buf_t *input)
{
    char bytes[4 * KIB];
    ssize_t size = read(fd, bytes, sizeof bytes);
    if (size > 0)
        buf_add(input, bytes, (size_t)size);
    return size < 0 ? errno == EAGAIN || errno == EINTR : size && input->size < INPUT_SIZE_MAX;
}

static void on_request(void *context, int fd, uint32_t events)
{
    (void)events;
    visit_t *visit = context;
    browser_t *self = visit->browser;
    if (!read_more(fd, &visit->head)) {
        visit_close(visit);
        return;
    }
    const char *head = buf_text(&visit->head);
    if (!strstr(head, "\r\n\r\n"))
        return;
    if (!text_starts(head, "GET " CALLBACK "?")) {
        visit_answer(visit, "404 Not Found", "There is no such page.");
        return;
    }
    const char *query = strchr(head, '?');
    query = arena_copy(self->arena, query, strcspn(query, BLANKS));
    if (take(self, ARENA_CONCAT(self->arena, self->redirect, query))) {
        self->page = visit;
        poller_forget(self->poller, fd);
    } else {
        say_warning("a browser came back with the wrong state, and was turned away");
        visit_answer(visit, "400 Bad Request", "This is not the login that troupe waits for.");
    }
}

static void on_connection(void *context, int listener, uint32_t events)
{
    (void)events;
    browser_t *self = context;
    visit_t *visit = &self->visits[self->visit_count++ % VISIT_COUNT_MAX];
    if (visit == self->page)
        return;
    visit_close(visit);
    visit->fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (visit->fd >= 0)
        poller_watch(self->poller, visit->fd, EPOLLIN, on_request, visit);
}

/* Gives the socket, or -1 and errno. A `port` of 0 becomes that of a free one. */
static int listen_at(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)*port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, (struct sockaddr *)&address, &size) == 0) {
        *port = ntohs(address.sin_port);
        return fd;
    }
    int number = errno;
    file_close(&fd);
    errno = number;
    return -1;
}

browser_t *browser_new(arena_t *arena, poller_t *poller, int fixed_port, err_t *err)
{
    int port = fixed_port ? fixed_port : USUAL_PORT;
    int fd = listen_at(&port);
    if (fd < 0 && !fixed_port) {
        port = 0;
        fd = listen_at(&port);
    }
    if (fd < 0) {
        err_set(err, "cannot wait for the browser on 127.0.0.1:%d: %s%s", port, strerror(errno),
                port ? "; end the program that has that port, or change \"callbackPort\"" : "");
        return NULL;
    }
    browser_t *self = arena_alloc(arena, sizeof *self);
    *self = (browser_t){arena, poller, .listener = fd, .process = -1};
    for (size_t i = 0; i < VISIT_COUNT_MAX; i++)
        self->visits[i] = (visit_t){self, .fd = -1};
    /* A fixed port is that of a registered address, which Claude Code spells with localhost. */
    self->redirect =
        arena_printf(arena, "http://%s:%d" CALLBACK, fixed_port ? "localhost" : "127.0.0.1", port);
    return self;
}

/* Pasting. */

static void on_typed(void *context, int fd, uint32_t events)
{
    (void)events;
    browser_t *self = context;
    if (!read_more(fd, &self->typed)) {
        poller_forget(self->poller, fd);
        buf_putc(&self->typed, '\n');
    }
    for (const char *end; (end = memchr(buf_text(&self->typed), '\n', self->typed.size));) {
        size_t size = (size_t)(end - self->typed.data) + 1;
        const char *line = text_repaired(self->arena, self->typed.data, size);
        buf_consume(&self->typed, size);
        line += strspn(line, BLANKS "'\"<");
        line = arena_copy(self->arena, line, strcspn(line, BLANKS "'\">"));
        if (*line && !take(self, line) && !self->returned)
            say(STYLE_NOTE,
                "That is not where this login ends. Paste all of the address that "
                "starts with %s?",
                self->redirect);
    }
}

/* A job in the background would be suspended for reading its terminal. */
static bool may_read_stdin(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

/* Opening. */

/* A line for sh that opens the address in $1, or NULL. $BROWSER is a program, or a command that may
 * have %s for the address, or a list of programs with colons between them. */
static const char *opening_command(arena_t *arena)
{
    const char *given = getenv("BROWSER");
    if (!given || text_is_blank(given))
        return text_is_blank(getenv("DISPLAY")) && text_is_blank(getenv("WAYLAND_DISPLAY"))
                   ? NULL
                   : "xdg-open \"$1\"";
    if (!strpbrk(given, BLANKS) || file_exists(given))
        return "IFS=:; for one in $BROWSER; do \"$one\" \"$1\" && exit; done";
    if (!strstr(given, "%s"))
        return ARENA_CONCAT(arena, given, " \"$1\"");
    given = text_replace(arena, text_replace(arena, given, "'%s'", "%s"), "\"%s\"", "%s");
    return text_replace(arena, given, "%s", "\"$1\"");
}

static void on_opened(void *context, int fd, uint32_t events)
{
    (void)events;
    browser_t *self = context;
    siginfo_t end = {0};
    if (waitid(P_PIDFD, (id_t)fd, &end, WEXITED) == 0 && end.si_status && !self->returned)
        say(STYLE_NOTE, "No browser opened. Open the address yourself, or correct $BROWSER.");
    stop_watching(self, &self->process);
}

static void open_address(browser_t *self, const char *command, const char *address)
{
    err_t err;
    const char *argv[] = {"/bin/sh", "-c", command, "sh", address, NULL};
    pid_t pid = spawn_start(&(spawn_t){.argv = argv}, &err);
    if (pid < 0)
        say_warning(err.text);
    else if ((self->process = pidfd_open(pid, 0)) >= 0)
        poller_watch(self->poller, self->process, EPOLLIN, on_opened, self);
}

void browser_send(browser_t *self, const char *address)
{
    const char *command = opening_command(self->arena);
    self->state = parameter(self->arena, address, "state");
    say(STYLE_PLAIN, "%s\n",
        command ? "Log in with the browser that opens, or open this address:"
                : "To log in, open this address in a browser:");
    out_text(ARENA_CONCAT(self->arena, address, "\n"));
    say(STYLE_PLAIN, "\nA browser on another machine ends at a page that does not load. Paste that "
                     "page's address here.");
    if (command)
        open_address(self, command, address);
    poller_watch(self->poller, self->listener, EPOLLIN, on_connection, self);
    if (may_read_stdin())
        poller_watch(self->poller, STDIN_FILENO, EPOLLIN, on_typed, self);
}

const char *browser_redirect(const browser_t *self)
{
    return self->redirect;
}

const char *browser_return(const browser_t *self)
{
    return self->returned;
}

void browser_tell(browser_t *self, const char *text)
{
    if (self->page)
        visit_answer(self->page, "200 OK", text);
    self->page = NULL;
}

void browser_close(browser_t **self_p)
{
    browser_t *self = *self_p;
    if (!self)
        return;
    for (size_t i = 0; i < VISIT_COUNT_MAX; i++)
        visit_close(&self->visits[i]);
    stop_watching(self, &self->listener);
    stop_watching(self, &self->process);
    poller_forget(self->poller, STDIN_FILENO);
    buf_free(&self->typed);
    *self_p = NULL;
}
