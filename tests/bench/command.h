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
    buf_t partial; /* the line that has not ended yet */
    int64_t left;  /* for rig_await: above 0 until on_line has seen enough, or the output ends */
    void (*on_line)(void *context, const char *line);
    void *context;
} command_t;

/* Starts `troupe NAME OPTION`. The caller has set `on_line` and `context`. `option` may be NULL. */
void command_start(command_t *self, const char *name, const char *option);

/* Starts `troupe acp`, and has it load a session. */
void command_load_session(command_t *self, const char *session);

/* Whether this line of its output is the reply to that request. An error ends the program. */
bool command_says_loaded(const char *line);

/* Kills the command, and frees what it holds. */
void command_stop(command_t *self);

typedef enum { FINDS_NONE, FINDS_SOME } finds_t;

/* The median time from starting a listing command until it has printed a screen or has ended. It
 * fails if the command should find rows and prints none. */
double command_first_screen_ms(const char *name, const char *option, finds_t finds);
