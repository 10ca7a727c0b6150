/* Commands under keepers, as an actor sees them. This is all the contact that its handlers have
 * with processes and files, so a simulation can stand in for it. Each command has an id, which is
 * safe as a file's name and belongs to one owner. */
#pragma once

#include "actors/capability/lib/keepers/command_spec.h"
#include "proto/os/alarm.h"
#include "proto/os/poller.h"

typedef struct keepers keepers_t;

/* Something may have changed for a command that was started or inspected, and not removed. It is
 * called from the poller or an alarm, and never from inside a function of this header. */
typedef void keeper_fn(void *context, const char *id);

keepers_t *keepers_open(const home_t *home, poller_t *poller, alarms_t *alarms, const char *owner,
                        keeper_fn *on_change, void *context, err_t *err);

/* Stops watching. The commands keep running. */
void keepers_close(keepers_t **self_p);

/* Claims are not synced, so the lack of one proves something only within a boot. */
NEVER_NULL const char *keepers_boot(const keepers_t *self);

/* The ids of all the owner's claims. */
str_list_t keepers_list(keepers_t *self, arena_t *arena);

/* Writes a blank claim unless there is a claim already. keeper_inspect gives a blank claim a
 * `format`, and a missing one none. */
int keeper_reserve(keepers_t *self, const char *id, err_t *err);

/* Starts the command unless one has begun under this id, here or in an earlier instance. */
int keeper_start(keepers_t *self, const char *id, const command_spec_t *spec, err_t *err);

/* Reads the command's claim. The phase is CLAIM_BLANK only if nothing has begun and nothing is
 * about to; `child` may still be 0 in CLAIM_RUNNING. What a killed keeper has left is killed
 * first. */
claim_t keeper_inspect(keepers_t *self, const char *id);

/* When the claim was last written, by the file system's clock; 0 if there is none. A claim that is
 * over has had no process since. */
int64_t keeper_written_ms(keepers_t *self, const char *id);

/* Sends TERM to the command's whole tree, and KILL after KILL_GRACE_MS. A repeat does
 * nothing. */
void keeper_stop(keepers_t *self, const char *id);

/* Deletes the command's claim, as soon as its keeper has gone. The id must not be used again. */
void keeper_remove(keepers_t *self, const char *id);

/* Stops the command and deletes its claim, for an owner that has no use for its outcome. */
static inline void keeper_discard(keepers_t *self, const char *id)
{
    keeper_stop(self, id);
    keeper_remove(self, id);
}

/* Part of a command's output. A missing file is an empty one. */
typedef struct {
    bytes_t bytes; /* with a NUL after them */
    int64_t file_size;
} excerpt_t;

/* At most `size_max` bytes from `offset`, which counts from the end if it is negative. */
excerpt_t keeper_read_output(arena_t *arena, const char *path, int64_t offset, size_t size_max);
void keeper_remove_output(const char *path);

/* Gives the output a second name, for the same folder. The file need not exist yet. */
bool keeper_link_output(const char *path, const char *link);

/* The rest is for a command that `streams`. New output counts as a change. */

/* Writes a frame to the command's stdin, whole and once: a frame whose number is not above the
 * last is ignored. Numbers start above 0, and may have gaps. */
int keeper_send(keepers_t *self, const char *id, int64_t number, bytes_t frame, err_t *err);

typedef enum {
    DELIVERY_UNKNOWN, /* the keeper or the machine was lost before it could say */
    DELIVERY_UNREAD,  /* not all of the frame left the pipe */
    DELIVERY_READ,
} delivery_t;

/* What became of a frame for a command that has ended, and was started in this boot or another. */
delivery_t keeper_delivery(keepers_t *self, const char *id, int64_t number, bool is_of_this_boot);

/* Reads the command's stdout, in which every byte keeps its offset. */
excerpt_t keeper_receive(keepers_t *self, arena_t *arena, const char *id, int64_t offset,
                         size_t size_max);

/* Frees what lies before this offset. A command that gets too far ahead of it is made to wait. */
int keeper_release(keepers_t *self, const char *id, int64_t offset, err_t *err);

/* The end of the command's stderr. */
excerpt_t keeper_stderr_tail(keepers_t *self, arena_t *arena, const char *id, size_t size_max);

/* The folder of the stream's files. It is deleted with the claim. */
NEVER_NULL char *keeper_stream_folder(const keepers_t *self, arena_t *arena, const char *id);
