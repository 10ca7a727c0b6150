/* The effects of the events of tool calls, their requests, and what they leave running. */
#include "proto/session/connections.h"
#include "proto/session/fold.h"
#include "proto/session/forms/questions.h"
#include "proto/session/given.h"
#include "proto/session/repeats.h"
#include "proto/session/session.h"

static void on_called(session_t *self, const event_t *event, arena_t *arena)
{
    fold_advance(self);
    self->call_count++;
    call_t *call = LIST_PUSH(arena, &self->calls);
    *call = (call_t){
        .call = event->tool_called.call,
        .name = event->tool_called.name,
        .seq = event->seq,
        .phase = CALL_NEW,
    };
    repeats_on_called(self, call, event);
}

static void on_opened(session_t *self, const event_t *event, arena_t *arena)
{
    const request_opened_event_t *opened = &event->request_opened;
    call_t *call = opened->agent  ? LIST_PUSH(arena, &self->subagent_calls)
                   : opened->step ? questions_add(self, event, arena)
                   : opened->host ? connections_add(self, event, arena)
                                  : session_call(self, opened->call);
    if (opened->agent)
        *call = (call_t){.call = opened->call, .name = "agent", .agent = opened->agent};
    call->phase = CALL_ASKING;
    call->request = opened->request;
    call->kind = opened->kind;
    call->summary = opened->summary;
    call->opened = event->seq;
    call->host = opened->host;
}

/* An answer that does not allow a call is followed at once by its result. */
static void on_closed(session_t *self, const event_t *event, arena_t *arena)
{
    const char *answer = event->request_closed.answer;
    call_t *call = session_request(self, event->request_closed.request);
    if (call->agent) {
        LIST_DROP(&self->subagent_calls, call);
        return;
    }
    /* A person who answers in words has spoken; one who only allows a call has not. */
    if (answer && (call->kind == REQUEST_QUESTION || event->request_closed.text))
        repeats_reset(&self->repeats);
    if (call->step) {
        call->phase = CALL_STARTED;
        const char *more = event->request_closed.text;
        call->answer = answer && more ? arena_printf(arena, "%s %s", answer, more) : answer;
        return;
    }
    if (call->host) {
        connections_on_closed(call, &event->request_closed, arena);
        return;
    }
    *call = (call_t){.call = call->call,
                     .name = call->name,
                     .seq = call->seq,
                     .ledger = call->ledger,
                     .digest = call->digest,
                     .hooks = call->hooks,
                     .waits_from = call->waits_from,
                     .summary = answer_allows(answer) ? call->summary : NULL,
                     .phase = call->ledger            ? CALL_STARTED
                              : answer_allows(answer) ? CALL_ALLOWED
                                                      : CALL_NEW};
}

static void on_started(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    call_t *call = session_call(self, event->tool_started.call);
    call->phase = CALL_STARTED;
    call->ledger = event->tool_started.ledger;
    call->sandbox = event->tool_started.sandbox;
    if (call->waits_from)
        call->waits_from = event->time;
}

static void on_finished(session_t *self, const event_t *event, arena_t *arena)
{
    call_t *call = session_call(self, event->tool_finished.call);
    if (event->tool_finished.strays && !session_background(self, call->call))
        *LIST_PUSH(arena, &self->background) = (background_t){.call = call->call,
                                                              .turn = event->turn,
                                                              .ledger = call->ledger,
                                                              .sandbox = call->sandbox};
    LIST_EACH (one, &event->tool_finished.instructions)
        given_add(self, one->source, event->turn, arena);
    repeats_on_finished(self, call, event, arena);
    LIST_DROP(&self->calls, call);
}

static void on_task_started(session_t *self, const event_t *event, arena_t *arena)
{
    const call_t *call = session_call(self, event->task_started.call);
    repeats_on_task_started(&self->repeats, event->task_started.task);
    /* The user stopped the turn before hearing of this task, and so could not have spared it. */
    *LIST_PUSH(arena, &self->background) =
        (background_t){call->call,    event->task_started.task, event->turn, call->ledger,
                       call->sandbox, session_is_ending(self)};
}

static void on_task_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    background_t *running = session_task(self, event->task_ended.task);
    if (event->task_ended.strays)
        running->task = NULL;
    else
        LIST_DROP(&self->background, running);
}

static void on_strays_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    LIST_DROP(&self->background, session_background(self, event->strays_ended.call));
}

effect_fn *const fold_call_effects[EVENT_COUNT] = {
    [EVENT_TOOL_CALLED] = on_called,        [EVENT_REQUEST_OPENED] = on_opened,
    [EVENT_REQUEST_CLOSED] = on_closed,     [EVENT_TOOL_STARTED] = on_started,
    [EVENT_TOOL_FINISHED] = on_finished,    [EVENT_STRAYS_ENDED] = on_strays_ended,
    [EVENT_TASK_STARTED] = on_task_started, [EVENT_TASK_ENDED] = on_task_ended,
};
