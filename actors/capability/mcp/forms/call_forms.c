#include "actors/capability/mcp/forms/call_forms.h"

#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/session/forms/questions.h"
#include "proto/session/session.h"

#include <json-c/linkhash.h>

const char *call_forms_add_round(open_call_t *self, json_object *requests)
{
    arena_t *scratch = self->servers->mcp->actor->scratch;
    if (!json_is(requests, json_type_object))
        return NULL;
    json_object_object_foreach (requests, key, request) {
        if (!text_equal(json_str(request, "method"), METHOD_ELICIT))
            return "only forms can be filled in";
        buf_t id = {0};
        json_put_str(&id, key);
        const char *fault = interview_add(&self->sent.interview, self->job->arena, scratch,
                                          buf_finish(&id, scratch), json_get(request, "params"));
        if (fault)
            return fault;
    }
    return NULL;
}

/* Gives a form its result, at once or with the next round. */
static void settle_form(open_call_t *self, const char *id, const char *result)
{
    sent_t *sent = &self->sent;
    arena_t *arena = self->job->arena;
    if (self->conn) {
        *LIST_PUSH(arena, &sent->settled) = arena_strdup(arena, id);
        sent->reply = arena_strdup(arena, result);
        sent->reply_number = connection_respond(self->conn, id, result, 0);
    } else {
        *LIST_PUSH(arena, &sent->responses) = arena_printf(arena, "%s:%s", id, result);
    }
    interview_drop(&sent->interview, id);
}

void call_forms_settle_all(open_call_t *self, const char *result)
{
    for (const char *id; (id = interview_current(&self->sent.interview));)
        settle_form(self, id, result);
}

static void report(open_call_t *self, event_t event)
{
    event.turn = self->servers->turn.number;
    watcher_report(self->servers->mcp->actor->peer, &self->report,
                   (report_msg_t){self->job->session, .events = LIST_ONE(&event)});
}

void call_forms_ask(open_call_t *self)
{
    const interview_t *interview = &self->sent.interview;
    if (self->question.phase == CALL_ASKING) {
        if (!interview_awaits(interview, &self->question))
            report(self, (event_t){EVENT_REQUEST_CLOSED,
                                   .request_closed.request = self->question.request});
    } else if (interview_current(interview)) {
        request_opened_event_t question =
            interview_question(interview, self->servers->mcp->actor->scratch, &self->slot->server,
                               &self->job->secrets);
        question.call = self->job->call;
        report(self, (event_t){EVENT_REQUEST_OPENED, .request_opened = question});
    }
}

static void take_answer(open_call_t *self, const char *answer)
{
    interview_t *interview = &self->sent.interview;
    const char *result = answer ? interview_take(interview, self->job->arena,
                                                 self->servers->mcp->actor->scratch, answer)
                                : FORM_CANCELLED;
    if (result)
        settle_form(self, interview_current(interview), result);
    self->round_count = 0;
}

bool call_forms_take_answer(open_call_t *self, const session_t *session)
{
    const job_t *job = self->job;
    interview_t *interview = &self->sent.interview;
    const call_t *question = session_question(session, job->call);
    self->unattended = session_current(session)->unattended;
    if (!question)
        return false;
    self->question = (call_t){.phase = question->phase,
                              .step = question->step,
                              .request = text_equal(self->question.request, question->request)
                                             ? self->question.request
                                             : arena_strdup(job->arena, question->request)};
    /* The row is behind the log only if a full disk kept it from being saved. */
    if (question->step > interview->step + 1)
        interview->step = question->step;
    if (question->phase == CALL_ASKING || !interview_awaits(interview, question))
        return false;
    take_answer(self, question->answer);
    return true;
}
