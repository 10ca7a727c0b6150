/* The troupe command as a child, whose output is read a line at a time. */
#pragma once

#include "proto/base/buf.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int input;
    int output;
    buf_t partial; /* of a line */
    int64_t left;  /* for rig_await: 1, until its owner has heard enough */
    void (*on_line)(void *context, const char *line);
    void *context;
} command_t;

/* `on_line` and `context` are set already. `option` may be NULL. */
void command_start(command_t *self, const char *name, const char *option);

/* Starts `troupe acp`, and has it load a session. */
void command_load_session(command_t *self, const char *session);
bool command_says_loaded(const char *line);

/* Kills it. */
void command_stop(command_t *self);

/* The median time from starting a command until it has printed a screen, or all. */
double command_first_screen_ms(const char *name, const char *option);
