#include "actors/capability/lib/job/capability.h"

#include "actors/capability/lib/job/rule_set.h"
#include "actors/runtime/worker.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/os/clip.h"
#include "proto/os/file.h"
#include "proto/session/gate.h"
#include "proto/session/given.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"
#include "store/config/redact.h"
#include "store/home/logins.h"
#include "store/home/vault.h"
#include "store/process/bubblewrap.h"
#include "store/project/session_policy.h"

#include <sys/param.h>
#include <unistd.h>

enum { DETAIL_SIZE_MAX = MIB };

/* A job, and how far this instance has got with it. */
typedef struct job_state {
    job_t job;
    capability_t *capability;
    const tool_ops_t *tool;
    struct job_state *next; /* of its session */
    int64_t turn;
    const char *secrets_error; /* why its secrets could not be read */

    call_phase_t phase;  /* as the log has it */
    call_phase_t judged; /* the phase in which it was last judged */
    int64_t unpauses;    /* of its session, as of then */
    bool waits;          /* at the gate */
    gate_state_t gate;
    policy_t terms; /* the latest mode, rules and `sandboxed`, which the job gets between workers */
    arena_t *terms_arena; /* apart from the job's, which a worker may be using */
    confinement_t confinement;
    const char *allowed;  /* in the terms' arena */
    hook_verdict_t hooks; /* likewise */
    bool foreign;         /* the call started under another ledger */
    bool ran;
    bool finished;
    bool dropped;
    verdict_t verdict;
    request_t report;

    void (*work)(job_t *job); /* set while a worker has the job */
    void (*done)(void *self, job_t *job);
} job_state_t;

_Static_assert(offsetof(job_state_t, job) == 0, "a job_t is cast to its state");

struct capability {
    actor_t *actor;
    const capability_ops_t *ops;
    void *owner;
    char *ledger;
    watcher_t watcher;
    worker_t *worker;
    rule_set_t *rule_set;
    map_t *jobs;     /* by id; a dropped job stays while a worker has it */
    map_t *sessions; /* each session's first job */
    atomic_bool sandbox_works;
};

static void advance(job_state_t *state);

static void state_free(void *object)
{
    job_state_t *state = object;
    request_cancel(&state->report);
    map_remove(state->capability->jobs, state->job.id);
    arena_destroy(&state->job.arena);
    arena_destroy(&state->terms_arena);
    free(state);
}

static void report(job_state_t *state, event_t *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        events[i].turn = state->turn;
    watcher_report(
        state->capability->actor->peer, &state->report,
        (report_msg_t){state->job.session, .events = {.items = events, .count = count},
                       .unstarted = state->phase == CALL_STARTED ? NULL : state->job.call});
}

static const char *sanitize(const job_t *job, const char *text)
{
    if (text && !text_is_valid(text, strlen(text)))
        text = text_repaired(job->arena, text, strlen(text));
    return text ? redact_keys(job->arena, &job->secrets, text) : NULL;
}

void job_finish(job_t *job, const event_t *before, tool_finished_event_t result)
{
    job_state_t *state = (job_state_t *)job;
    if (state->finished || state->dropped)
        return;
    state->finished = true;
    result.call = job->call;
    result.output = clip_saving(job->arena, sanitize(job, result.output ? result.output : ""),
                                job->policy.output, job->call, job->room);
    result.diff = sanitize(job, result.diff);
    LIST_EACH (one, &result.instructions)
        one->text = sanitize(job, one->text);
    event_t events[] = {before ? *before : (event_t){0},
                        {EVENT_TOOL_FINISHED, .tool_finished = result}};
    report(state, before ? events : events + 1, before ? 2 : 1);
}

void job_finish_with(job_t *job, result_t status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *output = arena_vprintf(job->arena, format, args);
    va_end(args);
    job_finish(job, NULL, (tool_finished_event_t){.status = status, .output = output});
}

/* Brings up to date what the tool sees of the log. No worker may have the job. */
static void refresh(job_state_t *state)
{
    policy_t *policy = &state->job.policy;
    policy->mode = state->terms.mode;
    policy->rules = state->terms.rules;
    policy->granted = state->terms.granted;
    policy->sandboxed = state->terms.sandboxed;
    policy->approved = state->gate.approved;
    state->job.confinement = state->confinement;
    state->job.allowed = state->allowed;
    logins_mask(state->job.arena, state->capability->actor->home, &state->job.secrets);
}

static void on_worker(void *context)
{
    job_state_t *state = context;
    state->work(&state->job);
}

static void on_worked(void *context)
{
    job_state_t *state = context;
    state->work = NULL;
    refresh(state);
    if (state->dropped)
        state_free(state);
    else
        state->done(state->capability->owner, &state->job);
}

void job_offload(job_t *job, void (*work)(job_t *job), void (*done)(void *self, job_t *job))
{
    job_state_t *state = (job_state_t *)job;
    assert(!state->work);
    state->work = work;
    state->done = done;
    worker_run(state->capability->worker, on_worker, on_worked, state);
}

/* Reports what the gate makes of the verdict: a start, a request or a refusal. */
static void pass_gate(job_state_t *state)
{
    job_t *job = &state->job;
    verdict_t *verdict = &state->verdict;
    verdict->summary = verdict->summary ? verdict->summary : job->name;
    gate_heed_hooks(job->arena, &state->hooks, job->policy.mode, job->name, job->input, verdict);
    verdict->confinement = policy_confinement(&job->policy, job->name, verdict);
    event_t event =
        gate_decide(job->arena, state->gate, job->call, state->capability->ledger, verdict);
    if (event.type == EVENT_TOOL_FINISHED) {
        job_finish(job, NULL, event.tool_finished);
        return;
    }
    if (event.type == EVENT_REQUEST_OPENED) {
        const char *detail = sanitize(job, verdict->detail);
        if (detail && strlen(detail) > DETAIL_SIZE_MAX)
            detail = arena_printf(job->arena, "%.*s\n[and more, too long to show]",
                                  (int)text_floor(detail, DETAIL_SIZE_MAX), detail);
        event.request_opened.detail = detail;
        event.request_opened.summary = sanitize(job, verdict->summary);
    }
    report(state, &event, 1);
}

/* Whether a command could be given the read-only sandbox. A failure may be cured at any time, so
 * only success is remembered. */
static bool can_confine(capability_t *self, const job_t *job)
{
    if (!job->policy.sandboxed || job->policy.mode == MODE_AUTO || !text_equal(job->name, "bash"))
        return false;
    if (bubblewrap_loses_access(job->policy.workspace, R_OK | X_OK))
        return false;
    if (!self->sandbox_works && bubblewrap_check(job->arena, &(err_t){0}) == 0)
        self->sandbox_works = true;
    return self->sandbox_works;
}

static void judge(job_t *job)
{
    job_state_t *state = (job_state_t *)job;
    job->policy.can_confine = can_confine(state->capability, job);
    if (state->tool->judge)
        state->tool->judge(job, &state->verdict);
    else
        policy_judge_other(job->arena, &job->policy, job->name, job->input, &state->verdict);
}

static void on_judged(void *owner, job_t *job)
{
    (void)owner;
    job_state_t *state = (job_state_t *)job;
    /* The report of an instance that has died may have moved the call on meanwhile, or its terms
     * may have changed. */
    if (state->phase == state->judged)
        pass_gate(state);
    else
        advance(state);
}

static void advance(job_state_t *state)
{
    job_t *job = &state->job;
    if (state->work)
        return;
    refresh(state);
    if (state->ran || (state->waits && state->phase != CALL_STARTED))
        return;
    if (state->phase == CALL_STARTED) {
        if (state->foreign && !tool_only_reads(job->name)) {
            job_finish_with(job, RESULT_UNKNOWN, OUTCOME_UNKNOWN);
            return;
        }
        assert(!state->dropped);
        state->ran = true;
        state->finished = false;
        job->cancelled = job->cancelled || state->secrets_error;
        state->tool->run(state->capability->owner, job);
    } else if (state->secrets_error) {
        job_finish_with(job, RESULT_ERROR, "%s", state->secrets_error);
    } else if (state->judged != state->phase) {
        state->judged = state->phase;
        state->finished = false;
        state->verdict = (verdict_t){.decision = DECISION_ALLOW};
        if (policy_frees(&job->policy, job->name, job->input)) {
            pass_gate(state);
            return;
        }
        if (state->tool->before_judge)
            state->tool->before_judge(state->capability->owner, job);
        job_offload(job, judge, on_judged);
    }
}

static size_t room_of(const tool_called_event_t *called)
{
    if (called->room <= 0 || called->room > RESULT_SIZE_MAX)
        return RESULT_SIZE_MAX;
    return MAX((size_t)called->room, JOB_ROOM_MIN);
}

static job_state_t *state_new(capability_t *self, const work_t *work,
                              const tool_called_event_t *called)
{
    const session_t *session = &work->session;
    const turn_t *turn = session_current(session);
    int row = tool_index(called->name);
    arena_t *arena = arena_new();
    job_state_t *state = mem_alloc(sizeof *state);
    *state = (job_state_t){
        .job =
            {
                .arena = arena,
                .home = self->actor->home,
                .id = arena_printf(arena, "%s.%s", session->id, called->call),
                .session = arena_strdup(arena, session->id),
                .call = arena_strdup(arena, called->call),
                .name = arena_strdup(arena, called->name),
                .input = json_parse_object(arena, called->input),
                .room = room_of(called),
                .typed = turn->shell,
                .given = given_digests(arena, session),
            },
        .capability = self,
        .tool = row < 0 ? self->ops->unlisted : self->ops->tools[row],
        .next = map_get(self->sessions, session->id),
        .turn = turn->turn,
        .terms_arena = arena_new(),
    };
    assert(state->tool);
    err_t err;
    if (vault_get(arena, self->actor->home, work->secrets, &state->job.secrets, &err) != 0)
        state->secrets_error = arena_strdup(arena, err.text);
    state->job.policy = session_policy(arena, self->actor->home, session, &state->job.secrets.env);
    state->job.policy.sandbox =
        *(sandbox_t *)record_copy(arena, &kind_sandbox, &work->settings.sandbox);
    map_put(self->jobs, state->job.id, state);
    map_put(self->sessions, session->id, state);
    return state;
}

/* Takes the mode, the rules and the sandbox of the moment. True if they are not those it had. */
static bool update_terms(capability_t *self, job_state_t *state, const work_t *work)
{
    const session_t *session = &work->session;
    policy_t *terms = &state->terms;
    /* Under a later release's mode, the user decides. */
    session_mode_t mode =
        enum_is_known(&kind_session_mode, session->mode) ? session->mode : MODE_ASK;
    bool sandboxed = !state->job.typed && session_is_sandboxed(session, &work->settings);
    rules_t rules = rule_set_ref(&self->rule_set, work, self->actor->scratch);
    str_list_t granted = rule_set_granted(self->rule_set);
    if (terms->mode == mode && terms->sandboxed == sandboxed &&
        record_equal(&kind_rules, &terms->rules, &rules) &&
        str_list_equal(&terms->granted, &granted))
        return false;
    terms->mode = mode;
    terms->sandboxed = sandboxed;
    terms->rules = rule_set_ref(&self->rule_set, work, state->terms_arena);
    terms->granted = rule_set_granted(self->rule_set);
    return true;
}

static void update(capability_t *self, job_state_t *state, const work_t *work, const call_t *call)
{
    /* A verdict does not outlast its terms; nor a pause, which may have made the registry refuse
     * it. */
    if (update_terms(self, state, work) || state->unpauses != work->session.unpauses)
        state->judged = call_phase_none;
    state->unpauses = work->session.unpauses;
    state->waits = gate_wait(&work->session, call);
    state->gate = gate_state(&work->session, call);
    state->confinement = call->sandbox;
    if (call->phase != CALL_ASKING && !state->allowed)
        state->allowed = arena_strdup(state->terms_arena, call->summary);
    if (!state->hooks.decision)
        state->hooks = (hook_verdict_t){
            call->hooks.decision, .reason = arena_strdup(state->terms_arena, call->hooks.reason)};
    state->phase = call->phase;
    state->foreign = !text_equal(call->ledger, self->ledger);
    bool stops = session_is_ending(&work->session) && !atomic_exchange(&state->job.cancelled, true);
    if (stops && state->ran && !state->finished && state->tool->cancel)
        state->tool->cancel(self->owner, &state->job);
    advance(state);
    if (state->ran && !state->finished && state->tool->update)
        state->tool->update(self->owner, &state->job, &work->session);
}

static void drop(capability_t *self, job_state_t *state)
{
    state->dropped = true;
    state->job.cancelled = true;
    request_cancel(&state->report);
    if (state->ran && state->tool->drop)
        state->tool->drop(self->owner, &state->job);
    if (!state->work)
        state_free(state);
}

/* Drops the jobs whose calls have results, or wait for an answer: that may take days, and the call
 * is judged again afterwards. */
static void drop_finished(capability_t *self, const session_t *session)
{
    job_state_t *first = map_get(self->sessions, session->id);
    for (job_state_t **link = &first, *state; (state = *link);) {
        const call_t *call = session_call(session, state->job.call);
        if (call && (call->phase != CALL_ASKING || state->work)) {
            link = &state->next;
        } else {
            *link = state->next;
            drop(self, state);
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
        job_state_t *state =
            map_get(self->jobs, arena_printf(self->actor->scratch, "%s.%s", session->id, call));
        const call_t *open = session_call(session, call);
        if (state || open->phase != CALL_ASKING)
            update(self, state ? state : state_new(self, work, &called->tool_called), work, open);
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
        .jobs = map_new(),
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
    MAP_EACH (job_state_t, state, self->jobs, self->actor->scratch)
        state->job.cancelled = true;
    worker_destroy(&self->worker);
    map_destroy(&self->jobs, state_free);
    map_destroy(&self->sessions, NULL);
    rule_set_release(&self->rule_set);
    free(self->ledger);
    free(self);
    *self_p = NULL;
}

job_t *capability_job(capability_t *self, const char *id)
{
    job_state_t *state = map_get(self->jobs, id);
    return state && !state->dropped ? &state->job : NULL;
}
