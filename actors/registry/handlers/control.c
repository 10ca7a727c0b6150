/* What a user does to work that is under way: stops, pauses, answers, and the rules that `always`
 * makes. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/db/log.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/session/save.h"
#include "proto/base/text.h"

/* A longer pause has no end. */
#define PAUSE_MS_MAX (INT64_C(1) << 48)

void on_stop(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const stop_msg_t *stop = &in->msg.stop;
    txn_t txn;
    if (!txn_open(&txn, self, in, stop->session))
        return;
    if (txn_stop(&txn, (stop_event_t){stop->first, stop->last, stop->tasks, NULL}))
        txn_save(&txn);
    peer_done(self->peer, &in->header);
}

void on_kill_task(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const kill_task_msg_t *kill = &in->msg.kill_task;
    txn_t txn;
    task_row_t row;
    if (!txn_open(&txn, self, in, kill->session))
        return;
    const background_t *running = session_task(&txn.session, kill->task);
    if (!running && !log_need_task(self, in, kill->session, kill->task, &row))
        return;
    if (running && !running->stopping) {
        txn_add(&txn, (event_t){EVENT_STOP, .stop = {.task = kill->task}});
        txn_save(&txn);
    }
    peer_done(self->peer, &in->header);
}

void on_pause(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const pause_msg_t *pause = &in->msg.pause;
    txn_t txn;
    if (!txn_open(&txn, self, in, pause->session))
        return;
    int64_t for_ms = pause->for_ms < PAUSE_MS_MAX ? pause->for_ms : 0;
    int64_t until = for_ms > 0 ? self->peer->wall_ms + for_ms : 0;
    if (!txn.session.paused || until != txn.session.pause_ends)
        txn_try(&txn, (event_t){EVENT_SESSION_PAUSED, .session_paused = {until}});
    txn_save(&txn);
    peer_done(self->peer, &in->header);
}

void on_unpause(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const unpause_msg_t *unpause = &in->msg.unpause;
    txn_t txn;
    if (!txn_open(&txn, self, in, unpause->session))
        return;
    if (!unpause->until || unpause->until == txn.session.pause_ends)
        txn_try(&txn, (event_t){.type = EVENT_SESSION_UNPAUSED});
    txn_save(&txn);
    peer_done(self->peer, &in->header);
}

static void grant(txn_t *txn, const call_t *call)
{
    registry_t *self = txn->registry;
    event_t opened = txn_event(txn, call->opened);
    if (opened.type != EVENT_REQUEST_OPENED)
        return;
    str_list_t rules = catalog_granted(self, txn->session.root);
    LIST_EACH (rule, &opened.request_opened.rules)
        str_list_add(&rules, *rule, self->scratch);
    catalog_put_granted(self, txn->session.root, &rules);
    txn_sync_granted(txn);
}

static void deny(txn_t *txn, const call_t *call, const char *text)
{
    int64_t turn = session_current(&txn->session)->turn;
    txn_finish_call(txn, call->call, RESULT_DENIED,
                    text ? arena_printf(txn->registry->scratch,
                                        "The user declined this call, and said: %s", text)
                         : "The user declined this call.");
    if (!text)
        txn_stop(txn, (stop_event_t){.first = turn, .last = turn});
}

/* The option and what was typed beside it. */
static const char *whole_answer(arena_t *arena, const char *answer, const char *text)
{
    return text ? arena_printf(arena, "%s\n%s", answer, text) : answer;
}

static void answer_open(txn_t *txn, const envelope_t *in, const answer_msg_t *answer, call_t call)
{
    registry_t *self = txn->registry;
    bool always = text_equal(answer->answer, ANSWER_ALWAYS);
    bool denies = text_equal(answer->answer, ANSWER_DENY);
    if (call.kind == REQUEST_PERMISSION && !always && !denies &&
        !text_equal(answer->answer, ANSWER_ALLOW)) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "request %s is for a permission; answer it with allow, always or deny",
                    call.request);
        return;
    }
    txn_add(txn, (event_t){EVENT_REQUEST_CLOSED, .turn = session_current(&txn->session)->turn,
                           .request_closed = {call.request, answer->answer, answer->text}});
    if (call.kind == REQUEST_QUESTION)
        txn_finish_call(txn, call.call, RESULT_OK,
                        arena_printf(self->scratch, "The user answered: %s",
                                     whole_answer(self->scratch, answer->answer, answer->text)));
    else if (always)
        grant(txn, &call);
    else if (denies)
        deny(txn, &call, answer->text);
    txn_save(txn);
    peer_done(self->peer, &in->header);
}

static void answer_late(registry_t *self, const envelope_t *in, const answer_msg_t *answer)
{
    arena_t *scratch = self->scratch;
    event_t opened;
    event_t closed;
    if (!log_closed_request(self, answer->session, answer->request, &opened, &closed)) {
        peer_refuse(self->peer, &in->header, REFUSAL_UNKNOWN,
                    "this session has no request \"%.100s\"; `troupe show` lists the open ones",
                    answer->request);
        return;
    }
    const request_closed_event_t *first = &closed.request_closed;
    bool is_question = opened.request_opened.kind == REQUEST_QUESTION;
    if (text_equal(first->answer, answer->answer) &&
        (!is_question || !answer->text || text_equal(first->text, answer->text))) {
        peer_done(self->peer, &in->header);
    } else if (is_question && !answer->settings.model) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "the question is no longer open, and this answer came with no model or key "
                    "for a turn of its own; send it as a prompt");
    } else if (is_question) {
        const char *text =
            arena_printf(scratch, "You asked: %s\nMy answer: %s", opened.request_opened.summary,
                         whole_answer(scratch, answer->answer, answer->text));
        prompts_accept(
            self, in,
            &(prompt_msg_t){
                .key = arena_printf(scratch, "%s %s %s", answer->session, answer->request, text),
                .session = answer->session,
                .settings = answer->settings,
                .text = text,
                .origin = ORIGIN_ANSWER,
            });
    } else {
        peer_refuse(
            self->peer, &in->header, REFUSAL_STALE,
            "request %s was %s%s already, so this answer has no effect; send a new prompt instead",
            answer->request, first->answer ? "answered with " : "withdrawn",
            first->answer ? first->answer : "");
    }
}

void on_answer(void *context, const envelope_t *in)
{
    registry_t *self = context;
    answer_msg_t answer = in->msg.answer;
    if (text_is_blank(answer.text))
        answer.text = NULL;
    if (text_is_blank(answer.answer) ||
        strlen(whole_answer(self->scratch, answer.answer, answer.text)) > RESULT_SIZE_MAX - KIB) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "an answer is 1 byte to %d KiB of text; send more as a prompt",
                    RESULT_SIZE_MAX / KIB - 1);
        return;
    }
    txn_t txn;
    if (!txn_open(&txn, self, in, answer.session))
        return;
    const call_t *call = session_request(&txn.session, answer.request);
    if (call && call->agent) {
        if (!txn_open(&txn, self, in, call->agent))
            return;
        call = session_request(&txn.session, answer.request);
    }
    if (call)
        answer_open(&txn, in, &answer, *call);
    else
        answer_late(self, in, &answer);
}

void on_list_granted(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const list_granted_msg_t *query = &in->msg.list_granted;
    str_list_t rules = catalog_granted(self, query->root);
    /* One that is not there is no mistake here, since this may be a repeat. */
    LIST_EACH (rule, &rules) {
        if (text_equal(*rule, query->remove)) {
            LIST_DROP(&rules, rule);
            catalog_put_granted(self, query->root, &rules);
            break;
        }
    }
    peer_reply(self->peer, &in->header, &(msg_t){MSG_GRANTED, .granted = {rules}}, NULL);
}
