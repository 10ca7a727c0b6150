#include "tests/support/command.h"

#include "proto/os/file.h"
#include "proto/os/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { POLL_MS = 5 };

/* Output goes to files in memory, so that a command never waits for the test to read. */
typedef struct {
    int fd;
    buf_t text;
} stream_t;

typedef struct child {
    command_t shown; /* first, so that a pointer to it is also a pointer to the child */
    const char *line;
    pid_t warden;
    int report;
    bool is_terminal;
    stream_t out;
    stream_t err;
    struct child *earlier;
} child_t;

static child_t *latest;
static str_list_t environment;

static void apply(str_list_t *variables, const char *change)
{
    size_t size = strcspn(change, "=");
    LIST_EACH (variable, variables) {
        if (strncmp(*variable, change, size) == 0 && (*variable)[size] == '=') {
            LIST_DROP(variables, variable);
            break;
        }
    }
    if (change[size])
        *LIST_PUSH(test_arena(), variables) = change;
}

void command_setenv(const char *name, const char *value)
{
    *LIST_PUSH(test_arena(), &environment) =
        FORMAT("%s%s%s", name, value ? "=" : "", value ? value : "");
}

static const char **variables_for(const launch_t *launch)
{
    str_list_t variables = {0};
    const char *path = getenv("PATH");
    apply(&variables, FORMAT("PATH=%s", path ? path : "/usr/bin:/bin"));
    apply(&variables, launch->pty ? "TERM=xterm" : "TERM");
    LIST_EACH (change, &environment)
        apply(&variables, *change);
    for (size_t i = 0; i < ARRAY_COUNT(launch->env) && launch->env[i]; i++)
        apply(&variables, launch->env[i]);
    return str_list_vector(&variables, test_arena());
}

/* Gives the end to write to, and leaves in *reader one with an offset of its own. */
static int open_memory(int *reader)
{
    int fd = memfd_create("stream", MFD_CLOEXEC);
    *reader = open(FORMAT("/proc/self/fd/%d", fd), O_RDONLY | O_CLOEXEC);
    cr_assert(*reader >= 0 && fcntl(fd, F_SETFL, O_APPEND) == 0);
    return fd;
}

static void open_terminal(child_t *self, int *fds)
{
    struct winsize size = {.ws_row = 24, .ws_col = 80};
    cr_assert_eq(openpty(&self->shown.input_fd, &fds[0], NULL, NULL, &size), 0);
    fds[1] = dup(fds[0]);
    fds[2] = dup(fds[0]);
    self->out.fd = dup(self->shown.input_fd);
    self->is_terminal = true;
}

static void open_streams(child_t *self, const launch_t *launch, int *fds)
{
    if (launch->open_input) {
        int ends[2];
        cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
        fds[0] = ends[0];
        self->shown.input_fd = ends[1];
    } else if (launch->input) {
        int writer = open_memory(&fds[0]);
        cr_assert_eq(file_write_fd(writer, launch->input, strlen(launch->input)), 0);
        close(writer);
    }
    fds[1] = launch->output_fd ? dup(launch->output_fd) : open_memory(&self->out.fd);
    fds[2] = open_memory(&self->err.fd);
}

static void release(void *child)
{
    child_t *self = child;
    buf_free(&self->out.text);
    buf_free(&self->err.text);
}

command_t *command_start(const launch_t *launch)
{
    arena_t *arena = test_arena();
    child_t *self = arena_adopt(arena, arena_alloc(arena, sizeof *self), release);
    *self = (child_t){.shown = {0, -1, "", "", -1}, .out.fd = -1, .err.fd = -1};
    str_list_t argv = {0};
    *LIST_PUSH(arena, &argv) = WARDEN_PROGRAM;
    *LIST_PUSH(arena, &argv) = launch->program ? launch->program : TROUPE_PROGRAM;
    for (size_t i = 0; i < ARRAY_COUNT(launch->args) && launch->args[i]; i++)
        *LIST_PUSH(arena, &argv) = launch->args[i];
    self->line =
        str_list_join(&(str_list_t){.items = argv.items + 1, .count = argv.count - 1}, " ", arena);

    int report[2];
    cr_assert_eq(pipe2(report, O_CLOEXEC), 0);
    spawn_t spawn = {.argv = str_list_vector(&argv, arena),
                     .env = variables_for(launch),
                     .cwd = test_path(launch->cwd ? launch->cwd : ""),
                     .fds[3] = report[1]};
    if (launch->pty)
        open_terminal(self, spawn.fds);
    else
        open_streams(self, launch, spawn.fds);
    err_t err;
    self->warden = spawn_start(&spawn, &err);
    cr_assert_gt(self->warden, 0, "%s", err.text);
    for (size_t i = 0; i < SPAWN_FD_COUNT; i++)
        if (spawn.fds[i])
            close(spawn.fds[i]);
    self->report = report[0];
    cr_assert_eq(read(self->report, &self->shown.pid, sizeof(int)), sizeof(int));
    self->earlier = latest;
    latest = self;
    return &self->shown;
}

static bool is_readable(int fd, int timeout_ms)
{
    return fd >= 0 && poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

static const char *drain(stream_t *stream, bool is_over)
{
    char block[32 * KIB];
    for (ssize_t size;
         is_readable(stream->fd, 0) && (size = read(stream->fd, block, sizeof block)) > 0;)
        buf_add(&stream->text, block, (size_t)size);
    if (is_over)
        file_close(&stream->fd);
    return buf_text(&stream->text);
}

/* Zombies would slow every search of /proc. */
static void reap_wardens(void)
{
    for (child_t *child = latest; child; child = child->earlier)
        if (child->warden && waitpid(child->warden, NULL, WNOHANG) != 0)
            child->warden = 0;
}

static command_t *update(child_t *self, int timeout_ms)
{
    if (is_readable(self->report, timeout_ms)) {
        cr_assert_eq(read(self->report, &self->shown.exit, sizeof(int)), sizeof(int));
        file_close(&self->report);
        reap_wardens();
    }
    self->shown.out = drain(&self->out, self->report < 0);
    self->shown.err = drain(&self->err, self->report < 0);
    return &self->shown;
}

command_t *command_poll(command_t *self)
{
    return update((child_t *)self, 0);
}

static const char *tail(const char *text)
{
    return text + (strlen(text) > 2 * KIB ? strlen(text) - 2 * KIB : 0);
}

static const char *describe(const command_t *self)
{
    return FORMAT("%.300s\nstdout: %s\nstderr: %s", ((child_t *)self)->line, tail(self->out),
                  tail(self->err));
}

command_t *command_wait(command_t *self)
{
    for (int64_t deadline_ms = clock_steady_ms() + EVENTUALLY_MS;
         update((child_t *)self, POLL_MS)->exit < 0;)
        if (clock_steady_ms() > deadline_ms)
            cr_assert_fail("no exit from %s", describe(self));
    return self;
}

command_t *command_wait_long(command_t *self)
{
    while (update((child_t *)self, SECOND_MS)->exit < 0)
        continue;
    return self;
}

command_t *command_assert_exit(command_t *self, int code, const char *file, int line)
{
    command_wait(self);
    cr_assert_eq(self->exit, code, "%s:%d: exit %d, not %d, from %s", file, line, self->exit, code,
                 describe(self));
    return self;
}

const char *command_output(command_t *self, const char *file, int line)
{
    return command_assert_exit(self, 0, file, line)->out;
}

void command_await(command_t *self, bool on_stderr, const char *part, const char *file, int line)
{
    int64_t deadline_ms = clock_steady_ms() + EVENTUALLY_MS;
    const char *const *text = on_stderr ? &self->err : &self->out;
    for (command_poll(self); !strstr(*text, part); update((child_t *)self, POLL_MS))
        if (self->exit >= 0 || clock_steady_ms() > deadline_ms)
            cr_assert_fail("%s:%d: \"%s\" never came (exit %d) from %s", file, line, part,
                           self->exit, describe(self));
}

void command_type(command_t *self, const char *text)
{
    cr_assert_eq(file_write_fd(self->input_fd, text, strlen(text)), 0, "cannot type to %s",
                 describe(self));
}

void command_close_input(command_t *self)
{
    child_t *child = (child_t *)self;
    self->out = drain(&child->out, child->is_terminal);
    file_close(&self->input_fd);
}

bool command_is_warden(pid_t pid)
{
    for (child_t *child = latest; child; child = child->earlier)
        if (child->warden == pid)
            return true;
    return false;
}

const char *command_all_errors(void)
{
    buf_t all = {0};
    for (child_t *child = latest; child; child = child->earlier) {
        const command_t *command = command_poll(&child->shown);
        buf_puts(&all, child->is_terminal ? command->out : command->err);
    }
    return buf_finish(&all, test_arena());
}
