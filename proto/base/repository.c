#include "proto/base/repository.h"

#include "proto/base/clock.h"
#include "proto/base/file.h"
#include "proto/base/spawn.h"
#include "proto/base/text.h"

#include <limits.h>
#include <unistd.h>

enum { GIT_PATIENCE_MS = 10 * SECOND_MS };

/* These would make git answer for another repository. A hook, for one, is run with them set. */
static bool names_a_repository(const char *variable)
{
    return text_starts(variable, "GIT_DIR=") || text_starts(variable, "GIT_WORK_TREE=") ||
           text_starts(variable, "GIT_COMMON_DIR=") ||
           text_starts(variable, "GIT_OBJECT_DIRECTORY=");
}

/* The line in which git names the top of the checkout, or "". */
static const char *ask_git(arena_t *arena, const str_list_t *env, const char *folder)
{
    str_list_t kept = {0};
    for (const char **variable = env ? str_list_vector(env, arena) : (const char **)environ;
         variable && *variable; variable++)
        if (!names_a_repository(*variable))
            *LIST_PUSH(arena, &kept) = *variable;
    const capture_t capture = {
        .argv =
            (const char *[]){spawn_find(arena, &kept, "git"), "rev-parse", "--show-toplevel", NULL},
        .env = str_list_vector(&kept, arena),
        .cwd = folder,
        .timeout_ms = GIT_PATIENCE_MS,
        .output_max = PATH_MAX,
    };
    captured_t said;
    bool knows = spawn_capture(arena, &capture, &said, &(err_t){0}) == 0 && said.exit == 0;
    return knows ? said.output.data : "";
}

const char *repository_find(arena_t *arena, const str_list_t *env, const char *folder)
{
    const char *top = NULL;
    for (const char *at = folder; strlen(at) > 1; at = file_parent(arena, at)) {
        if (!file_exists(ARENA_CONCAT(arena, at, "/.git")))
            continue;
        if (!top)
            top = ask_git(arena, env, folder);
        /* With core.worktree, the top that git names may be anywhere. */
        if (text_equal(top, ARENA_CONCAT(arena, at, "\n")))
            return at;
    }
    return NULL;
}

const char *repository_root(arena_t *arena, const char *folder)
{
    const char *top = repository_find(arena, NULL, folder);
    return top ? top : folder;
}
