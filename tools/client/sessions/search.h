/* A search of the sessions' prompts, replies and commands, which gives its hits as they are found.
 * It covers what was logged before it began, and goes on after a crash of the host. */
#pragma once

#include "tools/client/client.h"

typedef struct {
    /* Latest first, and never empty. */
    void (*on_hits)(void *context, const hit_list_t *hits);
    /* All have been given, or with `err` the search has failed. */
    void (*on_end)(void *context, const err_t *err);
} search_ops_t;

/* A zeroed one is stopped. Any callback may stop it, and none may start it again. */
typedef struct {
    client_t *client;
    const search_ops_t *ops;
    void *context;
    search_msg_t query;
    exchange_t exchange;
} search_t;

/* The text of `query` must outlive the search. */
void search_start(search_t *self, client_t *client, search_msg_t query, const search_ops_t *ops,
                  void *context);
bool search_is_running(const search_t *self);
void search_stop(search_t *self);
