#include "proto/os/environment.h"

#include <string.h>
#include <unistd.h>

str_list_t environment_own(void)
{
    str_list_t env = {.items = (str_t *)environ};
    while (environ && environ[env.count]) /* `environ` is NULL after clearenv */
        env.count++;
    return env;
}

const char *environment_value(const str_list_t *env, const char *name)
{
    size_t size = strlen(name);
    LIST_EACH (variable, env)
        if (strncmp(*variable, name, size) == 0 && (*variable)[size] == '=')
            return *variable + size + 1;
    return NULL;
}

const char *environment_unless_empty(const str_list_t *env, const char *name)
{
    const char *value = environment_value(env, name);
    return value && *value ? value : NULL;
}
