#include "tests/e2e/tmux.h"

enum { LOOK_EVERY_US = 25000 };

static const char *number(int value)
{
    return FORMAT("%d", value);
}

void tmux_open(int columns, int rows)
{
    const char *shell =
        "PATH='" BUILD_FOLDER "/bin':$PATH PS1='[$?] ' exec bash --norc --noprofile";
    TMUX("new-session", "-d", "-x", number(columns), "-y", number(rows), shell);
    AWAIT_SCREEN("[0]");
}

void tmux_chat(const char *line)
{
    KEYS("clear", "Enter");
    AWAIT_GONE("Ctrl-D leaves");
    KEYS(line, "Enter");
    AWAIT_SCREEN("Ctrl-D leaves");
}

void tmux_leave(void)
{
    KEYS("C-d");
    AWAIT_SCREEN("\n[0]\n");
}

const char *tmux_screen(void)
{
    return TMUX("capture-pane", "-p", "-S", "-");
}

const char *tmux_colours(void)
{
    return TMUX("capture-pane", "-p", "-e", "-S", "-");
}

const char *tmux_await(const char *part, bool wanted, const char *file, int line)
{
    for (int64_t deadline_ms = clock_steady_ms() + EVENTUALLY_MS;; usleep(LOOK_EVERY_US)) {
        const char *screen = tmux_screen();
        if ((strstr(screen, part) != NULL) == wanted)
            return screen;
        if (clock_steady_ms() > deadline_ms)
            test_assert_has(screen, part, wanted, file, line);
    }
}
