#include "actors/supervisor/child.h"

#include "proto/base/back_off.h"
#include "proto/base/clock.h"
#include "proto/os/file.h"
#include "proto/os/log.h"

#include <assert.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

enum {
    STARTUP_MS = 1000,
    BACK_OFF_FIRST_MS = 50,
    BACK_OFF_MAX_MS = 5000,
    TROUBLE_FAILURE_COUNT = 2,
    SET_ASIDE_CRASH_COUNT = 3,
};

#define HISTORY_FIELDS(F) F(int64, restarts, ALWAYS)
PRIVATE_RECORD(history, HISTORY_FIELDS);

static void on_ended(void *context, int fd, uint32_t events);
static void restart(void *context);

int64_t history_count(actor_t *actor, const char *name, bool again)
{
    const char *key = arena_printf(actor->scratch, HISTORY_PREFIX "%s", name);
    history_t history;
    store_get(actor->store, key, &kind_history, &history, actor->scratch);
    history.restarts += again;
    if (again)
        store_put(actor->store, key, &kind_history, &history);
    return history.restarts;
}

static int64_t age_ms(const child_t *self)
{
    return self->actor->peer->alarms.now_ms - self->started_ms;
}

static pid_t lock_pid(const child_t *self)
{
    return home_pid(self->actor->scratch, self->actor->home, self->name);
}

static void back_off(child_t *self, const char *trouble)
{
    mem_assign(&self->trouble, trouble);
    int64_t wait_ms = back_off_ms(BACK_OFF_FIRST_MS, BACK_OFF_MAX_MS, self->failures++);
    peer_after(self->actor->peer, &self->back_off, wait_ms, restart, self);
}

static bool watch(child_t *self, pid_t pid)
{
    self->pidfd = pid > 0 ? pidfd_open(pid, 0) : -1;
    if (self->pidfd < 0)
        return false;
    self->pid = pid;
    self->misses = 0;
    self->started_ms = self->actor->peer->alarms.now_ms;
    poller_watch(self->actor->poller, self->pidfd, EPOLLIN, on_ended, self);
    return true;
}

static void start(child_t *self, const char *option)
{
    assert(!self->pid); /* a name has one process at a time */
    actor_t *actor = self->actor;
    err_t err = {.text = "cannot watch its process"};
    if (watch(self, lock_pid(self)) || self->retired ||
        watch(self,
              process_spawn(actor->scratch, actor->home, self->role, self->name, option, &err)))
        return;
    log_line("%s", err.text);
    back_off(self, err.text);
}

static void restart(void *context)
{
    child_t *self = context;
    start(self, self->crashes == SET_ASIDE_CRASH_COUNT ? OPTION_SET_ASIDE : NULL);
}

static bool is_crash(const siginfo_t *end)
{
    return end->si_code != CLD_EXITED &&
           (end->si_status == SIGSEGV || end->si_status == SIGBUS || end->si_status == SIGABRT);
}

static const char *explain(const child_t *self, const siginfo_t *end)
{
    arena_t *arena = self->actor->scratch;
    const home_t *home = self->actor->home;
    const char *last_line = process_last_log_line(arena, home, self->name);
    if (end->si_code == CLD_EXITED)
        return *last_line ? last_line
                          : arena_printf(arena, "it exits with status %d", end->si_status);
    return arena_printf(arena, "it keeps crashing (%s), and %s may be damaged; see %s",
                        strsignal(end->si_status), home_store(arena, home, self->name),
                        home_log(arena, home, self->name));
}

static void on_ended(void *context, int fd, uint32_t events)
{
    (void)events;
    child_t *self = context;
    /* waitid gives no status for an adopted process, so its end is treated as a kill. */
    siginfo_t end = {0};
    bool known = waitid(P_PIDFD, (id_t)fd, &end, WEXITED | WNOHANG) == 0 && end.si_pid;
    poller_forget(self->actor->poller, fd);
    file_close(&self->pidfd);
    self->pid = 0;
    if (self->retired)
        return;

    self->restarts = history_count(self->actor, self->name, true);
    bool failed = known && end.si_status != (end.si_code == CLD_EXITED ? 0 : SIGKILL);
    if (failed && end.si_code != CLD_EXITED)
        log_line("%s has died of a signal: %s", self->name, strsignal(end.si_status));
    /* A process that lost the race for its lock has not failed: the winner is adopted. */
    if (failed && age_ms(self) < STARTUP_MS && !lock_pid(self)) {
        self->crashes = is_crash(&end) ? self->crashes + 1 : 0;
        back_off(self, explain(self, &end));
    } else {
        self->failures = self->crashes = 0;
        start(self, NULL);
    }
}

child_t *child_new(actor_t *actor, const char *role, const char *name, const char *option)
{
    child_t *self = mem_alloc(sizeof *self);
    *self = (child_t){.actor = actor, .name = mem_strdup(name), .role = role, .pidfd = -1};
    self->restarts = history_count(actor, name, false);
    start(self, option);
    return self;
}

void child_free(void *object)
{
    child_t *self = object;
    alarm_cancel(&self->back_off);
    poller_forget(self->actor->poller, self->pidfd);
    file_close(&self->pidfd);
    free(self->trouble);
    free(self->name);
    free(self);
}

void child_retire(child_t *self)
{
    self->retired = true;
    alarm_cancel(&self->back_off);
    if (self->pid)
        pidfd_send_signal(self->pidfd, SIGTERM, NULL, 0);
}

void child_reinstate(child_t *self)
{
    bool idle = self->retired && !self->pid;
    self->retired = false;
    if (idle)
        start(self, NULL);
}

void child_end_by(child_t *self, int64_t deadline_ms)
{
    struct pollfd end = {.fd = self->pidfd, .events = POLLIN};
    if (self->pid && poll(&end, 1, (int)MAX(deadline_ms - clock_steady_ms(), 0)) <= 0)
        pidfd_send_signal(self->pidfd, SIGKILL, NULL, 0);
}

/* Misses are counted, not timed, since a supervisor that is suspended sends no probes. */
void child_probe(child_t *self)
{
    if (!self->pid)
        return;
    if (self->misses++ < PROBE_MISS_COUNT_MAX) {
        sigqueue(self->pid, SIGNAL_PROBE, (union sigval){0});
        return;
    }
    log_line("%s has been silent for %d s, and is killed", self->name,
             (int)(PROBE_MISS_COUNT_MAX * PROBE_EVERY_MS / SECOND_MS));
    pidfd_send_signal(self->pidfd, SIGKILL, NULL, 0);
}

void child_abort_start(child_t *self)
{
    if (self->pid && lock_pid(self) != self->pid) {
        pidfd_send_signal(self->pidfd, SIGKILL, NULL, 0);
        waitid(P_PIDFD, (id_t)self->pidfd, &(siginfo_t){0}, WEXITED);
    }
}

health_t child_health(const child_t *self)
{
    bool troubled =
        self->failures >= TROUBLE_FAILURE_COUNT && (!self->pid || age_ms(self) < STARTUP_MS);
    return (health_t){
        .name = self->name,
        .restarts = {true, self->restarts},
        .trouble = troubled ? self->trouble : NULL,
    };
}
