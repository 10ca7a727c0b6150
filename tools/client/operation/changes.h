/* The operations on a session's changes: diffs, rewinds and merges, each reported in words. */
#pragma once

#include "tools/client/operation.h"

/* Each is the step after the session is found, and carries out the operation's `request`. */
operation_step_fn changes_diff, changes_rewind_or_merge;
