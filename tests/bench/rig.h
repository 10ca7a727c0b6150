/* The host that is being measured, its model, and this program's one connection to it. Whatever
 * fails here ends the program, and the host with it. */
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
    const char *node; /* as the user's PATH has it */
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

/* Starts the host on what its home holds, and returns once every actor answers. */
void rig_up(int64_t executors);
void rig_down(void);

/* Brings the host down, and empties its home. */
void rig_clear(void);

/* Of the process that has this name, which must be running. */
pid_t rig_pid(const char *name);

/* The reply, which must be no refusal. */
msg_t rig_ask(const char *to, msg_t msg);

/* Serves the connection until *left is 0, which must keep falling; and for so long. */
void rig_await(const int64_t *left, const char *what);
void rig_wait(int64_t ms);

/* Milliseconds, with their fractions, on a clock that all processes share. */
double rig_now_ms(void);
