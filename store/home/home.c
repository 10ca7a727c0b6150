#include "store/home/home.h"

#include "proto/base/hash.h"
#include "proto/os/environment.h"
#include "proto/os/file.h"
#include "store/home/lock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* TROUPE_HOME, or else by the XDG rule, which ignores a relative path in its variable. */
static const char *chosen_folder(arena_t *arena, const str_list_t *env, const char *name,
                                 const char *fallback)
{
    const char *own = environment_unless_empty(env, "TROUPE_HOME");
    const char *xdg = environment_unless_empty(env, name);
    if (own)
        return own;
    if (xdg && *xdg == '/')
        return arena_printf(arena, "%s/troupe", xdg);
    const char *user = environment_unless_empty(env, "HOME");
    return user ? arena_printf(arena, "%s/%s/troupe", user, fallback) : NULL;
}

static const char *state_folder(arena_t *arena, const str_list_t *env)
{
    return chosen_folder(arena, env, "XDG_STATE_HOME", ".local/state");
}

static const char *config_file(arena_t *arena, const str_list_t *env)
{
    const char *folder = chosen_folder(arena, env, "XDG_CONFIG_HOME", ".config");
    return folder ? arena_printf(arena, "%s/config.json", folder) : NULL;
}

static const char *absolute(arena_t *arena, const char *path, err_t *err)
{
    if (*path == '/')
        return path;
    const char *here = file_real_folder(arena, ".", err);
    return here ? arena_printf(arena, "%s/%s", here, path) : NULL;
}

int home_find(arena_t *arena, home_t *home, err_t *err)
{
    str_list_t env = environment_own();
    const char *folder = state_folder(arena, &env);
    const char *config = config_file(arena, &env);
    if (!folder || !config)
        return err_set(err, "HOME is not set; set it, or set TROUPE_HOME to a folder for troupe");
    return home_from_arguments(arena, home, folder, config, err);
}

const char *home_of_environment(arena_t *arena, const str_list_t *variables)
{
    const char *folder = state_folder(arena, variables);
    const char *here = environment_unless_empty(variables, "PWD");
    if (!folder || *folder == '/')
        return folder;
    return here ? arena_printf(arena, "%s/%s", here, folder) : NULL;
}

bool home_same_file(const char *one, const char *other)
{
    struct stat first, second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

int home_from_arguments(arena_t *arena, home_t *home, const char *folder, const char *config,
                        err_t *err)
{
    /* readlink, since realpath fails once an upgrade has replaced the program. */
    char program[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return err_errno(err, "cannot find this program's own path in /proc");
    const char *beside = file_parent(arena, program);
    bool in_libexec = strcmp(basename(beside), "troupe") == 0;
    *home = (home_t){
        .folder = absolute(arena, folder, err),
        .config = absolute(arena, config, err),
        .libexec = in_libexec
                       ? beside
                       : arena_printf(arena, "%s/libexec/troupe", file_parent(arena, beside)),
    };
    return home->folder && home->config ? 0 : -1;
}

static char *inside(arena_t *arena, const home_t *home, const char *folder, const char *name)
{
    return arena_printf(arena, "%s/%s%s%s", home->folder, folder, name ? "/" : "",
                        name ? name : "");
}

int home_make(arena_t *arena, const home_t *home, err_t *err)
{
    static const char *const folders[] = {"state", "run", "logs", "vault", "keepers", "output"};
    for (size_t i = 0; i < ARRAY_COUNT(folders); i++)
        if (file_make_folder(inside(arena, home, folders[i], NULL), 0700, err) != 0)
            return err_wrap(err, "cannot keep troupe's state (TROUPE_HOME chooses where)");
    /* Whoever can reach the socket can run commands as this user. */
    const char *run = home_run(arena, home);
    return chmod(run, 0700) == 0 ? 0 : err_errno(err, "cannot close %s to other users", run);
}

char *home_store(arena_t *arena, const home_t *home, const char *name)
{
    return inside(arena, home, "state", name);
}

char *home_lock(arena_t *arena, const home_t *home, const char *name)
{
    return arena_printf(arena, "%s/lock", home_store(arena, home, name));
}

pid_t home_pid(arena_t *arena, const home_t *home, const char *name)
{
    return lock_holder(home_lock(arena, home, name));
}

char *home_log(arena_t *arena, const home_t *home, const char *name)
{
    return inside(arena, home, "logs", arena_printf(arena, "%s.log", name));
}

char *home_program(arena_t *arena, const home_t *home, const char *role)
{
    return arena_printf(arena, "%s/%s", home->libexec, role);
}

char *home_vault(arena_t *arena, const home_t *home)
{
    return inside(arena, home, "vault", NULL);
}

/* The real path of as much of it as exists, and then the rest. */
static const char *resolved(arena_t *arena, const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        return arena_adopt(arena, real, free);
    const char *parent = resolved(arena, file_parent(arena, path));
    return arena_printf(arena, "%s/%s", parent[1] ? parent : "", basename(path));
}

static void add_config(arena_t *arena, str_list_t *own, const char *config)
{
    str_list_add(own, resolved(arena, file_parent(arena, config)), arena);
    str_list_add(own, resolved(arena, config), arena);
}

const char *home_client_config(arena_t *arena, const home_t *home, const str_list_t *env)
{
    const char *config = env ? config_file(arena, env) : NULL;
    return config && *config == '/' ? config : home->config;
}

str_list_t home_own_paths(arena_t *arena, const home_t *home, const str_list_t *client_env)
{
    str_list_t own = {0};
    str_list_add(&own, resolved(arena, home->folder), arena);
    add_config(arena, &own, home->config);
    const char *clients = home_client_config(arena, home, client_env);
    if (clients != home->config)
        add_config(arena, &own, clients);
    return own;
}

char *home_points(arena_t *arena, const home_t *home)
{
    return inside(arena, home, "points", NULL);
}

char *home_keepers(arena_t *arena, const home_t *home)
{
    return inside(arena, home, "keepers", NULL);
}

char *home_output(arena_t *arena, const home_t *home, const char *session)
{
    return inside(arena, home, "output", session);
}

static char *really_inside(arena_t *arena, const home_t *home, const char *folder, const char *name)
{
    const char *real = file_real_folder(arena, home->folder, &(err_t){0});
    return inside(arena, real ? &(home_t){.folder = real} : home, folder, name);
}

char *home_sandbox(arena_t *arena, const home_t *home, const char *session)
{
    return really_inside(arena, home, "sandbox", session);
}

char *home_tmp(arena_t *arena, const home_t *home, const char *session)
{
    return arena_printf(arena, "%s/tmp", home_sandbox(arena, home, session));
}

char *home_worktree(arena_t *arena, const home_t *home, const char *session)
{
    return really_inside(arena, home, "worktrees", session);
}

char *home_trial(arena_t *arena, const home_t *home, const char *session)
{
    return really_inside(arena, home, "trials", session);
}

const char *home_checkout_key(arena_t *arena, const home_t *home, const char *checkout)
{
    const char *name = basename(checkout);
    bool is_worktree = strcmp(checkout, home_worktree(arena, home, name)) == 0;
    return hash_text(arena, is_worktree ? name : checkout);
}

char *home_run(arena_t *arena, const home_t *home)
{
    return inside(arena, home, "run", NULL);
}

char *home_start_lock(arena_t *arena, const home_t *home)
{
    return inside(arena, home, "run", "start.lock");
}

char *home_down_mark(arena_t *arena, const home_t *home)
{
    return inside(arena, home, "run", "down");
}

static bool fits_a_socket(const char *path)
{
    return strlen(path) < sizeof((struct sockaddr_un){0}).sun_path;
}

static void close_adopted(void *fd)
{
    file_close(fd);
}

char *home_endpoint(arena_t *arena, const home_t *home, const char *socket)
{
    const char *path = inside(arena, home, "run", socket);
    if (fits_a_socket(path))
        return arena_printf(arena, "ipc://%s", path);
    int *fd = arena_adopt(arena, arena_alloc(arena, sizeof *fd), close_adopted);
    *fd = open(home_run(arena, home), O_PATH | O_CLOEXEC);
    return arena_printf(arena, "ipc:///proc/self/fd/%d/%s", *fd, socket);
}

char *home_public_endpoint(arena_t *arena, const home_t *home, int64_t broker_pid)
{
    const char *path = inside(arena, home, "run", SOCKET_BUS);
    /* Every program of the host works in the home folder. */
    return fits_a_socket(path)
               ? arena_printf(arena, "ipc://%s", path)
               : arena_printf(arena, "ipc:///proc/%" PRId64 "/cwd/run/" SOCKET_BUS, broker_pid);
}
