/* The search of a task's output for the `until` of a task_output. ripgrep does the matching, so the
 * syntax is that of the grep tool, and no pattern takes more than linear time. */
#pragma once

#include "actors/capability/lib/job/capability.h"
#include "actors/capability/shell/printed.h"

/* Its owner frees `line` and `error`. */
typedef struct {
    const char *pattern;
    printed_t printed; /* what is to be searched */
    char *line;        /* the first that matched, without the keys */
    char *error;       /* for the model */
} until_t;

/* It blocks, and of the job it only reads what does not change. */
void until_search(until_t *self, const job_t *job);
