/* What errands do. Each may have been begun, or done, by an instance that died. */
#pragma once

#include "actors/capability/workspace/errand.h"

/* For the log. Each fills in what it has to say in errand->event. */
int work_make_worktree(errand_t *errand);
int work_save(errand_t *errand);
int work_rewind(errand_t *errand);
int work_merge(errand_t *errand);

/* For clients. Each fills errand->reply, unless it is `done`. */
int work_diff(errand_t *errand);
int work_check_worktree(errand_t *errand);
int work_check_merged(errand_t *errand);
