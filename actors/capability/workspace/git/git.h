/* The user's own git, kept to one folder: nothing in the user's environment can point it elsewhere,
 * it leaves no daemon, and it runs no hook unless asked to. All of this blocks, and is for a worker
 * thread. */
#pragma once

#include "proto/base/list.h"
#include "proto/os/spawn.h"
#include "proto/wire/types.h"

#include <stdatomic.h>

enum { GIT_LISTING_SIZE_MAX = 1024 * MIB };

#define HEADS "refs/heads/"

/* How to run git. It is passed by value: copy it and change a member to run git another way. */
typedef struct {
    arena_t *arena;
    err_t *err; /* where each failure goes */
    const char *program;
    str_list_t env;
    const char *folder; /* the top of a checkout */
    const char *config; /* one more NAME=value, or NULL */
    bytes_t input;
    bool hooks;       /* git runs the user's hooks, and gets a longer timeout */
    secrets_t client; /* whose keys are masked in errors */
    bool for_user;    /* it makes files with that client's umask */
    int lock; /* a descriptor that git inherits, and so holds for as long as it runs; or 0 */
    str_list_t untrusted;         /* what commands in the sandbox can write; none if it is off */
    str_list_t hidden;            /* the real paths that a worktree's commands may not see */
    str_list_t writable;          /* if there are any, the only folders that git can change */
    const atomic_bool *cancelled; /* NULL where git must not be cut */
} git_t;

/* With an empty `env` it takes this process's own. */
git_t git_new(arena_t *arena, const str_list_t *env, const char *folder, err_t *err);

/* Each of these gives a changed copy. */

/* One that fetches no missing object, since a config that a command wrote would say how. */
git_t git_offline(const git_t *self);

/* One that runs no filter, where a model may have written the attributes that would choose one, or
 * the script that it would run. */
int git_unfiltered(const git_t *self, git_t *unfiltered);

/* One whose commits are troupe's own, since git may know no identity of the user's. */
git_t git_as_troupe(const git_t *self);

git_t git_in(const git_t *self, const char *folder);
git_t git_with(const git_t *self, const char *variable, const char *value);

/* One with this input. Each of the `lines` gets a newline after it, and each of the `names` a NUL.
 */
git_t git_fed(const git_t *self, bytes_t input);
git_t git_fed_text(const git_t *self, const char *text);
git_t git_fed_lines(const git_t *self, const str_list_t *lines);
git_t git_fed_names(const git_t *self, const str_list_t *names);

#define GIT_ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The arguments as a list, to which more can be added. */
str_list_t git_arg_list(arena_t *arena, const char *const *args);

/* Fails if the work has been cancelled. */
int git_check_wanted(const git_t *self);

/* Fails only if git could not be run to its end, or to `output_max` bytes. */
int git_run(const git_t *self, const char *const *args, size_t output_max, captured_t *result);

/* Fills the error with what git said. */
int git_failed(const git_t *self, const char *command, const captured_t *result);

/* What git printed. Fails unless it exits with 0. */
int git_bytes(const git_t *self, const char *const *args, bytes_t *output);

/* What git printed, less the last newline; NULL unless it exits with 0. */
const char *git_text(const git_t *self, const char *const *args);
#define GIT(self, ...) git_text(self, GIT_ARGS(__VA_ARGS__))

/* Appends the names that git printed, each with a NUL after it. */
int git_names(const git_t *self, str_list_t *names, const char *const *args);
#define GIT_NAMES(self, names, ...) git_names(self, names, GIT_ARGS(__VA_ARGS__))

/* Converts a list of names to NUL-terminated names, and back. */
bytes_t git_pack(arena_t *arena, const str_list_t *names);
void git_unpack(arena_t *arena, bytes_t packed, char separator, str_list_t *names);

/* The id of what a name stands for, or NULL. */
const char *git_resolve(const git_t *self, const char *name);

bool git_is_ancestor(const git_t *self, const char *ancestor, const char *commit);

/* The absolute form of a path in the folder. */
NEVER_NULL const char *git_path(const git_t *self, const char *path);

/* The absolute path of a file in the checkout's git directory, such as "index"; or NULL. */
const char *git_file(const git_t *self, const char *name);

/* Reads a file of a git directory, where a command may have put a FIFO or a link to a device. */
int git_read(const git_t *self, const char *path, bytes_t *content);

/* Makes a private folder, and those between it and `top`. It never makes `top`, so that work which
 * is under way cannot bring back a home that has been deleted. */
int git_make_folder(const git_t *self, const char *top, const char *path);

/* Each session has refs of its own, outside those that git lists as branches or walks for a log. */
NEVER_NULL const char *git_ref(const git_t *self, const char *session, const char *name);
