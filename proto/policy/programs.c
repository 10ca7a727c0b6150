#include "proto/policy/programs.h"

#include "proto/os/spawn.h"
#include "proto/policy/resolve.h"

str_list_t programs_untrusted(arena_t *arena, const policy_t *policy)
{
    str_list_t folders = {0};
    if (!policy->sandboxed)
        return folders;
    str_list_add(&folders, policy->workspace, arena);
    str_list_add(&folders, policy->top, arena);
    str_list_add(&folders, policy->root, arena);
    str_list_t writable = policy_also_writable(arena, policy);
    LIST_EACH (path, &writable) {
        const char *real = resolve_real(arena, policy->workspace,
                                        resolve_tilde(arena, policy->home, *path), &(err_t){0});
        if (real)
            str_list_add(&folders, real, arena);
    }
    return folders;
}

const char *programs_find(arena_t *arena, const policy_t *policy, const char *name)
{
    str_list_t untrusted = programs_untrusted(arena, policy);
    return spawn_find_outside(arena, &policy->env, name, &untrusted);
}

const char **programs_env(arena_t *arena, const policy_t *policy)
{
    str_list_t untrusted = programs_untrusted(arena, policy);
    str_list_t env = spawn_env_outside(arena, &policy->env, &untrusted);
    return env.count ? str_list_vector(&env, arena) : NULL;
}
