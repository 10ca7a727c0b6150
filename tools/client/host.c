#include "tools/client/host.h"

#include "proto/base/clock.h"
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/wire/limits.h"
#include "proto/wire/types.h"
#include "store/home/lock.h"
#include "store/home/logins.h"
#include "store/process/claim.h"
#include "store/process/process.h"
#include "tools/client/host/origin.h"
#include "tools/client/host/worktrees.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_LOCK_TIMEOUT_MS = 30000,
    START_TIMEOUT_MS = 15000,
    /* A `restart` or a kill may end a supervisor as soon as it has begun. */
    START_COUNT_MAX = 3,
    /* How long a process has to leave by itself: at `down`, and at `restart` unless it is an
     * executor, which may wait for a model. */
    DOWN_GRACE_MS = 500,
    RESTART_GRACE_MS = 10000,
    /* A git that is killed may leave the user's checkout half written, so it gets longer. */
    GIT_GRACE_MS = 20000,
    EXPLAIN_AFTER_MS = 500,
    KILL_TIMEOUT_MS = 5000,
    TOKENS_POLL_MS = 20,
    SUCCESSOR_RETRY_US = 2000,
};

/* A pidfd of the process with this name, so that a reused pid cannot be mistaken for it; or -1. */
static int pidfd_of(arena_t *arena, const home_t *home, const char *name)
{
    pid_t pid = home_pid(arena, home, name);
    return pid ? pidfd_open(pid, 0) : -1;
}

static bool ends_within(int pidfd, int timeout_ms)
{
    struct pollfd end = {.fd = pidfd, .events = POLLIN};
    return pidfd < 0 || TEMP_FAILURE_RETRY(poll(&end, 1, timeout_ms)) > 0;
}

static int left_ms(int64_t deadline_ms)
{
    int64_t now_ms = clock_steady_ms();
    return now_ms < deadline_ms ? (int)(deadline_ms - now_ms) : 0;
}

static void terminate(int pidfd)
{
    pidfd_send_signal(pidfd, SIGTERM, NULL, 0);
    pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
}

/* Waits for the process, kills it after the grace (never, for -1), and closes the pidfd. */
static int await_exit(int pidfd, const char *name, int grace_ms, err_t *err)
{
    if (!ends_within(pidfd, grace_ms))
        pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
    bool ended = ends_within(pidfd, KILL_TIMEOUT_MS);
    file_close(&pidfd);
    return ended ? 0 : err_set(err, "%s does not end even when killed; is its disk stuck?", name);
}

bool host_is_running(arena_t *arena, const home_t *home)
{
    return home_pid(arena, home, NAME_SUPERVISOR) || home_pid(arena, home, NAME_BROKER);
}

static pid_t start_supervisor(arena_t *arena, const home_t *home, bool afresh, err_t *err)
{
    for (int count = 0; count < START_COUNT_MAX; count++) {
        pid_t starter = process_spawn(arena, home, NAME_SUPERVISOR, NAME_SUPERVISOR,
                                      afresh ? OPTION_HOST_START : NULL, err);
        if (starter < 0)
            return err_wrap(err, "cannot start the host; is troupe installed whole?");
        if (await_exit(pidfd_open(starter, 0), NAME_SUPERVISOR, START_TIMEOUT_MS, err) != 0)
            return -1;
        waitpid(starter, NULL, 0);
        pid_t pid = home_pid(arena, home, NAME_SUPERVISOR);
        if (pid)
            return pid;
    }
    const char *words = process_last_log_line(arena, home, NAME_SUPERVISOR);
    return err_set(err, "cannot start the host: %s",
                   *words ? words : "its supervisor ended with no word; is the disk full?");
}

/* The supervisor first, so that the new one starts the others. Then the executors, while they can
 * still finish their steps with the registry and the broker that they know. */
static int restart_rank(const char *name)
{
    if (text_equal(name, NAME_SUPERVISOR))
        return 0;
    if (text_starts(name, NAME_EXECUTOR))
        return 1;
    return text_equal(name, NAME_BROKER) ? 3 : 2;
}

str_list_t host_names(arena_t *arena, const home_t *home)
{
    str_list_t all = file_list(arena, home_store(arena, home, NULL));
    str_list_t names = {0};
    for (int rank = 0; rank <= restart_rank(NAME_BROKER); rank++)
        LIST_EACH (name, &all)
            if (restart_rank(*name) == rank && home_pid(arena, home, *name))
                *LIST_PUSH(arena, &names) = *name;
    return names;
}

/* Waits while `mcp` is getting a login's new tokens, since killing it then would lose the login. */
static void await_tokens(arena_t *arena, const home_t *home, int pidfd, host_tell_fn *tell)
{
    const char *lock = logins_lock(arena, home);
    int64_t deadline_ms = clock_steady_ms() + (int64_t)LOGIN_TIMEOUT_S * SECOND_MS;
    if (tell && lock_holder(lock))
        tell(arena_printf(arena, "Waiting up to %d s for the new tokens of an MCP server's login",
                          LOGIN_TIMEOUT_S));
    while (lock_holder(lock) && left_ms(deadline_ms) && !ends_within(pidfd, TOKENS_POLL_MS))
        continue;
}

/* await_exit for an actor. `mcp` may outlast its grace while it waits for tokens. */
static int await_actor(arena_t *arena, const home_t *home, int pidfd, const char *name,
                       int grace_ms, host_tell_fn *tell, err_t *err)
{
    if (!ends_within(pidfd, grace_ms) && text_equal(name, NAME_MCP))
        await_tokens(arena, home, pidfd, tell);
    return await_exit(pidfd, name, 0, err);
}

static int end_actors(arena_t *arena, const home_t *home, host_tell_fn *tell, err_t *err)
{
    int supervisor = pidfd_of(arena, home, NAME_SUPERVISOR);
    terminate(supervisor);
    int result = await_exit(supervisor, NAME_SUPERVISOR, DOWN_GRACE_MS, err);

    str_list_t names = host_names(arena, home);
    int *pidfds = arena_alloc(arena, names.count * sizeof *pidfds);
    for (size_t i = 0; i < names.count; i++) {
        pidfds[i] = pidfd_of(arena, home, names.items[i]);
        /* An executor would wait for its models, and has nothing that is not safe to cut. */
        if (text_starts(names.items[i], NAME_EXECUTOR))
            pidfd_send_signal(pidfds[i], SIGKILL, NULL, 0);
        terminate(pidfds[i]);
    }
    int64_t deadline_ms = clock_steady_ms() + DOWN_GRACE_MS;
    for (size_t i = 0; i < names.count; i++)
        if (await_actor(arena, home, pidfds[i], names.items[i], left_ms(deadline_ms), tell, err) !=
            0)
            result = -1;
    return result;
}

/* The host's gits hold a lock in the folder of restore points, on descriptor 3. A program that only
 * reads the home does not. */
static bool is_our_git(arena_t *arena, const char *points, const char *pid)
{
    char folder[PATH_MAX] = {0};
    bytes_t facts;
    return readlink(ARENA_CONCAT(arena, "/proc/", pid, "/fd/3"), folder, sizeof folder - 1) > 0 &&
           text_equal(file_parent(arena, folder), points) &&
           file_read(arena, ARENA_CONCAT(arena, "/proc/", pid, "/fdinfo/3"), 4 * KIB, &facts,
                     &(err_t){0}) == 0 &&
           strstr(facts.data, " FLOCK ");
}

/* A pidfd of a git that has outlived `workspace`, or of a child of one; or -1. */
static int find_git(arena_t *arena, const home_t *home)
{
    const char *points = file_real_folder(arena, home_points(arena, home), &(err_t){0});
    str_list_t names = points ? file_list(arena, "/proc") : (str_list_t){0};
    LIST_EACH (name, &names) {
        int64_t pid = 0;
        bool found = number_parse(*name, 1, INT_MAX, &pid) && is_our_git(arena, points, *name);
        int pidfd = found ? pidfd_open((pid_t)pid, 0) : -1;
        if (pidfd >= 0)
            return pidfd;
    }
    return -1;
}

static int end_gits(arena_t *arena, const home_t *home, host_tell_fn *tell, err_t *err)
{
    int64_t deadline_ms = clock_steady_ms() + GIT_GRACE_MS;
    for (int pidfd; (pidfd = find_git(arena, home)) >= 0;) {
        if (tell && !ends_within(pidfd, EXPLAIN_AFTER_MS)) {
            tell(arena_printf(
                arena, "Waiting up to %d s for git, which must not leave a checkout half written",
                (int)(GIT_GRACE_MS / SECOND_MS)));
            tell = NULL;
        }
        if (!ends_within(pidfd, left_ms(deadline_ms)))
            terminate(pidfd);
        if (await_exit(pidfd, "git", DOWN_GRACE_MS, err) != 0)
            return -1;
    }
    return 0;
}

static int end_all(arena_t *arena, const home_t *home, host_tell_fn *tell, err_t *err)
{
    int result = end_actors(arena, home, tell, err);
    size_t count = tell ? keepers_count(arena, home) : 0;
    if (count)
        tell(arena_printf(arena,
                          "Waiting for %zu running %s to end; what is left after %d s is killed",
                          count, count == 1 ? "command or server" : "commands and servers",
                          (int)(KILL_GRACE_MS / SECOND_MS)));
    if (keepers_end_all(arena, home, err) != 0)
        result = -1;
    if (end_gits(arena, home, tell, err) != 0)
        result = -1;
    return result;
}

static int lock_start(arena_t *arena, const home_t *home, err_t *err)
{
    return lock_take(home_start_lock(arena, home), START_LOCK_TIMEOUT_MS, err);
}

/* Takes the start lock. Fails if the home is a copy. */
static int lock_own_home(arena_t *arena, const home_t *home, err_t *err)
{
    return origin_refuse_copy(arena, home, err) == 0 && home_make(arena, home, err) == 0
               ? lock_start(arena, home, err)
               : -1;
}

/* Notes where the home is. What is left running of a host from before a move knows only the old
 * path, and so is ended. */
static int record_place(arena_t *arena, const home_t *home, err_t *err)
{
    place_note_t note = place_read(arena, home);
    if (origin_is_here(home, &note))
        return 0;
    note.folder = file_real_folder(arena, home->folder, err);
    if (!note.folder || place_check(arena, home, err) != 0)
        return -1;
    if (note.id)
        return end_all(arena, home, NULL, err) == 0 ? place_write(arena, home, &note, err) : -1;
    note.id = place_new_id(arena);
    place_write(arena, home, &note, &(err_t){0}); /* a full disk must not keep the host down */
    return 0;
}

pid_t host_start(arena_t *arena, const home_t *home, bool after_down, err_t *err)
{
    const char *mark = home_down_mark(arena, home);
    bool has_run = file_exists(home_lock(arena, home, NAME_SUPERVISOR));
    /* A follower must not bring back a home that is gone, or is being deleted. */
    if (!after_down && !has_run)
        return err_set(err, HOME_GONE, home->folder);
    place_note_t note = place_read(arena, home);
    pid_t pid = home_pid(arena, home, NAME_SUPERVISOR);
    if (file_exists(mark) ? !after_down : pid > 0 && origin_is_here(home, &note))
        return file_exists(mark) ? 0 : pid;

    int lock = after_down ? lock_own_home(arena, home, err) : lock_start(arena, home, err);
    if (lock < 0)
        return -1;
    if (after_down && record_place(arena, home, err) != 0) {
        close(lock);
        return -1;
    }
    bool was_down = after_down && unlink(mark) == 0;
    pid = home_pid(arena, home, NAME_SUPERVISOR);
    if (!pid && !file_exists(mark)) {
        worktrees_repair(arena, home);
        pid = start_supervisor(arena, home, was_down || !has_run, err);
    }
    close(lock);
    return pid;
}

int host_down(arena_t *arena, const home_t *home, host_tell_fn *tell, err_t *err)
{
    if (!file_exists(home_store(arena, home, NULL)))
        return 0;
    if (tell && lock_holder(home_start_lock(arena, home)))
        tell("Waiting for another troupe, which is starting the host or bringing it down");
    int lock = lock_own_home(arena, home, err);
    if (lock < 0)
        return -1;
    const char *mark = home_down_mark(arena, home);
    int result = 0;
    if (file_append(mark, (bytes_t){0}) != 0)
        result = err_errno(
            err,
            "the host has stopped, but a client that follows it may start it again: cannot make %s",
            mark);
    if (end_all(arena, home, tell, err) != 0)
        result = -1;
    close(lock);
    return result;
}

int host_adopt(arena_t *arena, const home_t *home, const char *original, err_t *err)
{
    if (home_same_file(home_lock(arena, home, NAME_REGISTRY),
                       home_lock(arena, &(home_t){.folder = original}, NAME_REGISTRY)))
        return err_set(err,
                       "the files of %s are hard links to those of %s; copy it with `cp -a`, and "
                       "adopt that",
                       home->folder, original);
    int lock = home_make(arena, home, err) == 0 ? lock_start(arena, home, err) : -1;
    if (lock < 0)
        return -1;
    int result = end_actors(arena, home, NULL, err);
    if (result == 0) {
        logins_remove_all(arena, home);
        result = origin_adopt(arena, home, err);
    }
    close(lock);
    return result;
}

int host_restart(arena_t *arena, const home_t *home, const char *name, host_slow_fn *on_slow,
                 void *context, err_t *err)
{
    pid_t old = home_pid(arena, home, name);
    int pidfd = pidfd_of(arena, home, name);
    terminate(pidfd);
    if (!ends_within(pidfd, EXPLAIN_AFTER_MS))
        on_slow(context, name);
    int grace_ms = text_starts(name, NAME_EXECUTOR) ? -1 : RESTART_GRACE_MS;
    if (await_actor(arena, home, pidfd, name, grace_ms, NULL, err) != 0)
        return -1;

    for (int64_t deadline_ms = clock_steady_ms() + START_TIMEOUT_MS;
         clock_steady_ms() < deadline_ms; usleep(SUCCESSOR_RETRY_US)) {
        pid_t supervisor = host_start(arena, home, false, err);
        if (supervisor <= 0)
            return supervisor ? -1 : err_set(err, HOST_BROUGHT_DOWN);
        pid_t successor = home_pid(arena, home, name);
        if (successor && successor != old)
            return 0;
    }
    return err_set(err, "%s has not come back: %s", name, process_last_log_line(arena, home, name));
}
