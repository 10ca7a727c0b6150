/* Lets the person at the terminal edit rules in place, without blocking. bash's `read` does it, so
 * that `troupe` itself loads no line editor. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"
#include "proto/base/list.h"
#include "proto/os/poller.h"

#include <sys/types.h>

/* Start from a zeroed one, with the first three set. */
typedef struct {
    poller_t *poller;
    /* `text` has a rule on each line; it is empty if the person gave up. */
    void (*on_end)(void *context, const char *text);
    void *context;

    pid_t pid; /* 0 unless it is at work */
    int fd;
    buf_t text;
} rule_editor_t;

int rule_editor_start(rule_editor_t *self, arena_t *arena, const str_list_t *rules, err_t *err);

/* Gives the terminal back, with no `on_end`. */
void rule_editor_stop(rule_editor_t *self);
