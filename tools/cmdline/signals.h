/* Ctrl-C and --timeout, which are SIGINT and SIGALRM. Each ends the program at once, with its exit
 * code, until a command that has something to undo catches it. */
#pragma once

#include "proto/base/err.h"
#include "proto/os/poller.h"

void signals_init(void);

/* `ms` is more than 0. */
void signals_time_out_after(int64_t ms);

/* Catches SIGINT and `other`: the first to come calls `on_signal`, once, from the poller. */
int signals_catch(poller_t *poller, int other, void (*on_signal)(void *context), void *context,
                  err_t *err);

/* EXIT_INTERRUPTED or EXIT_TIMED_OUT for a signal that was caught, or else 0. */
int signals_exit_code(void);

/* A descriptor that stays readable once a signal has been caught; -1 before signals_catch. */
int signals_fd(void);
