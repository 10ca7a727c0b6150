#include "tools/chat/term/terminal.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/wire/limits.h"
#include "tools/cmdline/output.h"

#include <errno.h>
#include <iconv.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#define MARK_PASTES "\033[?2004h"
#define UNMARK_PASTES "\033[?2004l"
#define SAVE_TITLE "\033[22;2t"
/* A terminal that has no stack of titles is left with its default title. */
#define RESTORE_TITLE "\033]2;\033\\\033[23;2t"
#define ERASE_BELOW "\r\n\033[J"

enum { COLUMNS_DEFAULT = 80, ROWS_DEFAULT = 24, SIZE_MIN = 4, TITLE_SIZE_MAX = 120 };

enum { PASTE_GAP_MS = 100 }; /* of silence, which ends a paste that has no marks */

static struct {
    terminal_kind_t kind;
    struct termios found;
    volatile sig_atomic_t is_taken;
    void (*on_signal)(void *context, int number);
    char title[TITLE_SIZE_MAX + 1]; /* empty while the terminal has its original title */
    buf_t early;                    /* what was typed before the terminal marked pastes */

    /* For a character set that is not UTF-8, in which UTF-8's bytes may be controls. */
    bool recodes;
    iconv_t from_keys;
    iconv_t to_screen;
    buf_t undecoded;
} terminal;

static const char *locale_name(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < ARRAY_COUNT(variables); i++)
        if (!text_is_blank(getenv(variables[i])))
            return getenv(variables[i]);
    return "C";
}

/* A locale that is unset or not installed reads as ASCII, but its terminal nearly always speaks
 * UTF-8. So text passes as it is, and only our own symbols go by the locale's name. */
static void find_character_set(format_t *format)
{
    setlocale(LC_CTYPE, "");
    const char *name = nl_langinfo(CODESET);
    format->unicode = text_equal(name, "UTF-8") || strcasestr(locale_name(), "utf");
    if (!format->unicode && !text_equal(name, "ANSI_X3.4-1968")) {
        terminal.from_keys = iconv_open("UTF-8", name);
        terminal.to_screen = iconv_open(name, "UTF-8");
        terminal.recodes = (intptr_t)terminal.from_keys != -1 && (intptr_t)terminal.to_screen != -1;
    }
    setlocale(LC_CTYPE, "C.UTF-8");
}

terminal_kind_t terminal_find(format_t *format)
{
    const char *name = getenv("TERM");
    if (isatty(STDIN_FILENO) && out_is_terminal())
        terminal.kind =
            text_is_blank(name) || text_equal(name, "dumb") ? TERMINAL_DUMB : TERMINAL_ANSI;
    format->styled = terminal.kind != TERMINAL_DUMB && out_has_styles(STDOUT_FILENO);
    find_character_set(format);
    format->unicode &= terminal.kind != TERMINAL_DUMB;
    terminal_measure(format);
    return terminal.kind;
}

/* The last column stays free, since terminals differ on where the cursor is after it. */
void terminal_measure(format_t *format)
{
    struct winsize size = {0};
    bool has_size = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
    size_t columns = size.ws_col ? MAX(size.ws_col, SIZE_MIN) : COLUMNS_DEFAULT;
    format->columns = has_size ? columns - 1 : SIZE_MAX;
    format->rows = size.ws_row ? size.ws_row : ROWS_DEFAULT;
}

bool terminal_reflows(void)
{
    bool is_xterm = getenv("XTERM_VERSION") && !getenv("TMUX") && !getenv("STY");
    return !is_xterm && !text_equal(getenv("TERM"), "linux");
}

static void send_control(const char *sequence)
{
    if (terminal.kind == TERMINAL_ANSI)
        file_write_fd(STDOUT_FILENO, sequence, strlen(sequence));
}

void terminal_release(void)
{
    if (!terminal.is_taken)
        return;
    tcsetattr(STDIN_FILENO, TCSANOW, &terminal.found);
    if (*terminal.title)
        send_control(RESTORE_TITLE);
    *terminal.title = '\0';
    send_control(UNMARK_PASTES);
    terminal.is_taken = false;
}

static int save_settings(void)
{
    /* In the background tcdrain stops the program, before it can read the shell's settings. */
    if (tcdrain(STDIN_FILENO) != 0 || tcgetattr(STDIN_FILENO, &terminal.found) != 0)
        return -1;
    terminal.is_taken = true;
    return 0;
}

/* In raw mode, bytes come as they were sent, and not by the line. Without `has_signals`, Ctrl-C and
 * Ctrl-Z are read as keys, so that in a paste they are only text. */
static int set_raw(bool has_signals)
{
    struct termios raw = terminal.found;
    raw.c_iflag &= ~(tcflag_t)(ICRNL | INLCR | IGNCR | ISTRIP | IXON);
    raw.c_lflag &= ~(tcflag_t)(ECHO | ICANON | IEXTEN | (has_signals ? 0 : ISIG));
    raw.c_oflag |= OPOST | ONLCR;
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    return tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

static int make_raw(void)
{
    if (save_settings() != 0)
        return -1;
    send_control(MARK_PASTES);
    return set_raw(false);
}

static void on_fatal(int number)
{
    bool was_taken = terminal.is_taken;
    signal(SIGTTOU, SIG_IGN);
    terminal_release();
    if (was_taken)
        send_control("\033[m" ERASE_BELOW);
    raise(number);
}

/* Restores the terminal at exit and on each fatal signal. A signal that is ignored, as under nohup,
 * or that a sanitizer handles, is left alone. */
static void guard_exits(void)
{
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP,
                                SIGABRT, SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV,
                                SIGUSR2, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};
    struct sigaction guard = {.sa_handler = on_fatal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < ARRAY_COUNT(fatal); i++) {
        struct sigaction found;
        if (sigaction(fatal[i], NULL, &found) == 0 && found.sa_handler == SIG_DFL)
            sigaction(fatal[i], &guard, NULL);
    }
    atexit(terminal_release);
}

void terminal_hold(void)
{
    if (!isatty(STDIN_FILENO) || !out_is_terminal())
        return;
    guard_exits();
    if (save_settings() == 0)
        set_raw(true);
}

void terminal_gather(void)
{
    struct pollfd input = {STDIN_FILENO, .events = POLLIN};
    buf_t *early = &terminal.early;
    for (int wait_ms = 0;
         terminal.is_taken && early->size <= CONTENT_SIZE_MAX && poll(&input, 1, wait_ms) == 1;
         wait_ms = PASTE_GAP_MS) {
        char block[4 * KIB];
        ssize_t size = read(STDIN_FILENO, block, sizeof block);
        if (size <= 0)
            break;
        buf_add(early, block, (size_t)size);
    }
}

static void on_signal_ready(void *context, int fd, uint32_t events)
{
    (void)events;
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) == sizeof info)
        terminal.on_signal(context, (int)info.ssi_signo);
}

int terminal_take(poller_t *poller, void (*on_signal)(void *context, int number), void *context,
                  err_t *err)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGWINCH);
    sigaddset(&set, SIGTSTP);
    sigaddset(&set, SIGCONT);
    sigprocmask(SIG_BLOCK, &set, NULL);
    terminal.on_signal = on_signal;
    guard_exits();
    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0 || poller_watch(poller, fd, EPOLLIN, on_signal_ready, context) != 0 ||
        (!terminal.is_taken && save_settings() != 0) || set_raw(false) != 0)
        return err_errno(err, "cannot set up the terminal");
    terminal_gather();
    send_control(MARK_PASTES);
    return 0;
}

void terminal_suspend(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    terminal_release();
    kill(0, SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    make_raw();
}

bool terminal_retake(void)
{
    struct termios now;
    if (tcgetattr(STDIN_FILENO, &now) != 0 || !(now.c_lflag & ISIG))
        return false;
    make_raw();
    return true;
}

/* Gives how many bytes it has used: all, but for the start of a character. */
static size_t recode(iconv_t how, const char *text, size_t size, buf_t *out)
{
    char *at = (char *)text;
    for (size_t left = size; left;) {
        char block[KIB];
        char *end = block;
        int error = iconv(how, &at, &left, &end, &(size_t){sizeof block}) == SIZE_MAX ? errno : 0;
        buf_add(out, block, (size_t)(end - block));
        if (error == EINVAL)
            break;
        if (error != EILSEQ)
            continue;
        buf_putc(out, '?');
        for (at++, left--; left && (*at & 0xc0) == 0x80; left--)
            at++;
    }
    return (size_t)(at - text);
}

static void decode(const char *bytes, size_t size, buf_t *typed)
{
    buf_t *raw = &terminal.undecoded;
    buf_add(terminal.recodes ? raw : typed, bytes, size);
    if (terminal.recodes)
        buf_consume(raw, recode(terminal.from_keys, raw->data, raw->size, typed));
}

void terminal_read_early(buf_t *typed)
{
    decode(buf_text(&terminal.early), terminal.early.size, typed);
    buf_free(&terminal.early);
}

bool terminal_read(buf_t *typed)
{
    char block[4 * KIB];
    ssize_t size = read(STDIN_FILENO, block, sizeof block);
    if (size <= 0)
        return size < 0 && (errno == EAGAIN || errno == EINTR);
    decode(block, (size_t)size, typed);
    return true;
}

void terminal_write(const char *text)
{
    if (terminal.recodes && out_is_terminal())
        recode(terminal.to_screen, text, strlen(text), out_buffer());
    else
        buf_puts(out_buffer(), text);
}

void terminal_set_title(arena_t *arena, const char *title)
{
    title = text_line(arena, text_escaped(arena, title), TITLE_SIZE_MAX);
    /* Linux's console would print the sequence. */
    if (terminal.kind != TERMINAL_ANSI || !terminal.is_taken || text_equal(title, terminal.title) ||
        text_equal(getenv("TERM"), "linux"))
        return;
    terminal_write(
        ARENA_CONCAT(arena, *terminal.title ? "" : SAVE_TITLE, "\033]2;", title, "\033\\"));
    memcpy(terminal.title, title, strlen(title) + 1);
}

void terminal_ring(void)
{
    if (terminal.kind)
        terminal_write("\a");
}
