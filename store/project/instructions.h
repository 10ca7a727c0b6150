/* The files in which a user and a project tell the model how to work, and what those import. */
#pragma once

#include "store/project/survey.h"

typedef struct {
    instruction_list_t files; /* each real file once, the most general first */
    str_list_t notices;       /* on those that are there and cannot be used */
} instructions_t;

/* What a session in the survey's workspace starts with. */
instructions_t instructions_find(survey_t *survey);

/* Records the files of the subfolders, which a session gets only when it works there, and offers
 * their imports for trust. It walks the workspace, so it is for `context` and `trust` alone. */
void instructions_find_below(survey_t *survey);

/* What holds besides for work on the file or folder at this real path, less the `given` of
 * proto/session/given.h, and cut to about `size_max` bytes. */
instruction_list_t instructions_find_for(survey_t *survey, const char *real,
                                         const str_list_t *given, size_t size_max);
