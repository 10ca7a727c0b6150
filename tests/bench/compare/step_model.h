/* The model of the comparison, which leads a subject through the chapters and times its requests.
 * It answers at once, and parses nothing while a job runs: the last chapter in a request tells it
 * the step. It is a thread, so that every descendant of this process belongs to the subject. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"
#include "tests/bench/compare/subjects.h"

#define LAST_WORDS "I have read every chapter."

typedef struct {
    int step; /* the last step that the subject has done; 0 in its first request */
    double asked_ms;
    double answered_ms;
    bytes_t body; /* has its data only in the request that ends a job */
} timed_request_t;

typedef LIST_OF(timed_request_t) timed_request_list_t;

/* Serves all three APIs on loopback. A *port of 0 becomes the one that was chosen. */
int step_model_start(uint16_t *port, err_t *err);

/* Answers this subject's jobs from now on. Only the model may use the arena until step_model_end,
 * which gives the requests in their order. */
void step_model_begin(arena_t *arena, const subject_t *subject, int step_count);
timed_request_list_t step_model_end(void);
