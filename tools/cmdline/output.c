#include "tools/cmdline/output.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tools/cmdline/signals.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum { STALL_MS = 250 };

static buf_t results;
static int failure; /* the errno of the first write that failed */

buf_t *out_buffer(void)
{
    return &results;
}

bool out_is_terminal(void)
{
    return isatty(STDOUT_FILENO);
}

size_t out_columns(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return SIZE_MAX;
    return size.ws_col ? size.ws_col : 80;
}

void out_text(const char *text)
{
    (out_is_terminal() ? text_escape : buf_puts)(&results, text);
}

void out_json(const kind_t *kind, const void *value)
{
    record_put_json(&results, kind, value);
    buf_putc(&results, '\n');
}

/* A reader that has stopped reading may hold the program up, but not past Ctrl-C or a timeout. */
static bool await_room(int fd)
{
    struct pollfd fds[] = {{fd, POLLOUT, 0}, {signals_fd(), POLLIN, 0}};
    TEMP_FAILURE_RETRY(poll(fds, ARRAY_COUNT(fds), -1));
    return fds[0].revents || poll(fds, 1, STALL_MS) > 0;
}

/* 0, or the errno. A pipe with room takes PIPE_BUF bytes without blocking. */
static int write_all(int fd, const buf_t *bytes)
{
    for (size_t at = 0; at < bytes->size;) {
        if (!await_room(fd))
            return EINTR;
        ssize_t written = write(fd, bytes->data + at, MIN(bytes->size - at, PIPE_BUF));
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return errno;
        at += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

int out_flush(err_t *err)
{
    if (!failure)
        failure = write_all(STDOUT_FILENO, &results);
    buf_free(&results);
    errno = failure;
    return failure ? err_errno(err, "cannot write to stdout") : 0;
}

style_t style_of_diff(const char *line)
{
    if (*line == '+')
        return STYLE_GOOD;
    return *line == '-' ? STYLE_BAD : STYLE_DIM;
}

style_t style_of_state(const char *state)
{
    static const struct {
        const char *state;
        style_t style;
    } styles[] = {{"waiting", STYLE_NOTE}, {"review", STYLE_NOTE},  {"failed", STYLE_BAD},
                  {"passed", STYLE_GOOD},  {"running", STYLE_GOOD}, {"queued", STYLE_GOOD},
                  {"rewound", STYLE_DIM}};
    for (size_t i = 0; i < ARRAY_COUNT(styles); i++)
        if (text_equal(styles[i].state, state))
            return styles[i].style;
    return STYLE_PLAIN;
}

bool out_has_styles(int fd)
{
    return isatty(fd) && text_is_blank(getenv("NO_COLOR")) && !text_equal(getenv("TERM"), "dumb");
}

static void add_styled(buf_t *out, int fd, style_t style, const char *text)
{
    static const char *const codes[] = {[STYLE_BOLD] = "1",
                                        [STYLE_DIM] = "2",
                                        [STYLE_GOOD] = "32",
                                        [STYLE_BAD] = "31",
                                        [STYLE_NOTE] = "33"};
    bool styled = style && out_has_styles(fd);
    if (styled)
        buf_printf(out, "\033[%sm", codes[style]);
    text_escape(out, text);
    buf_puts(out, styled ? "\033[m" : "");
}

void out_styled(style_t style, const char *text)
{
    add_styled(&results, STDOUT_FILENO, style, text);
}

static void put(int fd, style_t style, const char *text, const char *end)
{
    buf_t line = {0};
    add_styled(&line, fd, style, text);
    buf_puts(&line, end);
    err_t reported_later;
    out_flush(&reported_later);
    write_all(fd, &line);
    buf_free(&line);
}

void say(style_t style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = mem_vprintf(format, args);
    va_end(args);
    put(STDERR_FILENO, style, text, "\n");
    free(text);
}

void say_warning(const char *text)
{
    say(STYLE_NOTE, "troupe: warning: %s", text);
}

void say_to_terminal(style_t style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = mem_vprintf(format, args);
    va_end(args);
    put(STDERR_FILENO, style, text, "");
    if (!isatty(STDERR_FILENO))
        put(STDIN_FILENO, style, text, "");
    free(text);
}
