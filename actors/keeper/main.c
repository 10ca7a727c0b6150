/* The keeper: holds one command and all its descendants, so that they outlive every actor. It saves
 * their output, enforces the time limit, and records the outcome in its claim. SIGTERM ends the
 * whole tree. It stays until nothing of the tree is left. */
#include "actors/keeper/bridge.h"
#include "actors/keeper/env.h"
#include "actors/keeper/spill.h"
#include "proto/base/clock.h"
#include "store/config/settings.h"
#include "store/process/claim.h"
#include "store/process/process.h"
#include "store/process/proctree.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    HANG_UP_GRACE_MS = 500,
    RETRY_MS = 100,
    CLAIM_CHECK_MS = 4000, /* how often to check that the claim file still exists */
    SEARCH_AFTER_MS = 100,
    KILL_EVERY_MS = 50,
    /* A process that survives this many KILLs is another user's, or is stuck in the kernel. */
    KILL_COUNT_MAX = 20,
    STDIO_COUNT = 3,
    USUAL_FILE_COUNT = 1024,
};

/* The steps of ending a process tree. Most trees are one process group, and are gone before the
 * search of /proc, which would be slow if hundreds of keepers did it at once. */
typedef enum { STEP_NONE, STEP_TERMINATE, STEP_SEARCH, STEP_KILL } step_t;

typedef struct {
    claim_t claim;
    spill_t spill;
    bridge_t bridge;
    const char *notify_path;
    bool notify_pending; /* the FIFO was full, so the write must be retried */
    int output;          /* the pipe; -1 after its end */
    int64_t due_ms;      /* of the time limit, or else of `next_step`; 0 for never */
    step_t next_step;
    pid_t terminated_group;
    int kill_count;
} keeper_t;

/* All values of one parameter, and then NULL. The caller frees the array. */
static char **env_values(const char *name)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **values = calloc(count + 1, sizeof *values);
    if (!values)
        abort();
    for (char **entry = environ, **value = values; *entry; entry++)
        if (strncmp(*entry, name, strlen(name)) == 0)
            *value++ = *entry + strlen(name);
    return values;
}

static const char *env_value(const char *name)
{
    char **values = env_values(name);
    const char *value = *values ? *values : "";
    free(values);
    return value;
}

/* Tells the actor of a change, if one is listening. An actor that starts later reads the claim
 * itself. */
static void notify(keeper_t *self)
{
    int fd = open(self->notify_path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    self->notify_pending = fd >= 0 && write(fd, &self->claim.keeper, sizeof self->claim.keeper) < 0;
    if (fd >= 0)
        close(fd);
}

static void announce(keeper_t *self)
{
    claim_write(CLAIM_FD, &self->claim);
    notify(self);
}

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
static int spawn_as_client(pid_t *pid, const int stdio[STDIO_COUNT])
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

static bool fail_to_start(keeper_t *self, ending_t ending, int error)
{
    self->claim.ending = (int32_t)ending;
    self->claim.code = error;
    return false;
}

static bool start(keeper_t *self)
{
    int ends[2];
    if (chdir(env_value(KEEPER_ENV_FOLDER)) != 0)
        return fail_to_start(self, ENDING_NO_FOLDER, errno);
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_to_start(self, ENDING_NO_PROGRAM, errno);
    int stdio[STDIO_COUNT] = {STDIN_FILENO, ends[1], ends[1]};
    const char *stream = env_value(KEEPER_ENV_STREAM);
    if (*stream && bridge_open(&self->bridge, stream, stdio) != 0)
        return fail_to_start(self, ENDING_NO_PROGRAM, errno);
    int error = spawn_as_client(&self->claim.child, stdio);
    if (error)
        return fail_to_start(self, ENDING_NO_PROGRAM, error);
    if (*stream)
        close(stdio[STDOUT_FILENO]);
    close(stdio[STDERR_FILENO]);
    bridge_refresh(&self->bridge);
    self->output = ends[0];
    fcntl(self->output, F_SETFL, O_NONBLOCK);
    int64_t limit_ms = strtoll(env_value(KEEPER_ENV_LIMIT), NULL, 10);
    self->due_ms = limit_ms > 0 ? clock_steady_ms() + limit_ms : 0;
    announce(self);
    return true;
}

/* Saves one block of output, and returns its size. */
static ssize_t save_some(keeper_t *self)
{
    char block[64 * KIB];
    ssize_t size = read(self->output, block, sizeof block);
    if (size > 0)
        spill_add(&self->spill, block, (size_t)size);
    if (size == 0) {
        close(self->output);
        self->output = -1;
    }
    return size;
}

/* Saves what is in the pipe now, and not what a descendant goes on writing. */
static void record_outcome(keeper_t *self, claim_phase_t phase)
{
    int waiting = 0;
    ioctl(self->output, FIONREAD, &waiting);
    for (ssize_t size = 0; waiting > 0 && (size = save_some(self)) > 0;)
        waiting -= (int)size;
    bridge_drain(&self->bridge);
    self->claim.output_size = self->spill.total;
    self->claim.output_error = self->spill.error;
    self->claim.phase = (int32_t)phase;
}

static void terminate(keeper_t *self)
{
    bridge_withdraw(&self->bridge);
    /* Only while a child is in the group is its id sure not to be a stranger's. */
    pid_t group = self->claim.child;
    if (waitid(P_PGID, (id_t)group, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0) {
        kill(-group, SIGTERM);
        kill(-group, SIGCONT);
        self->terminated_group = group;
    }
    self->next_step = STEP_SEARCH;
    self->due_ms = clock_steady_ms() + SEARCH_AFTER_MS;
}

static void begin_ending(keeper_t *self, cut_t cut)
{
    /* The user's stop counts for more than a time limit, since it must wake nobody. */
    if (self->claim.phase == CLAIM_RUNNING) {
        self->claim.cut = (int32_t)cut;
        claim_write(CLAIM_FD, &self->claim);
    }
    if (self->next_step)
        return;
    if (self->bridge.input < 0) {
        terminate(self);
        return;
    }
    /* The end of its input is how a server is asked to leave. */
    bridge_hang_up(&self->bridge);
    self->next_step = STEP_TERMINATE;
    self->due_ms = clock_steady_ms() + HANG_UP_GRACE_MS;
}

static void on_due(keeper_t *self)
{
    if (self->next_step == STEP_NONE) {
        begin_ending(self, CUT_TIMED_OUT);
    } else if (self->next_step == STEP_TERMINATE) {
        terminate(self);
    } else if (self->next_step == STEP_SEARCH) {
        tree_terminate(self->claim.keeper, self->terminated_group);
        self->next_step = STEP_KILL;
        self->due_ms += KILL_GRACE_MS;
    } else {
        tree_kill(self->claim.keeper);
        self->kill_count++;
        self->due_ms = clock_steady_ms() + KILL_EVERY_MS;
    }
}

/* False once no descendant is left. A command that is being ended has its outcome only then. */
static bool reap(keeper_t *self)
{
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == self->claim.child && !self->claim.ending) {
            self->claim.ending = WIFEXITED(status) ? ENDING_EXITED : ENDING_SIGNALLED;
            self->claim.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
        }
    }
    if (pid == 0 && self->claim.ending && self->claim.phase == CLAIM_RUNNING && !self->next_step) {
        record_outcome(self, CLAIM_STRAYS);
        self->due_ms = 0;
        announce(self);
    }
    return pid == 0;
}

static int wait_ms(const keeper_t *self)
{
    int64_t left_ms = self->due_ms ? self->due_ms - clock_steady_ms() : CLAIM_CHECK_MS;
    return left_ms < 0 ? 0 : (int)(left_ms < CLAIM_CHECK_MS ? left_ms : CLAIM_CHECK_MS);
}

/* Whether the claim was deleted, as with the home. Nobody could then find this keeper to end
 * it. */
static bool has_lost_claim(void)
{
    struct stat claim;
    return fstat(CLAIM_FD, &claim) == 0 && claim.st_nlink == 0;
}

static void keep(keeper_t *self, int signals)
{
    while (self->kill_count < KILL_COUNT_MAX) {
        struct pollfd ready[4] = {{self->output, POLLIN, 0}, {signals, POLLIN, 0}};
        bridge_poll(&self->bridge, ready + 2);
        bool retries = self->notify_pending || self->bridge.buffered_size;
        poll(ready, ARRAY_COUNT(ready), retries ? RETRY_MS : wait_ms(self));
        if (ready[0].revents)
            save_some(self);
        struct signalfd_siginfo signal = {0};
        if (ready[1].revents && read(signals, &signal, sizeof signal) > 0 && !reap(self))
            return;
        if (signal.ssi_signo == SIGNAL_STREAM)
            bridge_refresh(&self->bridge);
        if (bridge_pump(&self->bridge) || self->notify_pending)
            notify(self);
        if (signal.ssi_signo == SIGTERM || (!self->next_step && has_lost_claim()))
            begin_ending(self, CUT_STOPPED);
        if (wait_ms(self) == 0)
            on_due(self);
    }
}

/* Blocks every signal, so that neither a full disk nor a FIFO with no reader can kill the
 * keeper. */
static int take_signals(void)
{
    sigset_t set;
    sigfillset(&set);
    sigprocmask(SIG_SETMASK, &set, NULL);
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGNAL_STREAM);
    sigaddset(&set, SIGIO);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

/* A blank claim is taken as proof that the command has not run. */
static bool sign_claim(keeper_t *self)
{
    claim_t claim = claim_read(CLAIM_FD);
    if (!claim.format || claim.phase != CLAIM_BLANK)
        return false;
    claim.keeper = getpid();
    claim.keeper_born = tree_born(getpid());
    claim.phase = CLAIM_RUNNING;
    self->claim = claim;
    return claim_write(CLAIM_FD, &claim) == 0;
}

int main(void)
{
    keeper_t self = {
        .bridge = BRIDGE_NONE, .notify_path = env_value(KEEPER_ENV_NOTIFY), .output = -1};
    if (!*self.notify_path || getsid(0) != getpid()) {
        fputs("keeper: only troupe's host can start this program\n", stderr);
        return EXIT_FAILURE;
    }
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || fcntl(CLAIM_FD, F_SETFD, FD_CLOEXEC) != 0)
        return EXIT_FAILURE;
    int signals = take_signals();
    if (signals < 0 || !sign_claim(&self))
        return EXIT_FAILURE;

    self.spill.path = env_value(KEEPER_ENV_OUTPUT);
    if (start(&self))
        keep(&self, signals);
    record_outcome(&self, CLAIM_OVER);
    bridge_close(&self.bridge);
    if (claim_write(CLAIM_FD, &self.claim) != 0)
        return EXIT_FAILURE;
    /* A command's result can be reported before this process exits. A server's successor must
     * wait for the exit. */
    if (!*env_value(KEEPER_ENV_STREAM))
        notify(&self);
    return EXIT_SUCCESS;
}
