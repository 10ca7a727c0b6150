/* Git's own files, read as things that a command may have written. These functions block. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/list.h"

/* Real paths. They differ for a linked worktree. */
typedef struct {
    const char *own; /* with the HEAD and the index */
    const char *common;
} git_folders_t;

/* The folders of the checkout at `top`, or NULLs. A .git that leads elsewhere counts only if the
 * folder there names this checkout in return. */
git_folders_t git_folders_of(arena_t *arena, const char *top);

#define BRANCH_DETACHED "none (HEAD is detached)"

/* The branch that the HEAD file of the checkout at `top` names, or BRANCH_DETACHED. NULL where only
 * git can tell, as in a repository that keeps its refs in a table. */
const char *git_branch(arena_t *arena, const char *top);

/* The real path that a file such as .git or commondir has after `prefix`, or NULL. */
const char *git_pointer(arena_t *arena, const char *file, const char *prefix);

/* The content of a small regular file; otherwise its `data` is NULL. It never waits for a pipe. */
bytes_t git_content(arena_t *arena, const char *path);

typedef struct {
    const char *key;   /* section.name or section.Subsection.name */
    const char *value; /* "true" for a key that stands alone */
} git_setting_t;
typedef LIST_OF(git_setting_t) git_settings_t;

/* Has git parse a config, without its includes. The latest answers are remembered. */
int git_settings(arena_t *arena, bytes_t config, git_settings_t *settings);

/* Runs the system's git on none of the user's configs, and gives its output; NULL `data` if it
 * fails. `arguments` ends in NULL, and `variable` may be NULL. */
bytes_t git_output(arena_t *arena, const char *const *arguments, const char *variable,
                   bytes_t input);
