#include "store/project/session_policy.h"

#include "proto/base/text.h"
#include "proto/os/environment.h"
#include "proto/os/file.h"
#include "proto/session/session.h"

#include <pwd.h>
#include <unistd.h>

/* What ~ stands for, as bash has it: HOME, or else the user's entry in the system's list. */
static const char *user_home(arena_t *arena, const str_list_t *env)
{
    const char *home = environment_value(env, "HOME");
    if (home)
        return home;
    const struct passwd *user = getpwuid(getuid());
    return user ? arena_strdup(arena, user->pw_dir) : NULL;
}

policy_t session_policy(arena_t *arena, const home_t *home, const session_t *session,
                        const str_list_t *env)
{
    const char *top = arena_strdup(arena, session_top(session));
    /* A session may also have been started by hand in the worktree of another. */
    const char *below = file_below(home_worktree(arena, home, NULL), top);
    return (policy_t){
        .workspace = arena_strdup(arena, session->cwd),
        .top = top,
        .root = arena_strdup(arena, session->root),
        .worktree = below && !text_equal(below, ".") ? top : NULL,
        .folders = *(str_list_t *)record_copy(arena, &kind_str_list, &session->folders),
        .own = home_own_paths(arena, home, env),
        .output = home_output(arena, home, session->id),
        .home = user_home(arena, env),
        .env = *env,
        .tmp = home_tmp(arena, home, session_sandbox_owner(session)),
    };
}
