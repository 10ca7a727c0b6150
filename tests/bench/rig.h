/* The host that is being measured, its model, and this program's one connection to it. Any failure
 * here brings the host down and ends the program. */
#pragma once

#include "store/config/config.h"
#include "tools/client/client.h"

typedef struct {
    arena_t *arena; /* lasts as long as the program */
    bool smoke;
    home_t home;
    const char *folder;
    const char *work; /* the sessions' folder */
    const char *troupe;
    const char *node; /* Node.js, from the user's PATH */
    const char *model_url;
    pid_t model;
    config_t config;
    client_t *client; /* NULL while the host is down */
    peer_t *peer;
} rig_t;

extern rig_t rig;

/* Takes over an empty folder, and clears the environment. rig_open also starts the model. */
void rig_enter(const char *folder, bool smoke);
void rig_open(const char *folder, bool smoke);

PRINTF_LIKE(1) _Noreturn void rig_fail(const char *format, ...);

/* Runs a program that must succeed, and gives its output. */
const char *rig_run(const char *const *argv, bytes_t input);
#define RUN(...) rig_run((const char *[]){__VA_ARGS__, NULL}, (bytes_t){0})

/* Makes a folder and those above it, and gives its path back. */
const char *rig_make_folder(const char *path);

/* Writes a file, and makes its folder if that is missing. */
void rig_save(const char *path, bytes_t content);

/* Starts the host on what its home holds, and returns once every actor answers. */
void rig_up(int64_t executors);
void rig_down(void);

/* Brings the host down, and empties its home. */
void rig_clear(void);

/* The pid of the host's process with this name, which must be running. */
pid_t rig_pid(const char *name);

/* Sends a request and gives the reply, which must not be a refusal. */
msg_t rig_ask(const char *to, msg_t msg);

/* Serves the connection until *left is 0. It fails if *left stays the same for two minutes. */
void rig_await(const int64_t *left, const char *what);

/* Serves the connection for this long, or in a smoke test for a moment. */
void rig_wait(int64_t ms);

/* Repeats rig_wait until *count is not 0, and fails after two minutes. */
void rig_wait_for_any(int64_t ms, const size_t *count, const char *what);

/* Milliseconds, with their fractions, on a clock that all processes share. */
double rig_now_ms(void);
