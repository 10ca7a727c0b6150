/* Child processes that inherit nothing by accident: no descriptor, no signal setting and no
 * terminal. Each is the leader of a session of its own. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"
#include "proto/base/list.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { SPAWN_FD_COUNT = 4 };

typedef struct {
    const char *const *argv; /* a bare name is looked up as spawn_find does, with no `env` */
    const char *const *env;  /* NULL for this process's own */
    const char *cwd;         /* NULL for this process's own */
    /* What the child gets as 0, 1, 2 and 3. A 0 stands for /dev/null, or for no 3. */
    int fds[SPAWN_FD_COUNT];
    const sigset_t *blocked; /* NULL for none */
} spawn_t;

/* Where the PATH of this environment has a program, or else this process's own does.
 * Relative and empty entries are passed over, since they would let a workspace supply it.
 * A name with a slash is given back, and so is one that is not found. */
NEVER_NULL const char *spawn_find(arena_t *arena, const str_list_t *env, const char *name);

/* The same, but it passes over whatever is in, or is reached through, one of these real folders.
 * For a program that is not found it gives a path in /usr/bin. */
NEVER_NULL const char *spawn_find_outside(arena_t *arena, const str_list_t *env, const char *name,
                                          const str_list_t *untrusted);

/* The environment with such entries taken out of its PATH, for a program that may run others. */
str_list_t spawn_env_outside(arena_t *arena, const str_list_t *env, const str_list_t *untrusted);

/* The child's pid, or -1. */
pid_t spawn_start(const spawn_t *spawn, err_t *err);

typedef struct {
    const char *const *argv;
    const char *const *env;
    const char *cwd;
    bytes_t input;
    int64_t timeout_ms;
    size_t output_max;
    /* If set, asked with the output so far whenever some comes, and at least every 100 ms. It may
     * consume from `output`, and ends the program by returning false. */
    bool (*go_on)(void *context, buf_t *output);
    void *context;
    int inherited;       /* a descriptor that it gets as 3, or 0 */
    const mode_t *umask; /* NULL for this process's own */
    str_list_t writable; /* if there are any, the only folders that it can change: write_limit.h */
} capture_t;

typedef struct {
    bytes_t output;
    const char *errors; /* its stderr, as text; of a long one, the start and the end */
    int exit;           /* 128 and the number if a signal ended it */
    bool cut;           /* it was killed, for passing output_max or because go_on said so */
} captured_t;

/* Runs a program to its end, and blocks meanwhile. -1 if it cannot start or runs out of time. */
int spawn_capture(arena_t *arena, const capture_t *capture, captured_t *result, err_t *err);
