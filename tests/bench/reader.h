/* The least that any host must do for many streams: read them with libcurl, and nothing more. */
#pragma once

#include "tests/bench/gauge.h"

typedef struct reader reader_t;

/* Opens that many endless replies on the rig's loop, and goes round them in `round_ms`. While
 * `*delays` is not NULL, it gets the age of each token. */
NEVER_NULL reader_t *reader_new(int64_t count, int64_t round_ms, samples_t *const *delays);
void reader_destroy(reader_t **self_p);
