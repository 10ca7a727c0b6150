/* How the host is: who is connected to the broker, and what the actors know of each other's health.
 * Asking starts no process and does not block. An actor that is silent only leaves blanks. */
#pragma once

#include "tools/client/client.h"

typedef struct host_status host_status_t;

/* `err` is NULL unless the broker was silent. */
typedef void host_status_fn(void *context, const err_t *err);

enum { HOST_REPORTER_COUNT = 6 };

/* What one of the actors that report on others has said. */
typedef struct {
    host_status_t *status;
    request_t request;
    bool answered;
    health_list_t rows;
} host_report_t;

struct host_status {
    member_list_t actors;   /* in order of name */
    health_list_t troubles; /* one for each process or plugin that has any */

    client_t *client;
    arena_t *arena;
    exchange_t roster;
    host_report_t reports[HOST_REPORTER_COUNT];
    alarm_t deadline;
    host_status_fn *on_end;
    void *context;
};

/* Starts to ask. `on_end` is called once, from client_step. What is found lives in the arena. */
void host_status_start(host_status_t *self, client_t *client, arena_t *arena,
                       host_status_fn *on_end, void *context);
void host_status_stop(host_status_t *self);

/* The connected actor of this name, or NULL. */
const member_t *host_status_actor(const host_status_t *self, const char *name);

/* An actor's restarts and turns, as far as they are known, and its first trouble. */
health_t host_status_health(const host_status_t *self, const member_t *actor);

/* The pid of an executor on another machine would mean nothing here. */
maybe_t host_status_pid(const member_t *actor);

/* Some actor has yet to connect for the first time. */
bool host_status_is_starting(const host_status_t *self);

/* Appends the members "actors" and "troubles" of a JSON object. */
void host_status_put_json(const host_status_t *self, buf_t *out);
