/* Another command of `troupe`, run for the user in a process of its own while the session goes on.
 * What it prints joins the past. */
#pragma once

#include "proto/os/poller.h"
#include "store/home/home.h"
#include "tools/chat/term/page.h"

#include <sys/types.h>

/* Start from a zeroed one, with the first two set. */
typedef struct {
    poller_t *poller;
    page_t *past;

    pid_t pid; /* 0 unless it is running */
    int output;
    buf_t unread;
    bool is_diff;
    bool has_failed;
} subcommand_t;

/* `words` are the command and its arguments. */
int subcommand_start(subcommand_t *self, const home_t *home, const str_list_t *words, err_t *err);

/* Ends it, if it is running. */
void subcommand_stop(subcommand_t *self);
