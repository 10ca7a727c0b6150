/* The model of the comparison, which guides a subject through the chapters and times its requests.
 * It answers at once, and parses nothing while a job runs: the last chapter in a request tells it
 * the step. It is a thread, so that every descendant of this process belongs to the subject. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"
#include "tests/bench/compare/subjects.h"

#define GUIDE_LAST_WORDS "I have read every chapter."

typedef struct {
    int step; /* the last that the subject has done; 0 in its first request */
    double asked_ms;
    double answered_ms;
    bytes_t body; /* only the size, but for the request that ends a job */
} visit_t;

typedef LIST_OF(visit_t) visit_list_t;

/* Serves all three APIs on loopback. A *port of 0 becomes the one that was chosen. */
int guide_start(uint16_t *port, err_t *err);

/* Leads this subject's jobs from now on. The arena is the guide's alone until guide_end, which
 * gives the requests in their order. */
void guide_begin(arena_t *arena, const subject_t *subject, int step_count);
visit_list_t guide_end(void);
