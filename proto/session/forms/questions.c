#include "proto/session/forms/questions.h"

#include "proto/base/text.h"
#include "proto/session/session.h"

call_t *session_question(const session_t *session, const char *call)
{
    LIST_EACH (question, &session->questions)
        if (text_equal(question->call, call))
            return question;
    return NULL;
}

const char *questions_check(const session_t *session, const event_t *opened)
{
    const request_opened_event_t *request = &opened->request_opened;
    const call_t *call = session_call(session, request->call);
    const call_t *last = session_question(session, request->call);
    if (request->kind != REQUEST_QUESTION || request->host || request->step < 0)
        return "it is no question of a form";
    if (!call || call->phase != CALL_STARTED || session_is_ending(session))
        return "its call is not running";
    if (last && (last->phase == CALL_ASKING || last->step >= request->step))
        return "it does not follow the call's last question";
    return NULL;
}

call_t *questions_add(session_t *session, const event_t *opened, arena_t *arena)
{
    const call_t *call = session_call(session, opened->request_opened.call);
    call_t *question = session_question(session, call->call);
    if (!question)
        question = LIST_PUSH(arena, &session->questions);
    *question = (call_t){.call = call->call,
                         .name = call->name,
                         .seq = call->seq,
                         .step = opened->request_opened.step};
    return question;
}

void questions_forget(session_t *session)
{
    call_list_t *all = &session->questions;
    for (size_t i = all->count; i-- > 0;)
        if (all->items[i].phase != CALL_ASKING && !session_call(session, all->items[i].call))
            LIST_DROP(all, &all->items[i]);
}
