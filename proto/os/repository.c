#include "proto/os/repository.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { GIT_TIMEOUT_MS = 10 * SECOND_MS };

/* Whether a variable would point git at another repository, as those set for a git hook do. */
static bool names_a_repository(const char *variable)
{
    return text_starts(variable, "GIT_DIR=") || text_starts(variable, "GIT_WORK_TREE=") ||
           text_starts(variable, "GIT_COMMON_DIR=") ||
           text_starts(variable, "GIT_OBJECT_DIRECTORY=");
}

/* Whether git's error says that there is no checkout here, and not that git itself has failed. */
static bool is_refusal(const char *errors)
{
    static const char *const refusals[] = {"not a git repository", "invalid gitfile format",
                                           "dubious ownership", "must be run in a work tree"};
    for (size_t i = 0; i < ARRAY_COUNT(refusals); i++)
        if (strstr(errors, refusals[i]))
            return true;
    return false;
}

/* The line in which git names the top of the checkout; "" if it says that there is none; NULL if
 * it is missing or fails. */
static const char *ask_git(arena_t *arena, const str_list_t *env, const char *folder,
                           const char *checkout)
{
    /* A command in the sandbox may have put a git there. */
    const str_list_t untrusted = LIST_ONE(&checkout);
    str_list_t kept = {0};
    for (const char **variable = env ? str_list_vector(env, arena) : (const char **)environ;
         variable && *variable; variable++)
        if (!names_a_repository(*variable) && !text_starts(*variable, "LC_ALL="))
            *LIST_PUSH(arena, &kept) = *variable;
    *LIST_PUSH(arena, &kept) = "LC_ALL=C";
    kept = spawn_env_outside(arena, &kept, &untrusted);
    const char *git = spawn_find_outside(arena, &kept, "git", &untrusted);
    const capture_t capture = {
        .argv = (const char *[]){git, "rev-parse", "--show-toplevel", NULL},
        .env = str_list_vector(&kept, arena),
        .cwd = folder,
        .timeout_ms = GIT_TIMEOUT_MS,
        .output_max = PATH_MAX,
    };
    captured_t said;
    if (spawn_capture(arena, &capture, &said, &(err_t){0}) != 0)
        return NULL;
    return said.exit == 0 ? said.output.data : is_refusal(said.errors) ? "" : NULL;
}

/* Whether the folder's .git has a HEAD, or is the file of a linked worktree or a submodule. */
static bool looks_like_a_checkout(arena_t *arena, const char *folder)
{
    const char *git = ARENA_CONCAT(arena, folder, "/.git");
    struct stat status;
    return file_exists(ARENA_CONCAT(arena, git, "/HEAD")) ||
           (stat(git, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0);
}

const char *repository_find(arena_t *arena, const str_list_t *env, const char *folder)
{
    const char *top = NULL;
    bool has_asked = false;
    for (const char *at = folder; strlen(at) > 1; at = file_parent(arena, at)) {
        if (!file_exists(ARENA_CONCAT(arena, at, "/.git")))
            continue;
        if (!has_asked)
            top = ask_git(arena, env, folder, at);
        has_asked = true;
        /* With core.worktree, the top that git names may be anywhere. */
        if (top ? text_equal(top, ARENA_CONCAT(arena, at, "\n")) : looks_like_a_checkout(arena, at))
            return at;
    }
    return NULL;
}

const char *repository_root(arena_t *arena, const char *folder)
{
    const char *top = repository_find(arena, NULL, folder);
    return top ? top : folder;
}

str_list_t repository_folders_above(arena_t *arena, const char *folder)
{
    const char *top = repository_root(arena, folder);
    const char *home = getenv("HOME");
    home = home ? file_real_folder(arena, home, &(err_t){0}) : NULL;
    str_list_t folders = {0};
    while (strlen(folder) > strlen(top)) {
        folder = file_parent(arena, folder);
        if (home && file_below(folder, home))
            break;
        *LIST_PUSH(arena, &folders) = folder;
    }
    return folders;
}
