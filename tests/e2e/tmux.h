/* A shell in a real terminal, which is a tmux of the test's own, and what its screen shows. */
#pragma once

#include "tests/support/host.h"

/* Starts the shell in the workspace, with the built troupe on its PATH. */
void tmux_open(int columns, int rows);

/* Types a line at the shell that starts an interactive session, and waits for that to read keys. */
void tmux_chat(const char *line);

/* Presses Ctrl-D, and waits for an exit of 0. */
void tmux_leave(void);

/* A command of tmux; and its stdout. */
#define TMUX(...)                                                                                  \
    TROUPE_OK("-u", "-S", "../tmux", "-f", "/dev/null", __VA_ARGS__, .program = "tmux",            \
              .env = {"SHELL=/bin/sh"})

/* Each is text, or a key as tmux names it: "Enter", "C-c", "Up". */
#define KEYS(...) TMUX("send-keys", __VA_ARGS__)

/* The scrollback and the screen, as text; and with the sequences for their colours. */
NEVER_NULL const char *tmux_screen(void);
NEVER_NULL const char *tmux_colours(void);

/* Waits until the screen has this, or no longer has it, and gives the screen. */
#define AWAIT_SCREEN(part) tmux_await(part, true, __FILE__, __LINE__)
#define AWAIT_GONE(part) tmux_await(part, false, __FILE__, __LINE__)
NEVER_NULL const char *tmux_await(const char *part, bool wanted, const char *file, int line);
