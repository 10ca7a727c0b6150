/* A server that cuts its text by UTF-16 units may end one delta with half of a character, and start
 * the next with the other half. Parsed apart, each would become U+FFFD. */
#pragma once

#include "proto/base/buf.h"

/* A zeroed surrogate_t has no pending half. */
typedef struct {
    char held[sizeof "\\ud800"];
} surrogate_t;

/* Takes a first half off the end of the JSON's strings, and puts the one held from earlier before a
 * second half at their start. A first half whose second never comes is dropped. */
bytes_t surrogate_mend(surrogate_t *self, arena_t *arena, const buf_t *json);
