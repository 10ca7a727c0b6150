/* Fills the submodules of a new worktree, and theirs in turn. Each is cloned from the same path in
 * another checkout if that has it, which needs no network and, with hard links, no space. */
#pragma once

#include "actors/capability/workspace/git/git.h"

/* `donor` is the top of that other checkout. A commit that it lacks is fetched, but only if
 * .gitmodules is as in the commit `vouched`, which may be NULL. A submodule that cannot be filled
 * stays empty, with a line in `notes`. One that is filled already is left alone. */
int submodules_fill(const git_t *checkout, const char *donor, const char *vouched,
                    str_list_t *notes);
