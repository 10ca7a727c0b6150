/* What every program of the host does first, and the signals that are its only other interface.
 * These stay the same in all versions, so that any troupe can probe, restart or stop any other:
 *
 *   PROGRAM HOME CONFIG NAME [--host-start] [--set-aside]
 *   holds state/NAME/lock for as long as it lives;
 *   answers a SIGNAL_PROBE from sigqueue, in its main loop, with SIGNAL_ALIVE to the sender;
 *   on SIGTERM finishes what must not be cut, and exits 0. */
#pragma once

#include "store/home/home.h"

#include <signal.h>
#include <sys/stat.h>

#define SIGNAL_PROBE SIGUSR1
#define SIGNAL_ALIVE SIGRTMIN /* queued, so that none is lost among many */

#define OPTION_HOST_START "--host-start" /* no registry was running before this start */
#define OPTION_CONNECT "--connect"       /* first, for an executor that is no part of a home */
#define OPTION_SET_ASIDE "--set-aside"   /* it keeps crashing, so its store is suspect */

typedef struct {
    arena_t *arena;
    home_t home;
    const char *name;
    bool host_start;
    bool set_aside;
    const char *lock; /* its path; NULL with no home */
    struct stat locked;
    int signals; /* readable when process_read_signals has something to do */
    bool terminated;
    bool hurried; /* a Ctrl-C came after `terminated` was set */
    /* Optional: a process has answered this one's probe. */
    void (*on_alive)(void *context, pid_t pid);
    void *context;
} process_t;

/* Reads the arguments, takes the lock and moves into the home. Call it before any thread starts. */
int process_start(process_t *self, int argc, char **argv, err_t *err);

/* The part of process_start that needs no home: the signals and the limits. */
void process_start_standalone(process_t *self);

/* Fails if the process's lock is no longer at its path, as when the home has been moved or deleted.
 * The process must then exit, or it could write into a new home at that path. */
int process_check_home(const process_t *self, err_t *err);

/* Handles pending signals. It is a poller_fn whose context is the process. */
void process_read_signals(void *context, int fd, uint32_t events);

/* Logs the error, if there is one, and gives the exit status. */
int process_end(process_t *self, const err_t *err);

/* Starts the program of a role, with stderr on its log and nothing of this process's environment.
 * `option` may be NULL. */
pid_t process_spawn(arena_t *arena, const home_t *home, const char *role, const char *name,
                    const char *option, err_t *err);

/* The last line of a process's log, less its time; "" if there is none. */
NEVER_NULL const char *process_last_log_line(arena_t *arena, const home_t *home, const char *name);

/* The PATH of the host's own processes and of plugins. */
#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
