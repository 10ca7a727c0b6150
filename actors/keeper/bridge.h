/* The keeper's side of a protocol stream: frames from a folder to the command's stdin, and its
 * stdout to a file of which no byte is lost. docs/internals/keepers.md gives the files. It needs
 * only libc. */
#pragma once

#include "proto/wire/limits.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define STREAM_FRAMES "in"
#define STREAM_OUTPUT "out"
#define STREAM_ERRORS "err"
#define STREAM_TAKEN "taken"
#define STREAM_PROGRESS "progress"

/* The content of STREAM_PROGRESS: how far the frames have got. The keeper rewrites it in
 * place. */
typedef struct {
    int64_t offered; /* no frame after this one has been put in the pipe */
    int64_t read;    /* this frame and those before it have left the pipe */
    int64_t is_over; /* the command has ended, so no more will */
} progress_t;

/* A frame that is in the pipe, and where it ends among all the bytes that were put there. */
typedef struct {
    int64_t number;
    int64_t end;
} unread_t;

/* To the keeper: there is a new frame, or more of the output has been taken. */
#define SIGNAL_STREAM SIGUSR1

/* The command waits while this much of its output has not been taken. */
enum { STREAM_WINDOW_SIZE = 2 * CONTENT_SIZE_MAX };

typedef struct {
    int folder;
    int input; /* the pipes; -1 once they have ended */
    int output;
    int child_input; /* the command's end of its input, by which to see what it has left there */
    int frame;       /* the file being fed, or -1 */
    int64_t fed;
    int64_t fed_total;
    unread_t *unread; /* oldest first */
    size_t unread_count;
    progress_t progress;
    int progress_file;
    int file;
    int64_t size;
    int64_t taken;
    size_t buffered_size; /* read, and refused by the disk */
    char buffer[64 * KIB];
} bridge_t;

/* For a command that speaks no protocol: every other function then does nothing. */
#define BRIDGE_NONE                                                                                \
    {                                                                                              \
        .folder = -1, .input = -1, .output = -1, .child_input = -1, .frame = -1,                   \
        .progress_file = -1, .file = -1                                                            \
    }

/* Gives the command's stdin, and its stdout for the caller to close; or -1 and errno. From then on
 * a SIGIO says that the command has read something, and bridge_pump is due. */
int bridge_open(bridge_t *self, const char *folder, int ends[2]);

enum { BRIDGE_POLL_COUNT = 2 };

/* Fills in what to poll for. While buffered_size is not 0, the caller must retry on a timer. */
void bridge_poll(const bridge_t *self, struct pollfd ready[BRIDGE_POLL_COUNT]);

/* Handles SIGNAL_STREAM: opens the next frame, and frees the output that has been taken. */
void bridge_refresh(bridge_t *self);

/* Moves what can be moved without waiting. True if the file has grown. */
bool bridge_pump(bridge_t *self);

/* Feeds what the pipe will take, and ends the command's input. */
void bridge_hang_up(bridge_t *self);

/* After bridge_hang_up, empties the pipe, so that a command that is being ended starts no new
 * work. */
void bridge_withdraw(bridge_t *self);

/* Saves what is in the pipe now, however little has been taken. */
void bridge_drain(bridge_t *self);

/* Once the command and all its descendants have ended: records for good what they read. */
void bridge_close(bridge_t *self);
