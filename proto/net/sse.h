/* An incremental parser of server-sent events. The input may be split at any byte. */
#pragma once

#include "proto/base/buf.h"

#include <stdbool.h>

/* A zeroed parser is at the start of a stream. */
typedef struct {
    buf_t name; /* these two are the event, after SSE_EVENT and until the next call */
    buf_t data;
    buf_t id; /* these two are the latest that the stream has sent, as of that event */
    buf_t retry;

    buf_t line;
    bool has_data;
    bool has_event; /* a whole event has been read */
    bool after_cr;
    bool past_first_line;
} sse_t;

typedef enum {
    SSE_MORE, /* the input is used up */
    SSE_EVENT,
    SSE_TOO_LARGE, /* an event is past CONTENT_SIZE_MAX, and the stream is of no more use */
} sse_result_t;

/* Reads up to the end of the next event, and moves `input` past what it has read. */
sse_result_t sse_next(sse_t *self, bytes_t *input);

void sse_free(sse_t *self);
