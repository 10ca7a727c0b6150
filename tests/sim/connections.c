/* Stands in for the proxies (actors/capability/lib/keepers/proxy.h): a running command wants up to
 * two hosts, at random. It also checks the guarantees for hosts, and for where a command runs. */
#include "tests/sim/sim.h"

#include "actors/capability/lib/keepers/proxy.h"
#include "proto/base/text.h"
#include "proto/session/connections.h"
#include "proto/session/session.h"

#include <inttypes.h>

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

/* The shell's decisions are checked as it makes them. */
WRAPPER(connection_admit);
admission_t __wrap_connection_admit(arena_t *arena, const session_t *session, const char *call,
                                    const char *host, const verdict_t *verdict)
{
    DEMAND(verdict->decision != DECISION_FAIL, "a task's rules did not come");
    LIST_EACH (known, &session->connections)
        DEMAND(session_call(session, known->call) || session_background(session, known->call) ||
                   text_equal(session->script.id, known->call),
               "a host is remembered for %s, of which nothing runs", known->call);
    admission_t admission = __real_connection_admit(arena, session, call, host, verdict);
    DEMAND(!admission.refusal == (admission.kind != ADMISSION_REFUSE),
           "a refusal must say why, and only a refusal");
    if (admission.kind == ADMISSION_ALLOW && verdict->decision != DECISION_ALLOW) {
        const char *answer = answer_for(oracle_events(session->id), call, host);
        DEMAND(answer && !text_equal(answer, ANSWER_DENY), "G44: %s was reached unasked", host);
    }
    return admission;
}

host_questions_t proxy_questions(keepers_t *keepers, arena_t *arena, const char *id)
{
    (void)keepers, (void)id;
    host_questions_t questions = {0};
    if (chance(40))
        *LIST_PUSH(arena, &questions) = (host_question_t){"one", {"one.example", .port = 443}};
    if (chance(20))
        *LIST_PUSH(arena, &questions) = (host_question_t){"other", {"other.example", .port = 443}};
    return questions;
}

void proxy_answer(keepers_t *keepers, const char *id, const host_question_t *question,
                  const char *refusal)
{
    (void)keepers;
    trace("the proxy of %s is told of %s: %s", id, question->destination.host,
          refusal ? refusal : "allowed");
    tally.hosts_allowed += !refusal;
    tally.hosts_refused += refusal != NULL;
}

str_list_t proxy_refusals(keepers_t *keepers, arena_t *arena, const char *id)
{
    (void)keepers, (void)arena, (void)id;
    return (str_list_t){0};
}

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
        self.started |=
            event->type == EVENT_SCRIPT_STARTED && text_equal(event->script_started.script, call);
        self.finished |=
            event->type == EVENT_SCRIPT_ENDED && text_equal(event->script_ended.script, call);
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
