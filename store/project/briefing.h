/* Collects files of instructions with their imports, each real file once, and fits them into the
 * room that there is. Which files to collect is for instructions.c to say. */
#pragma once

#include "store/project/instructions.h"

/* A file that has been read. */
typedef struct {
    source_t source;
    const char *real;
    const char *text;
    bool is_cut;
    int hops;         /* the imports that led to it */
    const char *when; /* the model gets it, unless that is now */
} sheet_t;

typedef LIST_OF(sheet_t) sheet_list_t;

typedef struct {
    survey_t *survey;
    str_list_t given; /* what the model has, as in proto/session/given.h */
    const char *when; /* for the files that are added from here on */
    str_list_t met;   /* real paths */
    sheet_list_t sheets;
    instruction_list_t faults; /* a sentence on each file that is there and cannot be used */
} briefing_t;

/* Records why a file is left out. With `is_fault`, the user should hear of it unasked. */
void briefing_skip(briefing_t *self, const char *path, const char *reason, bool is_fault);

/* Reads a file, or skips it. With `is_judged`, even one that is no link must be free to `read`. */
int briefing_read(briefing_t *self, source_t source, bool is_judged, sheet_t *sheet);

/* Adds a sheet and what it imports, but for those that have been met or given. */
void briefing_add(briefing_t *self, sheet_t sheet);

/* Records the sheets as findings, and words those that the model gets now. */
instruction_list_t briefing_finish(briefing_t *self, size_t size_max);

/* A path of a worktree that has no such file, as it is in the checkout that the worktree came from,
 * which has the ignored files. Otherwise the path itself. */
NEVER_NULL const char *briefing_or_origin(const briefing_t *self, const char *path);
