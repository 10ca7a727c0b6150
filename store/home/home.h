/* Where one host keeps everything. docs/internals/storage.md lists what is in the folder. */
#pragma once

#include "proto/base/err.h"
#include "proto/base/list.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    const char *folder;  /* absolute; it may not exist yet */
    const char *config;  /* the file, which may not exist */
    const char *libexec; /* the host's programs, found from this program's own path */
} home_t;

/* Finds the home from the environment, and makes nothing. */
int home_find(arena_t *arena, home_t *home, err_t *err);

/* The same for a program of the host, from the paths that it was given. */
int home_from_arguments(arena_t *arena, home_t *home, const char *folder, const char *config,
                        err_t *err);

/* The folder that home_find would give in this environment, or NULL. */
const char *home_of_environment(arena_t *arena, const str_list_t *variables);

/* The config of a client with this environment, which may not be the host's. */
NEVER_NULL const char *home_client_config(arena_t *arena, const home_t *home,
                                          const str_list_t *env);

/* Whether two paths lead to one file or folder, as through a link or a bind mount. */
bool home_same_file(const char *one, const char *other);

/* Makes the folders, each closed to other users. */
int home_make(arena_t *arena, const home_t *home, err_t *err);

NEVER_NULL char *home_store(arena_t *arena, const home_t *home, const char *name);
NEVER_NULL char *home_lock(arena_t *arena, const home_t *home, const char *name);
NEVER_NULL char *home_log(arena_t *arena, const home_t *home, const char *name);
NEVER_NULL char *home_program(arena_t *arena, const home_t *home, const char *role);
NEVER_NULL char *home_run(arena_t *arena, const home_t *home);
NEVER_NULL char *home_vault(arena_t *arena, const home_t *home);
NEVER_NULL char *home_keepers(arena_t *arena, const home_t *home);

/* The process that holds this name's lock, or 0. Never ask about your own: see lock_holder. */
pid_t home_pid(arena_t *arena, const home_t *home, const char *name);

/* The real paths of troupe's own files, which are never part of a workspace: the home, the config's
 * folder, and the config itself, which may be a link to somewhere else. A client's environment,
 * which may be NULL, can lead to another config than the host's, and then both count. */
str_list_t home_own_paths(arena_t *arena, const home_t *home, const str_list_t *client_env);

/* The folder of the private git directories, one for each checkout, that hold the restore points.
 * Each git of the host's has one of them as descriptor 3, with a flock on it. */
NEVER_NULL char *home_points(arena_t *arena, const home_t *home);

/* The folder for the whole output of a session's commands. */
NEVER_NULL char *home_output(arena_t *arena, const home_t *home, const char *session);

/* What the sandbox keeps for a session, or with NULL for them all; and in that, its /tmp. They are
 * real paths. */
NEVER_NULL char *home_sandbox(arena_t *arena, const home_t *home, const char *session);
NEVER_NULL char *home_tmp(arena_t *arena, const home_t *home, const char *session);

/* Where a session has its worktree, or with NULL the folder of them all. It is a real path. */
NEVER_NULL char *home_worktree(arena_t *arena, const home_t *home, const char *session);

/* Where a merge of the session is checked out for its check. It is a real path. */
NEVER_NULL char *home_trial(arena_t *arena, const home_t *home, const char *session);

/* A name for a checkout, safe in a path or a key, that stays the same when the home is moved. */
NEVER_NULL const char *home_checkout_key(arena_t *arena, const home_t *home, const char *checkout);

/* The lock that is taken to start or stop the host, and the marker file that `down` leaves. */
NEVER_NULL char *home_start_lock(arena_t *arena, const home_t *home);
NEVER_NULL char *home_down_mark(arena_t *arena, const home_t *home);

#define HOME_GONE "the home %s has been moved or deleted"

#define SOCKET_BUS "bus"
#define SOCKET_TAP "tap"

/* The ipc:// address of a socket, for this process and as long as the arena lasts. A home too deep
 * for a socket's path is reached through a descriptor. */
NEVER_NULL char *home_endpoint(arena_t *arena, const home_t *home, const char *socket);

/* The address for other programs, good for as long as the broker with this pid lives. */
NEVER_NULL char *home_public_endpoint(arena_t *arena, const home_t *home, int64_t broker_pid);
