/* The objects of a private git directory. Those that the user's repository has already are hard
 * links to its files, which cost no space and outlive its `git gc`. Where a link cannot be made, as
 * on another file system, git writes its own copy of what a point needs. */
#pragma once

#include "actors/capability/workspace/points/shadow.h"

/* Links what the repository has now, and lets go of the packs that it has dropped. */
int objects_link(const shadow_t *shadow);

/* A folder as an entry of GIT_ALTERNATE_OBJECT_DIRECTORIES, where a colon would split it. */
NEVER_NULL const char *objects_quoted(arena_t *arena, const char *folder);

/* Copies in what these points need from the repository. */
int objects_import(const shadow_t *shadow, const str_list_t *points);

/* Gives back the space of all that no ref needs. */
int objects_prune(const shadow_t *shadow);
