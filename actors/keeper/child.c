#include "actors/keeper/child.h"

#include "actors/keeper/env.h"
#include "store/config/settings.h"
#include "store/process/process.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { USUAL_FILE_COUNT = 1024 };

/* Gives the errno, or 0. The program is looked for on the command's PATH, then the default one. */
static int spawn(pid_t *pid, const int stdio[STDIO_COUNT])
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < STDIO_COUNT; fd++)
        posix_spawn_file_actions_adddup2(&actions, stdio[fd], fd);

    /* sigfillset would leave out libc's own two signals, which would stay ignored. */
    sigset_t all;
    sigset_t none;
    memset(&all, 0xff, sizeof all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    /* A group of its own, so that its `kill 0` spares the keeper. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETPGROUP);

    char **argv = env_values(KEEPER_ENV_ARGUMENT);
    char **env = env_values(KEEPER_ENV_VARIABLE);
    char *fallback[] = {"PATH=" DEFAULT_PATH, NULL};
    char **searches[] = {env, fallback};
    char **own = environ;
    int error = ENOENT;
    for (size_t i = 0; *argv && i < ARRAY_COUNT(searches); i++) {
        environ = searches[i];
        error = posix_spawnp(pid, *argv, &actions, &attributes, argv, env);
        if (!error)
            break;
    }
    environ = own;
    free(argv);
    free(env);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* The program gets its client's umask and limit on open files, as far as the host's hard limit
 * allows. The keeper has them only for that moment. */
int child_start(pid_t *pid, const int stdio[STDIO_COUNT])
{
    const char *mask = env_value(KEEPER_ENV_UMASK);
    const char *nofile = env_value(KEEPER_ENV_NOFILE);
    rlim_t wanted = *nofile ? strtoull(nofile, NULL, 10) : USUAL_FILE_COUNT;
    struct rlimit own_files;
    getrlimit(RLIMIT_NOFILE, &own_files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){MIN(wanted, own_files.rlim_max), own_files.rlim_max});
    mode_t own_mask = umask(*mask ? (mode_t)strtoul(mask, NULL, 8) : USUAL_UMASK);
    int error = spawn(pid, stdio);
    umask(own_mask);
    setrlimit(RLIMIT_NOFILE, &own_files);
    return error;
}

ending_t child_ending(int status, int32_t *code)
{
    *code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    return WIFEXITED(status) ? ENDING_EXITED : ENDING_SIGNALLED;
}

bool child_is_unwanted(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM);
}
