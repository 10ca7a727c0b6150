#include "proto/os/spawn.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/write_limit.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ERRORS_SIZE_MAX = 4 * KIB, POLL_EVERY_MS = 100 };

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin"

/* Each folder on the way counts, since whoever can write there can make the rest lead anywhere. */
static bool is_trusted(arena_t *arena, const char *path, const str_list_t *untrusted)
{
    if (*path != '/')
        return false;
    for (const char *at = path; untrusted->count && at[strspn(at, "/")];
         at = file_parent(arena, at)) {
        char real[PATH_MAX];
        if (!realpath(at, real))
            continue;
        LIST_EACH (folder, untrusted)
            if (file_below(*folder, real))
                return false;
    }
    return true;
}

static const char *find_on(arena_t *arena, const char *folders, const char *name,
                           const str_list_t *untrusted)
{
    char *rest = arena_strdup(arena, folders);
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const char *path = arena_printf(arena, "%s/%s", folder, name);
        struct stat status;
        if (*folder == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            access(path, X_OK) == 0 && is_trusted(arena, path, untrusted))
            return path;
    }
    return NULL;
}

const char *spawn_find_outside(arena_t *arena, const str_list_t *env, const char *name,
                               const str_list_t *untrusted)
{
    if (strchr(name, '/'))
        return name;
    const char *folders = NULL;
    LIST_EACH (variable, env)
        if (text_starts(*variable, "PATH="))
            folders = *variable + strlen("PATH=");
    const char *own = getenv("PATH");
    const char *path = find_on(arena, folders, name, untrusted);
    path = path ? path : find_on(arena, own ? own : SYSTEM_PATH, name, untrusted);
    if (path)
        return path;
    /* A bare name would be looked up again as it is started, and then be found anywhere. */
    return untrusted->count ? ARENA_CONCAT(arena, "/usr/bin/", name) : name;
}

const char *spawn_find(arena_t *arena, const str_list_t *env, const char *name)
{
    return spawn_find_outside(arena, env, name, &(str_list_t){0});
}

static const char *path_outside(arena_t *arena, const char *folders, const str_list_t *untrusted)
{
    str_list_t kept = {0};
    char *rest = arena_strdup(arena, folders);
    for (const char *folder; (folder = strsep(&rest, ":"));)
        if (is_trusted(arena, folder, untrusted))
            *LIST_PUSH(arena, &kept) = folder;
    /* An empty PATH would stand for the working folder. */
    return kept.count ? str_list_join(&kept, ":", arena) : SYSTEM_PATH;
}

str_list_t spawn_env_outside(arena_t *arena, const str_list_t *env, const str_list_t *untrusted)
{
    str_list_t safe = {0};
    LIST_EACH (variable, env)
        *LIST_PUSH(arena, &safe) =
            text_starts(*variable, "PATH=")
                ? ARENA_CONCAT(arena,
                               "PATH=", path_outside(arena, *variable + strlen("PATH="), untrusted))
                : *variable;
    return safe;
}

static void arrange_fds(posix_spawn_file_actions_t *actions, const int *fds)
{
    /* Copy to spare descriptors first, since one dup2's target may be another's source. */
    int spare = SPAWN_FD_COUNT;
    for (int i = 0; i < SPAWN_FD_COUNT; i++)
        spare = fds[i] >= spare ? fds[i] + 1 : spare;
    for (int i = 0; i < SPAWN_FD_COUNT; i++)
        if (fds[i])
            posix_spawn_file_actions_adddup2(actions, fds[i], spare + i);
    for (int i = 0; i < SPAWN_FD_COUNT; i++) {
        if (fds[i])
            posix_spawn_file_actions_adddup2(actions, spare + i, i);
        else if (i <= STDERR_FILENO)
            posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(actions, SPAWN_FD_COUNT - !fds[SPAWN_FD_COUNT - 1]);
}

pid_t spawn_start(const spawn_t *spawn, err_t *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    arrange_fds(&actions, spawn->fds);
    if (spawn->cwd)
        posix_spawn_file_actions_addchdir_np(&actions, spawn->cwd);

    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, spawn->blocked ? spawn->blocked : &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

    pid_t pid = -1;
    arena_t *arena = arena_new();
    const char *program = spawn_find(arena, &(str_list_t){0}, spawn->argv[0]);
    int error = !strchr(program, '/')
                    ? ENOENT
                    : posix_spawn(&pid, program, &actions, &attributes, (char **)spawn->argv,
                                  spawn->env ? (char **)spawn->env : environ);
    arena_destroy(&arena);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    return error ? err_errno(err, "cannot run %s", spawn->argv[0]) : pid;
}

typedef struct {
    const spawn_t *spawn;
    err_t *err;
    pid_t pid;
} start_t;

static void start(void *context)
{
    start_t *self = context;
    self->pid = spawn_start(self->spawn, self->err);
}

static pid_t start_within(const spawn_t *spawn, const str_list_t *writable, err_t *err)
{
    if (!writable->count)
        return spawn_start(spawn, err);
    start_t self = {spawn, err, -1};
    write_limit_run(writable, start, &self, err);
    return self.pid;
}

/* Reads the program's output to its end, and then waits for its exit, since a program may close its
 * output and run on. Sets `cut` and returns early if it must be killed. -1 when the time is up. */
static int collect(int fd, int pidfd, const capture_t *capture, buf_t *output, bool *cut)
{
    struct pollfd awaited = {.fd = fd, .events = POLLIN};
    for (int64_t deadline = clock_steady_ms() + capture->timeout_ms; !*cut;) {
        if (clock_steady_ms() >= deadline)
            return -1;
        if (poll(&awaited, 1, POLL_EVERY_MS) > 0) {
            if (awaited.fd == pidfd)
                break;
            char block[32 * KIB];
            ssize_t size = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));
            if (size <= 0) {
                awaited.fd = pidfd;
                continue;
            }
            buf_add(output, block, (size_t)size);
        }
        *cut = (capture->go_on && !capture->go_on(capture->context, output)) ||
               output->size > capture->output_max;
    }
    return 0;
}

/* Collects the output of a program that has started, and reaps it, whatever happens. */
static int finish(arena_t *arena, pid_t pid, int fd, const capture_t *capture, captured_t *result,
                  err_t *err)
{
    buf_t output = {0};
    int outcome = 0;
    int pidfd = pidfd_open(pid, 0);
    if (pidfd < 0)
        outcome = err_errno(err, "cannot wait for %s", capture->argv[0]);
    else if (collect(fd, pidfd, capture, &output, &result->cut) != 0)
        outcome = err_set(err, "%s did not finish in %g s", capture->argv[0],
                          (double)capture->timeout_ms / SECOND_MS);
    file_close(&pidfd);
    if (outcome != 0 || result->cut)
        kill(-pid, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    result->exit = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    result->output = buf_finish_bytes(&output, arena);
    return outcome;
}

/* Reads the start and the end of stderr, where programs put the cause of a failure. */
static const char *read_errors(arena_t *arena, int fd)
{
    char said[ERRORS_SIZE_MAX];
    const size_t half = sizeof said / 2;
    ssize_t size = pread(fd, said, sizeof said, 0);
    off_t total = lseek(fd, 0, SEEK_END);
    if (total <= ERRORS_SIZE_MAX || pread(fd, said + half, half, total - (off_t)half) < 0)
        return text_repaired(arena, said, size > 0 ? (size_t)size : 0);
    return arena_printf(arena, "%s\n…\n%s", text_repaired(arena, said, half),
                        text_repaired(arena, said + half, half));
}

/* posix_spawn sets no umask, and a process has one for all of its threads, so a shell sets it. */
static const char *const *with_umask(arena_t *arena, const char *const *argv, mode_t mask)
{
    str_list_t words = {0};
    *LIST_PUSH(arena, &words) = "/bin/sh";
    *LIST_PUSH(arena, &words) = "-c";
    *LIST_PUSH(arena, &words) = arena_printf(arena, "umask %o && exec \"$0\" \"$@\"", mask);
    for (; *argv; argv++)
        *LIST_PUSH(arena, &words) = *argv;
    return str_list_vector(&words, arena);
}

int spawn_capture(arena_t *arena, const capture_t *capture, captured_t *result, err_t *err)
{
    *result = (captured_t){.output = {"", 0}, .errors = ""};
    int outcome = -1;
    /* Input and errors are files in memory, so that only one pipe needs tending. */
    int input = file_in_memory(capture->input);
    int errors = file_in_memory((bytes_t){0});
    int output[2] = {-1, -1};
    if (input < 0 || errors < 0 || pipe2(output, O_CLOEXEC) != 0) {
        err_errno(err, "cannot run %s", capture->argv[0]);
        goto out;
    }
    spawn_t spawn = {capture->umask ? with_umask(arena, capture->argv, *capture->umask)
                                    : capture->argv,
                     capture->env,
                     capture->cwd,
                     {input, output[1], errors, capture->inherited},
                     NULL};
    pid_t pid = start_within(&spawn, &capture->writable, err);
    file_close(&output[1]);
    if (pid < 0)
        goto out;

    outcome = finish(arena, pid, output[0], capture, result, err);
    result->errors = read_errors(arena, errors);
out:
    file_close(&input);
    file_close(&errors);
    file_close(&output[0]);
    file_close(&output[1]);
    return outcome;
}
