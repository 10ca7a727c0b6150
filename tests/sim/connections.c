/* Stands in for the proxies, and for the shell's side of them: a command in the sandbox wants up to
 * two hosts for as long as it runs. Also the guarantees for hosts, and for where a command runs. */
#include "tests/sim/sim.h"

#include "actors/capability/lib/policy/hosts.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/session/connections.h"
#include "proto/session/session.h"

#include <inttypes.h>

typedef struct {
    peer_t *peer;
    watcher_t watcher;
    map_t *reports; /* a request_t for each connection */
} stand_in_t;

static bool is_for(const event_t *event, const char *call, const char *host)
{
    return event->type == EVENT_REQUEST_OPENED && !event->copied &&
           text_equal(event->request_opened.call, call) &&
           text_equal(event->request_opened.host, host);
}

/* The event that closed the request which this one opened, or NULL. */
static const event_t *closing_of(const event_list_t *log, const event_t *opened)
{
    LIST_EACH (event, log)
        if (event->type == EVENT_REQUEST_CLOSED &&
            text_equal(event->request_closed.request, opened->request_opened.request))
            return event;
    return NULL;
}

/* What the user has answered for this call and host, or NULL. */
static const char *answer_for(const event_list_t *log, const char *call, const char *host)
{
    LIST_EACH (event, log) {
        const event_t *closed = is_for(event, call, host) ? closing_of(log, event) : NULL;
        if (closed && closed->request_closed.answer)
            return closed->request_closed.answer;
    }
    return NULL;
}

static void want(stand_in_t *self, const work_t *work, const char *call, const char *name)
{
    arena_t *arena = self->peer->scratch;
    const session_t *session = &work->session;
    policy_t policy = {.mode = session->mode, .sandboxed = true};
    LIST_EACH (rule, &session->granted)
        *LIST_PUSH(arena, &policy.granted) = *rule;
    LIST_EACH (rule, &session->granted_here)
        *LIST_PUSH(arena, &policy.granted) = *rule;
    destination_t destination = {name, .port = 443};
    const char *host = destination_text(arena, &destination);
    verdict_t verdict = {0};
    policy_judge_host(arena, &policy, &destination, &verdict);

    admission_t admission = connection_admit(arena, session, call, host, &verdict);
    if (admission.kind == ADMISSION_ALLOW && verdict.decision != DECISION_ALLOW) {
        const char *answer = answer_for(oracle_events(session->id), call, host);
        DEMAND(answer && !text_equal(answer, ANSWER_DENY), "G44: %s was reached unasked", host);
        tally.hosts_allowed++;
    }
    tally.hosts_refused += admission.kind == ADMISSION_REFUSE;
    if (admission.kind != ADMISSION_ASK)
        return;
    const char *key = arena_printf(arena, "%s.%s %s", session->id, call, host);
    if (!map_get(self->reports, key))
        map_put(self->reports, key, arena_alloc(world.arena, sizeof(request_t)));
    watcher_report(self->peer, map_get(self->reports, key), session->id,
                   (event_list_t)LIST_ONE(&admission.request));
}

static void want_some(stand_in_t *self, const work_t *work, const char *call)
{
    if (chance(40))
        want(self, work, call, "one.example");
    if (chance(20))
        want(self, work, call, "other.example");
}

static void on_work(void *context, const work_t *work)
{
    const session_t *session = &work->session;
    DEMAND(!session->background.count || work->settings.model, "a task's rules did not come");
    LIST_EACH (call, &session->calls)
        if (call->sandbox)
            want_some(context, work, call->call);
    LIST_EACH (running, &session->background)
        if (running->sandbox)
            want_some(context, work, running->call);
    LIST_EACH (known, &session->connections)
        DEMAND(session_call(session, known->call) || session_background(session, known->call),
               "a host is remembered for %s, of which nothing runs", known->call);
}

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    static const watcher_ops_t ops = {.on_work = on_work};
    stand_in_t *self = arena_alloc(world.arena, sizeof *self);
    *self = (stand_in_t){.peer = actor->peer, .reports = map_new()};
    watcher_start(&self->watcher, self->peer, ROLE_SHELL, &ops, self);
    return self;
}

static void destroy(void *state)
{
    map_destroy(&((stand_in_t *)state)->reports, NULL);
}

const behaviour_t proxy_stand_in = {NAME_PROXY, .format = 1, .start = start, .destroy = destroy};

/* The guarantees. */

/* What a session's log says of the turn that an event is of, and of one call. */
typedef struct {
    session_mode_t mode;
    bool sandboxed, typed, unattended;
    const char *tool;
    bool started, finished, is_task, task_ended;
} standing_t;

static standing_t standing_of(const event_list_t *log, int64_t turn, const char *call)
{
    standing_t self = {0};
    toggle_t chosen = toggle_none;
    toggle_t latest = toggle_none;
    toggle_t set = toggle_none;
    const char *task = session_task_of_call(world.arena, call);
    LIST_EACH (event, log) {
        if (event->type == EVENT_SESSION_CREATED) {
            self.mode = event->session_created.mode;
            chosen = event->session_created.sandbox;
        } else if (event->type == EVENT_SESSION_UPDATED) {
            self.mode = event->session_updated.mode ? event->session_updated.mode : self.mode;
            chosen = event->session_updated.sandbox ? event->session_updated.sandbox : chosen;
        } else if (event->type == EVENT_SETTINGS) {
            latest = event->settings.settings.sandbox.state;
        } else if (event->type == EVENT_PROMPT && event->turn == turn && !event->prompt.steer) {
            set = latest;
            self.typed = event->prompt.shell;
            self.unattended = event->prompt.unattended;
        } else if (event->type == EVENT_TOOL_CALLED && text_equal(event->tool_called.call, call)) {
            self.tool = event->tool_called.name;
        }
        self.started |=
            event->type == EVENT_TOOL_STARTED && text_equal(event->tool_started.call, call);
        self.finished |=
            event->type == EVENT_TOOL_FINISHED && text_equal(event->tool_finished.call, call);
        self.is_task |=
            event->type == EVENT_TASK_STARTED && text_equal(event->task_started.task, task);
        self.task_ended |=
            event->type == EVENT_TASK_ENDED && text_equal(event->task_ended.task, task);
    }
    self.sandboxed = (chosen ? chosen : set) != TOGGLE_OFF;
    return self;
}

static void judge_request(const event_list_t *log, const event_t *event)
{
    const request_opened_event_t *opened = &event->request_opened;
    standing_t call = standing_of(log, event->turn, opened->call);
    DEMAND(call.is_task ? !call.task_ended : call.started && !call.finished,
           "G44: a host was asked about for what does not run");
    DEMAND(!call.unattended, "G44: an unattended turn asked about a host");
    LIST_EACH (earlier, log) {
        if (!is_for(earlier, opened->call, opened->host))
            continue;
        const event_t *closed = closing_of(log, earlier);
        DEMAND(closed && !closed->request_closed.answer, "G11: a host was asked about twice");
    }
    tally.task_hosts += call.finished;
}

static void judge_start(const event_list_t *log, const event_t *event)
{
    standing_t call = standing_of(log, event->turn, event->tool_started.call);
    bool is_bash = text_equal(call.tool, "bash");
    confinement_t confinement = event->tool_started.sandbox;
    DEMAND(confinement || !is_bash || call.typed || !call.sandboxed || call.mode != MODE_AUTO,
           "G45: a command of auto was started outside the sandbox");
    DEMAND(!confinement || (is_bash && !call.typed), "what the user typed was confined");
    tally.confined += confinement != confinement_none;
}

void connections_judge(const event_list_t *log, const event_t *event)
{
    if (event->type == EVENT_REQUEST_OPENED && event->request_opened.host)
        judge_request(log, event);
    if (event->type == EVENT_TOOL_STARTED)
        judge_start(log, event);
    if (event->type != EVENT_TURN_ENDED)
        return;
    LIST_EACH (opened, log)
        DEMAND(opened->type != EVENT_REQUEST_OPENED || opened->copied ||
                   opened->turn != event->turn || closing_of(log, opened),
               "G11: turn %" PRId64 " ended with a request open", event->turn);
}
