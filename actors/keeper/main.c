/* The keeper: holds one command and all its descendants, so that they outlive every actor. It saves
 * their output, enforces the limits on time and memory, and records the outcome in its claim.
 * SIGTERM ends the whole tree. It stays until nothing of the tree is left. For a command in the
 * sandbox the same program is also process 1 there: see init.h. */
#include "actors/keeper/bridge.h"
#include "actors/keeper/bwrap.h"
#include "actors/keeper/child.h"
#include "actors/keeper/env.h"
#include "actors/keeper/init.h"
#include "actors/keeper/memory.h"
#include "actors/keeper/spill.h"
#include "proto/base/clock.h"
#include "proto/os/file.h"
#include "store/process/claim.h"
#include "store/process/proctree.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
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
};

/* The steps of ending a process tree. Most trees are one process group, and are gone before the
 * search of /proc, which would be slow if hundreds of keepers did it at once. */
typedef enum { STEP_NONE, STEP_TERMINATE, STEP_SEARCH, STEP_KILL } step_t;

/* A pipe from the command, and the file that it is saved in. */
typedef struct {
    int pipe; /* -1 after its end */
    spill_t spill;
} outlet_t;

typedef struct {
    claim_t claim;
    outlet_t output;
    outlet_t errors; /* only if stderr has a file of its own */
    bridge_t bridge;
    bwrap_t bwrap;
    listeners_t listeners;
    memory_t memory;
    bool is_sandboxed;
    const char *notify_path;
    bool notify_pending; /* the FIFO was full, so the write must be retried */
    int64_t due_ms;      /* of the time limit, or else of `next_step`; 0 for never */
    int64_t left_ms;     /* of the time limit, while that stands still */
    step_t next_step;
    pid_t terminated_group;
    int kill_count;
} keeper_t;

/* Tells the actor of a change, if one is listening. An actor that starts later reads the claim
 * itself. */
static void notify(keeper_t *self)
{
    int fd = open(self->notify_path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    self->notify_pending = fd >= 0 && write(fd, &self->claim.keeper, sizeof self->claim.keeper) < 0;
    file_close(&fd);
}

static void announce(keeper_t *self)
{
    claim_write(CLAIM_FD, &self->claim);
    notify(self);
}

static bool fail_to_start(keeper_t *self, ending_t ending, int error)
{
    self->claim.ending = (int32_t)ending;
    self->claim.code = error;
    return false;
}

/* Gives the end that the command writes to, or -1. */
static int open_outlet(outlet_t *outlet, const char *path)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *outlet = (outlet_t){ends[0], {.path = path}};
    return ends[1];
}

static bool start(keeper_t *self)
{
    if (!self->is_sandboxed && chdir(env_value(KEEPER_ENV_FOLDER)) != 0)
        return fail_to_start(self, ENDING_NO_FOLDER, errno);
    const char *errors_path = env_value(KEEPER_ENV_ERRORS);
    int output = open_outlet(&self->output, env_value(KEEPER_ENV_OUTPUT));
    int errors = *errors_path ? open_outlet(&self->errors, errors_path) : output;
    if (output < 0 || errors < 0)
        return fail_to_start(self, ENDING_NO_PROGRAM, errno);
    int stdio[STDIO_COUNT] = {STDIN_FILENO, output, errors};
    const char *stream = env_value(KEEPER_ENV_STREAM);
    if (*stream && bridge_open(&self->bridge, stream, stdio) != 0)
        return fail_to_start(self, ENDING_NO_PROGRAM, errno);
    int score = memory_expose();
    int error = self->is_sandboxed ? bwrap_start(&self->bwrap, output)
                                   : child_start(&self->claim.child, stdio);
    memory_shelter(score);
    if (error && self->is_sandboxed) {
        self->claim.cut = child_is_unwanted() ? CUT_STOPPED : CUT_NONE;
        return false;
    }
    if (error)
        return fail_to_start(self, ENDING_NO_PROGRAM, error);
    if (stdio[STDOUT_FILENO] != stdio[STDERR_FILENO])
        close(stdio[STDOUT_FILENO]);
    close(stdio[STDERR_FILENO]);
    bridge_refresh(&self->bridge);
    int64_t limit_ms = strtoll(env_value(KEEPER_ENV_LIMIT), NULL, 10);
    self->due_ms = limit_ms > 0 ? clock_steady_ms() + limit_ms : 0;
    self->memory = memory_watch();
    if (self->claim.child)
        announce(self);
    return true;
}

/* Saves one block of output, and returns its size. */
static ssize_t save_some(outlet_t *outlet)
{
    char block[64 * KIB];
    ssize_t size = read(outlet->pipe, block, sizeof block);
    if (size > 0)
        spill_add(&outlet->spill, block, (size_t)size);
    if (size == 0)
        file_close(&outlet->pipe);
    return size;
}

/* Saves what is in the pipe now, and not what a descendant goes on writing. */
static void save_waiting(outlet_t *outlet)
{
    int waiting = 0;
    ioctl(outlet->pipe, FIONREAD, &waiting);
    for (ssize_t size = 0; waiting > 0 && (size = save_some(outlet)) > 0;)
        waiting -= (int)size;
}

static void record_outcome(keeper_t *self, claim_phase_t phase)
{
    save_waiting(&self->output);
    save_waiting(&self->errors);
    bridge_drain(&self->bridge);
    self->claim.output_size = self->output.spill.total;
    self->claim.output_error = self->output.spill.error;
    self->claim.phase = (int32_t)phase;
}

static bool has_child_in(pid_t group)
{
    return waitid(P_PGID, (id_t)group, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void terminate(keeper_t *self)
{
    bridge_withdraw(&self->bridge);
    /* Only while a member is known to live is the group's id sure not to be a stranger's. */
    pid_t group = self->claim.child;
    if (self->is_sandboxed ? group && !self->claim.ending : has_child_in(group)) {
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

/* There is no TERM first: a runaway would use the grace to take the rest of the machine. */
static void kill_for_memory(keeper_t *self)
{
    if (self->claim.phase == CLAIM_OVER)
        return;
    if (self->claim.phase == CLAIM_RUNNING && !self->claim.cut)
        self->claim.cut = CUT_MEMORY;
    self->claim.memory_passed = self->memory.max;
    claim_write(CLAIM_FD, &self->claim);
    bridge_withdraw(&self->bridge);
    self->next_step = STEP_KILL;
    self->due_ms = clock_steady_ms();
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
        /* Hanging up on process 1 spares the proxy, which may be carrying another command's
         * connection. */
        if (!bwrap_hang_up(&self->bwrap))
            tree_kill(self->claim.keeper);
        self->kill_count++;
        self->due_ms = clock_steady_ms() + KILL_EVERY_MS;
    }
}

/* A command that is being ended has its outcome only once no descendant is left. */
static void record_strays(keeper_t *self)
{
    if (self->claim.phase != CLAIM_RUNNING || self->next_step)
        return;
    record_outcome(self, CLAIM_STRAYS);
    self->due_ms = self->left_ms = 0;
    announce(self);
}

static void on_reports(keeper_t *self)
{
    for (message_t report; bwrap_receive(&self->bwrap, &report);) {
        if (report.kind == MESSAGE_READY && self->next_step) {
            bwrap_hang_up(&self->bwrap);
        } else if (report.kind == MESSAGE_READY) {
            bwrap_run(&self->bwrap, &self->listeners);
        } else if (report.kind == MESSAGE_STARTED) {
            self->claim.child = report.code;
            announce(self);
            if (self->next_step)
                terminate(self);
        } else if (report.kind == MESSAGE_STRAYS || report.kind == MESSAGE_OVER) {
            self->claim.ending = report.ending;
            self->claim.code = report.code;
        }
        if (report.kind == MESSAGE_STRAYS)
            record_strays(self);
        /* The result need not wait for the kernel to take the sandbox down. */
        if (report.kind == MESSAGE_OVER) {
            listeners_close(&self->listeners);
            record_outcome(self, CLAIM_OVER);
            announce(self);
        }
    }
}

/* False once no descendant is left, but for the proxy. */
static bool reap(keeper_t *self)
{
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == self->claim.child && !self->claim.ending)
            self->claim.ending = (int32_t)child_ending(status, &self->claim.code);
        /* A bubblewrap that is killed early leaves a child that waits for it for ever. */
        if (pid == self->bwrap.pid && WIFSIGNALED(status) && !self->bwrap.may_have_run)
            tree_kill(self->claim.keeper);
    }
    /* Bubblewrap and process 1 are in the keeper's group, and nothing inside outlives that one. */
    if (self->is_sandboxed)
        return has_child_in(self->claim.keeper);
    if (pid == 0 && self->claim.ending)
        record_strays(self);
    return pid == 0;
}

/* The time limit stands still while a connection waits for an answer. */
static void set_clock(keeper_t *self)
{
    if (self->next_step)
        return;
    if (self->listeners.host_waits && self->due_ms) {
        self->left_ms = MAX(self->due_ms - clock_steady_ms(), 1);
        self->due_ms = 0;
    } else if (!self->listeners.host_waits && self->left_ms) {
        self->due_ms = clock_steady_ms() + self->left_ms;
        self->left_ms = 0;
    }
}

static int time_until(int64_t due_ms)
{
    int64_t left_ms = due_ms ? due_ms - clock_steady_ms() : CLAIM_CHECK_MS;
    return left_ms < 0 ? 0 : (int)(left_ms < CLAIM_CHECK_MS ? left_ms : CLAIM_CHECK_MS);
}

static int wait_ms(const keeper_t *self)
{
    int step_ms = time_until(self->due_ms);
    int look_ms = time_until(self->memory.due_ms);
    return MIN(step_ms, look_ms);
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
    enum { OUTPUT, ERRORS, REPORTS, LISTENERS, SIGNALS, BRIDGE };
    /* After a slow sync, both a stop and the sandbox's readiness may be waiting. */
    if (self->is_sandboxed && child_is_unwanted())
        begin_ending(self, CUT_STOPPED);
    while (self->kill_count < KILL_COUNT_MAX) {
        struct pollfd ready[BRIDGE + BRIDGE_POLL_COUNT] = {
            [OUTPUT] = {self->output.pipe, POLLIN, 0},
            [ERRORS] = {self->errors.pipe, POLLIN, 0},
            [REPORTS] = {self->bwrap.channel, POLLIN, 0},
            [LISTENERS] = {listeners_fd(&self->listeners), POLLIN, 0},
            [SIGNALS] = {signals, POLLIN, 0},
        };
        bridge_poll(&self->bridge, ready + BRIDGE);
        bool retries = self->notify_pending || self->bridge.buffered_size;
        poll(ready, ARRAY_COUNT(ready), retries ? RETRY_MS : wait_ms(self));
        if (ready[OUTPUT].revents)
            save_some(&self->output);
        if (ready[ERRORS].revents)
            save_some(&self->errors);
        if (ready[REPORTS].revents)
            on_reports(self);
        if (ready[LISTENERS].revents && listeners_serve(&self->listeners))
            notify(self);
        set_clock(self);
        struct signalfd_siginfo signal = {0};
        if (ready[SIGNALS].revents && read(signals, &signal, sizeof signal) > 0 && !reap(self))
            return;
        if (signal.ssi_signo == SIGNAL_STREAM)
            bridge_refresh(&self->bridge);
        if (bridge_pump(&self->bridge) || self->notify_pending)
            notify(self);
        if (signal.ssi_signo == SIGTERM || (!self->next_step && has_lost_claim()))
            begin_ending(self, CUT_STOPPED);
        if (memory_is_passed(&self->memory))
            kill_for_memory(self);
        if (time_until(self->due_ms) == 0)
            on_due(self);
    }
}

static void leave_sandbox(keeper_t *self)
{
    on_reports(self);
    if (!self->claim.ending)
        bwrap_explain(&self->bwrap, &self->claim);
    listeners_close(&self->listeners);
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

int main(int argc, char **argv)
{
    if (getpid() == 1 && argc == 2 && strcmp(argv[1], INIT_OPTION) == 0)
        init_run();
    keeper_t self = {.bridge = BRIDGE_NONE,
                     .bwrap = BWRAP_NONE,
                     .listeners = LISTENERS_NONE,
                     .is_sandboxed = *env_value(KEEPER_ENV_MOUNT),
                     .notify_path = env_value(KEEPER_ENV_NOTIFY),
                     .output.pipe = -1,
                     .errors.pipe = -1};
    if (!*self.notify_path || getsid(0) != getpid()) {
        fputs("keeper: only troupe's host can start this program\n", stderr);
        return EXIT_FAILURE;
    }
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || fcntl(CLAIM_FD, F_SETFD, FD_CLOEXEC) != 0)
        return EXIT_FAILURE;
    int signals = take_signals();
    if (signals < 0 || !sign_claim(&self))
        return EXIT_FAILURE;

    if (start(&self))
        keep(&self, signals);
    if (self.is_sandboxed)
        leave_sandbox(&self);
    record_outcome(&self, CLAIM_OVER);
    bridge_close(&self.bridge);
    if (claim_write(CLAIM_FD, &self.claim) != 0)
        return EXIT_FAILURE;
    /* A command's result can be reported before this process exits. A server's successor must
     * wait for the exit. */
    if (!*env_value(KEEPER_ENV_STREAM))
        notify(&self);
    listeners_await_proxy(&self.listeners);
    return EXIT_SUCCESS;
}
