/* What a provider's refusal means: whether to try again and when, and what the user can do. */
#pragma once

#include "actors/executor/model/attempt.h"

typedef struct {
    const char *model;
    const char *url; /* fit to be shown */
    const char *key; /* NULL if none was sent */
    const exchange_t *exchange;
} failure_scene_t;

/* For the body of an error status, or for an error inside a stream. It need not be JSON. */
attempt_end_t failure_of_error(arena_t *arena, const failure_scene_t *scene, bytes_t body);

/* For a status of success whose body is something other than a stream. */
attempt_end_t failure_of_page(arena_t *arena, const failure_scene_t *scene, bytes_t body);
