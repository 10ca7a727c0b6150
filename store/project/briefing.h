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
    int hops;         /* how many imports led to it */
    const char *when; /* when the model will get it, in words; NULL for now */
} document_t;

typedef LIST_OF(document_t) document_list_t;

typedef struct {
    survey_t *survey;
    str_list_t given; /* what the model has, as in proto/session/given.h */
    const char *when; /* for the files that are added from here on */
    str_list_t met;   /* the real paths of the files that are not to be added again */
    document_list_t documents;
    instruction_list_t faults; /* a sentence on each file that is there and cannot be used */
} briefing_t;

/* Records why a file is left out. With `is_fault`, the user should hear of it unasked. */
void briefing_skip(briefing_t *self, const char *path, const char *reason, bool is_fault);

/* Reads a file, or skips it. A link is always checked against the rules for `read`, and with
 * `obeys_rules` any file is. */
int briefing_read(briefing_t *self, source_t source, bool obeys_rules, document_t *document);

/* Adds a document and what it imports, but for those that have been met or given. */
void briefing_add(briefing_t *self, document_t document);

/* Records the documents as findings, and returns the text of those that the model gets now. */
instruction_list_t briefing_finish(briefing_t *self, size_t size_max);

/* A worktree lacks the files that git ignores. If it lacks this one, and the checkout that it came
 * from has it, this returns the path there. Otherwise it returns `path`. */
NEVER_NULL const char *briefing_or_origin(const briefing_t *self, const char *path);
