/* How the host is: who is connected to the broker, and what the actors know of each other's health.
 * A survey starts nothing and does not block, and a silent actor only leaves blanks. */
#pragma once

#include "tools/client/client.h"

typedef struct survey survey_t;

/* `err` is NULL unless the broker was silent. */
typedef void survey_fn(void *context, const err_t *err);

enum { SURVEY_REPORTER_COUNT = 6 };

/* What one of the actors that report on others has said. */
typedef struct {
    survey_t *survey;
    request_t request;
    bool answered;
    health_list_t rows;
} survey_part_t;

struct survey {
    member_list_t actors;   /* in order of name */
    health_list_t troubles; /* one for each process or plugin that has any */

    client_t *client;
    arena_t *arena;
    exchange_t roster;
    survey_part_t parts[SURVEY_REPORTER_COUNT];
    alarm_t deadline;
    survey_fn *on_end;
    void *context;
};

/* `on_end` is called once, from client_step. What is found lives in the arena. */
void survey_start(survey_t *self, client_t *client, arena_t *arena, survey_fn *on_end,
                  void *context);
void survey_stop(survey_t *self);

/* The connected actor of this name, or NULL. */
const member_t *survey_actor(const survey_t *self, const char *name);

/* An actor's restarts and turns, as far as they are known, and its first trouble. */
health_t survey_health(const survey_t *self, const member_t *actor);

/* The pid of an executor on another machine would mean nothing here. */
maybe_t survey_pid(const member_t *actor);

/* Some actor has yet to connect for the first time. */
bool survey_is_starting(const survey_t *self);

/* Appends the members "actors" and "troubles" of a JSON object. */
void survey_put_json(const survey_t *self, buf_t *out);
