/* The keeper's side of a protocol stream: frames from a folder to the command's stdin, and its
 * stdout to a file of which no byte is lost. docs/shell.md gives the files. It needs only libc. */
#pragma once

#include "proto/limits.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define STREAM_FRAMES "in"
#define STREAM_OUTPUT "out"
#define STREAM_ERRORS "err"
#define STREAM_TAKEN "taken"

/* To the keeper: there is a new frame, or more of the output has been taken. */
#define SIGNAL_STREAM SIGUSR1

/* The command waits while this much of its output has not been taken. */
enum { STREAM_WINDOW_SIZE = 2 * CONTENT_SIZE_MAX };

typedef struct {
    int folder;
    int input; /* the pipes; -1 once they have ended */
    int output;
    int frame; /* the file being fed, or -1 */
    int64_t fed;
    int64_t number; /* of the latest frame */
    int file;
    int64_t size;
    int64_t taken;
    size_t held_size; /* read, and refused by the disk */
    char held[64 * KIB];
} relay_t;

/* For a command that speaks no protocol: every other function then does nothing. */
#define RELAY_NONE                                                                                 \
    {                                                                                              \
        .folder = -1, .input = -1, .output = -1, .frame = -1, .file = -1                           \
    }

/* Gives the command's stdin and stdout, for the caller to close; or -1 and errno. */
int relay_open(relay_t *self, const char *folder, int ends[2]);

/* What to wait for. While held_size is not 0, only time helps. */
void relay_poll(const relay_t *self, struct pollfd ready[2]);

/* Looks for what SIGNAL_STREAM tells of. */
void relay_heed(relay_t *self);

/* Moves what can be moved without waiting. True if the file has grown. */
bool relay_pump(relay_t *self);

/* Feeds what the pipe will take, and ends the command's input. */
void relay_hang_up(relay_t *self);

/* Saves what is in the pipe now, however little has been taken. */
void relay_drain(relay_t *self);
