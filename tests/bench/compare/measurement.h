/* One measurement: a subject starts from an empty home with nothing running, and does one job or
 * several at once, each in a clone of its own. */
#pragma once

#include "proto/base/err.h"
#include "tests/bench/compare/subjects.h"

typedef struct {
    const subject_t *subject;
    const char *url;
    const char *modules;
    int job_count;
    int step_count;
} measurement_t;

typedef struct {
    double first_ms;
    double first_kb;
    double early_step_ms; /* these two mean nothing with several jobs */
    double late_step_ms;
    double wall_s;
    double cpu_s;
    double peak_mb;
    double home_mb;
} score_t;

/* Fails unless every job did every step once, and sent all of every chapter to the model. It ends
 * all descendants of this process, which must be their subreaper. */
int measurement_run(const measurement_t *self, score_t *score, err_t *err);
