/* A round of the soak has repositories of its own, and ends with no session. The home goes on. */
#pragma once

#include "tests/soak/rig.h"

#define ROUND_PROJECT IN_FOLDER("work/project") /* the repository that all worktrees share */
#define ROUND_MERGED IN_FOLDER("work/merged")   /* the files that have been merged into it */
#define ROUND_DELETED IN_FOLDER("work/deleted") /* the ids of the sessions */

void round_begin(void);
const char *round_make_repository(const char *name);

/* Audits the logs, and runs `troupe gc`. */
void round_collect(void);

/* Audits git and what is left over, once every story has ended. It brings the host down. */
void round_audit(void);
