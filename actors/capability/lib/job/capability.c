#include "actors/capability/lib/job/capability.h"

#include "actors/capability/lib/job/rulebook.h"
#include "actors/capability/lib/policy/resolve.h"
#include "actors/runtime/worker.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/os/clip.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"
#include "store/config/redact.h"
#include "store/home/vault.h"

#include <pwd.h>
#include <unistd.h>

enum { DETAIL_SIZE_MAX = MIB };

/* A job, and how far this instance has got with it. */
typedef struct duty {
    job_t job;
    capability_t *capability;
    const tool_ops_t *tool;
    struct duty *next; /* of its session */
    int64_t turn;
    bool unattended;
    const char *lacking; /* why its secrets could not be read */

    call_phase_t phase;  /* as the log has it */
    call_phase_t judged; /* the phase in which it was last judged */
    int64_t unpauses;    /* of its session, as of then */
    bool paused;
    bool foreign; /* it started under another ledger */
    bool ran;
    bool finished;
    bool dropped;
    verdict_t verdict;
    request_t report;

    void (*work)(job_t *job); /* set while a worker has the job */
    void (*done)(void *self, job_t *job);
} duty_t;

struct capability {
    actor_t *actor;
    const capability_ops_t *ops;
    void *owner;
    char *ledger;
    watcher_t watcher;
    worker_t *worker;
    rulebook_t *rulebook;
    map_t *duties;   /* by job id, dropped ones too while a worker has them */
    map_t *sessions; /* each one's first duty */
};

static void advance(duty_t *duty);

static void duty_free(void *object)
{
    duty_t *duty = object;
    request_cancel(&duty->report);
    map_remove(duty->capability->duties, duty->job.id);
    arena_destroy(&duty->job.arena);
    free(duty);
}

static void report(duty_t *duty, event_t *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        events[i].turn = duty->turn;
    watcher_report(duty->capability->actor->peer, &duty->report, duty->job.session,
                   (event_list_t){.items = events, .count = count});
}

static const char *presentable(const job_t *job, const char *text)
{
    if (text && !text_is_valid(text, strlen(text)))
        text = text_repaired(job->arena, text, strlen(text));
    return text ? redact_keys(job->arena, &job->secrets, text) : NULL;
}

void job_finish(job_t *job, const event_t *before, tool_finished_event_t result)
{
    duty_t *duty = (duty_t *)job;
    if (duty->finished || duty->dropped)
        return;
    duty->finished = true;
    result.call = job->call;
    result.output = clip_saving(job->arena, presentable(job, result.output ? result.output : ""),
                                job->policy.output, job->call, RESULT_SIZE_MAX);
    result.diff = presentable(job, result.diff);
    event_t events[] = {before ? *before : (event_t){0},
                        {EVENT_TOOL_FINISHED, .tool_finished = result}};
    report(duty, before ? events : events + 1, before ? 2 : 1);
}

void job_finish_with(job_t *job, result_t status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *output = arena_vprintf(job->arena, format, args);
    va_end(args);
    job_finish(job, NULL, (tool_finished_event_t){.status = status, .output = output});
}

static void on_worker(void *context)
{
    duty_t *duty = context;
    duty->work(&duty->job);
}

static void on_worked(void *context)
{
    duty_t *duty = context;
    duty->work = NULL;
    if (duty->dropped)
        duty_free(duty);
    else
        duty->done(duty->capability->owner, &duty->job);
}

void job_offload(job_t *job, void (*work)(job_t *job), void (*done)(void *self, job_t *job))
{
    duty_t *duty = (duty_t *)job;
    assert(!duty->work);
    duty->work = work;
    duty->done = done;
    worker_run(duty->capability->worker, on_worker, on_worked, duty);
}

static void open_request(duty_t *duty)
{
    const job_t *job = &duty->job;
    const verdict_t *verdict = &duty->verdict;
    const char *detail = presentable(job, verdict->detail);
    if (detail && strlen(detail) > DETAIL_SIZE_MAX)
        detail = arena_printf(job->arena, "%.*s\n[and more, too long to show]",
                              (int)text_floor(detail, DETAIL_SIZE_MAX), detail);
    str_t options[] = {ANSWER_ALLOW, ANSWER_ALWAYS, ANSWER_DENY};
    event_t event = {
        EVENT_REQUEST_OPENED,
        .request_opened =
            {
                .kind = REQUEST_PERMISSION,
                .call = job->call,
                .summary = presentable(job, verdict->summary ? verdict->summary : job->name),
                .detail = detail,
                .options = {.items = options, .count = ARRAY_COUNT(options)},
                .rule = verdict->rules.count ? verdict->rules.items[0] : NULL,
                .rules = verdict->rules,
            },
    };
    report(duty, &event, 1);
}

static void report_start(duty_t *duty)
{
    capability_t *self = duty->capability;
    report(duty, &(event_t){EVENT_TOOL_STARTED, .tool_started = {duty->job.call, self->ledger}}, 1);
}

static void obey_verdict(duty_t *duty)
{
    job_t *job = &duty->job;
    decision_t decision = duty->verdict.decision;
    if (decision == DECISION_ASK && (duty->phase == CALL_ALLOWED || job->typed))
        decision = DECISION_ALLOW;

    if (decision == DECISION_ALLOW)
        report_start(duty);
    else if (decision != DECISION_ASK)
        job_finish_with(job, decision == DECISION_DENY ? RESULT_DENIED : RESULT_ERROR, "%s",
                        duty->verdict.reason);
    else if (duty->unattended && duty->verdict.reason)
        job_finish_with(job, RESULT_DENIED, OUTCOME_UNATTENDED " Note that %s.",
                        duty->verdict.reason);
    else if (duty->unattended)
        job_finish_with(job, RESULT_DENIED, OUTCOME_UNATTENDED);
    else
        open_request(duty);
}

static void judge(job_t *job)
{
    duty_t *duty = (duty_t *)job;
    if (duty->tool->judge)
        duty->tool->judge(job, &duty->verdict);
    else
        policy_judge_other(job->arena, &job->policy, job->name, job->input, &duty->verdict);
}

static void on_judged(void *owner, job_t *job)
{
    (void)owner;
    duty_t *duty = (duty_t *)job;
    /* The report of an instance that has died may have moved the call on meanwhile. */
    if (duty->phase == duty->judged)
        obey_verdict(duty);
    else
        advance(duty);
}

static void advance(duty_t *duty)
{
    job_t *job = &duty->job;
    if (duty->work || duty->ran || duty->phase == CALL_ASKING)
        return;
    if (duty->phase == CALL_STARTED) {
        if (duty->foreign && !tool_only_reads(job->name)) {
            job_finish_with(job, RESULT_UNKNOWN, OUTCOME_UNKNOWN);
            return;
        }
        duty->ran = true;
        duty->finished = false;
        job->cancelled = job->cancelled || duty->lacking;
        duty->tool->run(duty->capability->owner, job);
    } else if (duty->lacking) {
        job_finish_with(job, RESULT_ERROR, "%s", duty->lacking);
    } else if (duty->judged != duty->phase && !duty->paused) {
        duty->judged = duty->phase;
        duty->finished = false;
        duty->verdict = (verdict_t){.decision = DECISION_ALLOW};
        if (policy_frees(&job->policy, job->name, job->input)) {
            obey_verdict(duty);
            return;
        }
        if (duty->tool->before_judge)
            duty->tool->before_judge(duty->capability->owner, job);
        job_offload(job, judge, on_judged);
    }
}

/* What ~ stands for, as bash has it: HOME, or else the user's entry in the system's list. */
static const char *user_home(arena_t *arena, const str_list_t *env)
{
    LIST_EACH (variable, env)
        if (text_starts(*variable, "HOME="))
            return *variable + strlen("HOME=");
    const struct passwd *user = getpwuid(getuid());
    return user ? arena_strdup(arena, user->pw_dir) : NULL;
}

/* A policy with the session's folders, and as yet no mode or rules. It borrows `env`. */
static policy_t policy_for(arena_t *arena, const home_t *home, const session_t *session,
                           const str_list_t *env)
{
    const char *top = arena_strdup(arena, session_top(session));
    /* A session may also have been started by hand in the worktree of another. */
    const char *below = resolve_below(home_worktree(arena, home, NULL), top);
    return (policy_t){
        .workspace = arena_strdup(arena, session->cwd),
        .top = top,
        .root = arena_strdup(arena, session->root),
        .worktree = below && !text_equal(below, ".") ? top : NULL,
        .own = home_own_paths(arena, home, env),
        .output = home_output(arena, home, session->id),
        .home = user_home(arena, env),
        .env = *env,
    };
}

static duty_t *duty_new(capability_t *self, const work_t *work, const tool_called_event_t *called)
{
    const session_t *session = &work->session;
    const turn_t *turn = session_current(session);
    int row = tool_index(called->name);
    arena_t *arena = arena_new();
    duty_t *duty = mem_alloc(sizeof *duty);
    *duty = (duty_t){
        .job =
            {
                .arena = arena,
                .id = arena_printf(arena, "%s.%s", session->id, called->call),
                .session = arena_strdup(arena, session->id),
                .call = arena_strdup(arena, called->call),
                .name = arena_strdup(arena, called->name),
                .input = json_parse_object(arena, called->input),
                .typed = turn->shell,
            },
        .capability = self,
        .tool = row < 0 ? self->ops->unlisted : self->ops->tools[row],
        .next = map_get(self->sessions, session->id),
        .turn = turn->turn,
        .unattended = turn->unattended,
    };
    assert(duty->tool);
    err_t err;
    if (vault_get(arena, self->actor->home, work->secrets, &duty->job.secrets, &err) != 0)
        duty->lacking = arena_strdup(arena, err.text);
    duty->job.policy = policy_for(arena, self->actor->home, session, &duty->job.secrets.env);
    map_put(self->duties, duty->job.id, duty);
    map_put(self->sessions, session->id, duty);
    return duty;
}

static void update(capability_t *self, duty_t *duty, const work_t *work, const call_t *call)
{
    /* A pause may have come between a verdict and the log, and so it is judged again. */
    if (duty->unpauses != work->session.unpauses && call->phase != CALL_STARTED)
        duty->phase = duty->judged = call_phase_none;
    duty->unpauses = work->session.unpauses;
    duty->paused = work->session.paused;
    /* The mode and the rules are those of the moment, and so may differ after an answer. */
    if (duty->phase != call->phase && !duty->work) {
        duty->job.policy.mode = work->session.mode;
        duty->job.policy.rules = rulebook_lend(&self->rulebook, work, duty->job.arena);
        duty->job.policy.granted = rulebook_granted(self->rulebook);
    }
    duty->phase = call->phase;
    duty->foreign = !text_equal(call->ledger, self->ledger);
    bool stops = session_is_ending(&work->session) && !atomic_exchange(&duty->job.cancelled, true);
    if (stops && duty->ran && !duty->finished && duty->tool->cancel)
        duty->tool->cancel(self->owner, &duty->job);
    advance(duty);
}

static void drop(capability_t *self, duty_t *duty)
{
    duty->dropped = true;
    duty->job.cancelled = true;
    request_cancel(&duty->report);
    if (duty->ran && duty->tool->drop)
        duty->tool->drop(self->owner, &duty->job);
    if (!duty->work)
        duty_free(duty);
}

/* A call may wait days for its answer, and is judged anew after it, so nothing is kept meanwhile.
 */
static void drop_finished(capability_t *self, const session_t *session)
{
    duty_t *first = map_get(self->sessions, session->id);
    for (duty_t **link = &first, *duty; (duty = *link);) {
        const call_t *call = session_call(session, duty->job.call);
        if (call && (call->phase != CALL_ASKING || duty->work)) {
            link = &duty->next;
        } else {
            *link = duty->next;
            drop(self, duty);
        }
    }
    if (first)
        map_put(self->sessions, session->id, first);
    else
        map_remove(self->sessions, session->id);
}

static void on_work(void *context, const work_t *work)
{
    capability_t *self = context;
    const session_t *session = &work->session;
    if (self->ops->on_work)
        self->ops->on_work(self->owner, work);
    drop_finished(self, session);
    LIST_EACH (called, &work->called) {
        const char *call = called->tool_called.call;
        duty_t *duty =
            map_get(self->duties, arena_printf(self->actor->scratch, "%s.%s", session->id, call));
        const call_t *open = session_call(session, call);
        if (duty || open->phase != CALL_ASKING)
            update(self, duty ? duty : duty_new(self, work, &called->tool_called), work, open);
    }
}

static void on_caught_up(void *context)
{
    capability_t *self = context;
    if (self->ops->on_caught_up)
        self->ops->on_caught_up(self->owner);
}

capability_t *capability_new(actor_t *actor, const capability_ops_t *ops, void *self,
                             const char *ledger)
{
    static const watcher_ops_t watching = {on_work, on_caught_up};
    capability_t *capability = mem_alloc(sizeof *capability);
    *capability = (capability_t){
        .actor = actor,
        .ops = ops,
        .owner = self,
        .ledger = mem_strdup(ledger),
        .worker = worker_new(actor),
        .duties = map_new(),
        .sessions = map_new(),
    };
    watcher_start(&capability->watcher, actor->peer, ops->role, &watching, capability);
    return capability;
}

void capability_destroy(capability_t **self_p)
{
    capability_t *self = *self_p;
    if (!self)
        return;
    watcher_stop(&self->watcher);
    MAP_EACH (duty_t, duty, self->duties, self->actor->scratch)
        duty->job.cancelled = true;
    worker_destroy(&self->worker);
    map_destroy(&self->duties, duty_free);
    map_destroy(&self->sessions, NULL);
    rulebook_release(&self->rulebook);
    free(self->ledger);
    free(self);
    *self_p = NULL;
}

job_t *capability_job(capability_t *self, const char *id)
{
    duty_t *duty = map_get(self->duties, id);
    return duty && !duty->dropped ? &duty->job : NULL;
}
