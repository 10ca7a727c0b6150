#include "tools/acp/asks.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/acp/call_view.h"
#include "tools/client/draft.h"
#include "tools/client/requests.h"

#include <ctype.h>
#include <inttypes.h>

/* A request to the editor that has had no response. One for permission is kept while the host's
 * request is open, even if a later copy has replaced it. A question is kept longer, since a late
 * answer to it becomes a prompt. */
typedef struct {
    int64_t id;
    char *session;
    char *request;
    request_kind_t kind;
    char *preset;        /* a question's default, or NULL */
    bool is_from_server; /* an MCP server is the one that asks */
    bool withdrawn;
} ask_t;

static const char *key_of(editor_t *editor, int64_t id)
{
    return arena_printf(editor->scratch, "%" PRId64, id);
}

void asks_forget(void *object)
{
    ask_t *ask = object;
    free(ask->session);
    free(ask->request);
    free(ask->preset);
    free(ask);
}

/* Asking. */

static int64_t remember(open_session_t *open, const request_opened_event_t *opened)
{
    ask_t *ask = mem_alloc(sizeof *ask);
    *ask = (ask_t){++open->editor->serial, mem_strdup(open->id), mem_strdup(opened->request),
                   .kind = opened->kind, .is_from_server = opened->step};
    mem_assign(&ask->preset, opened->preset);
    map_put(open->editor->asks, key_of(open->editor, ask->id), ask);
    return ask->id;
}

static const char *kind_of(const char *answer)
{
    if (text_equal(answer, ANSWER_DENY))
        return "reject_once";
    return text_equal(answer, ANSWER_ALLOW) ? "allow_once" : "allow_always";
}

static void put_option(buf_t *out, arena_t *arena, const choice_t *choice)
{
    char *name = arena_strdup(arena, choice->meaning);
    *name = (char)toupper((unsigned char)*name);
    json_put_comma(out);
    json_format(out, "{'optionId':%s,'name':%s,'kind':%s}", choice->answer, name,
                kind_of(choice->answer));
}

static void ask_permission(open_session_t *open, const request_opened_event_t *opened)
{
    arena_t *arena = open->editor->scratch;
    const open_call_t *own = timeline_asker(&open->updates->timeline, opened);
    const open_call_t view = own ? *own : call_view_stand_in(arena, opened);
    buf_t call = {0};
    call_view_put(&call, &view, opened->detail, open->state->cwd);
    buf_t options = {0};
    choice_list_t choices = request_choices(arena, open->state, opened);
    LIST_EACH (choice, &choices)
        if (choice->answer)
            put_option(&options, arena, choice);
    jsonrpc_put_request(open->editor->out, remember(open, opened), "session/request_permission",
                        "{'sessionId':%s,'toolCall':{'toolCallId':%s%j},'options':[%j]}", open->id,
                        view.id, buf_finish(&call, arena), buf_finish(&options, arena));
}

/* An MCP server's question has a detail that adds to its summary. In any other question, the detail
 * is the whole text. */
static const char *question_of(arena_t *arena, const request_opened_event_t *opened)
{
    if (opened->step && opened->detail)
        return ARENA_CONCAT(arena, opened->summary, "\n\n", opened->detail);
    return opened->detail ? opened->detail : opened->summary;
}

static void ask_in_form(open_session_t *open, const request_opened_event_t *opened)
{
    buf_t fields = {0};
    json_format(&fields, "'properties':{'answer':{'type':'string','title':%s,'default':%S",
                opened->field ? opened->field : "Answer",
                text_is_blank(opened->preset) ? NULL : opened->preset);
    if (opened->options.count) {
        json_put_key(&fields, "enum");
        record_put_json(&fields, &kind_str_list, &opened->options);
        json_format(&fields, "},'text':{'type':'string','title':'Or in your own words'}}");
    } else {
        json_format(&fields, opened->preset ? "}}" : "}},'required':['answer']");
    }
    jsonrpc_put_request(open->editor->out, remember(open, opened), "elicitation/create",
                        "{'sessionId':%s,'toolCallId':%s,'mode':'form','message':%s,"
                        "'requestedSchema':{'type':'object',%j}}",
                        open->id, opened->agent ? opened->request : opened->call,
                        question_of(open->editor->scratch, opened),
                        buf_finish(&fields, open->editor->scratch));
}

static void ask_in_words(open_session_t *open, const request_opened_event_t *opened)
{
    buf_t text = {0};
    buf_printf(&text, "%s\n", question_of(open->editor->scratch, opened));
    LIST_EACH (option, &opened->options)
        buf_printf(&text, "\n- %s", *option);
    if (!text_is_blank(opened->preset))
        buf_printf(&text, "\n\n*The default is* %s", opened->preset);
    buf_printf(&text, "\n\n*To answer, run* `troupe answer %s TEXT`", open->id);
    editor_remark(open->editor, open->id, buf_finish(&text, open->editor->scratch));
}

static bool is_pending(open_session_t *open, const char *request)
{
    MAP_EACH (ask_t, ask, open->editor->asks, open->editor->scratch)
        if (!ask->withdrawn && text_equal(ask->session, open->id) &&
            text_equal(ask->request, request))
            return true;
    return false;
}

static void ask_about(open_session_t *open, const call_t *call)
{
    const request_opened_event_t *opened =
        timeline_request(&open->updates->timeline, call->request);
    if (!opened || map_get(open->updates->asked, call->request))
        return;
    map_put(open->updates->asked, call->request, open);
    if (is_pending(open, call->request))
        return;
    if (call->kind == REQUEST_PERMISSION)
        ask_permission(open, opened);
    else
        (open->editor->shows_forms ? ask_in_form : ask_in_words)(open, opened);
}

void asks_reconcile(open_session_t *open, const session_t *state)
{
    asks_withdraw(open, state);
    call_list_t calls = session_requests(state, open->editor->scratch);
    LIST_EACH (call, &calls)
        ask_about(open, call);
}

static void withdraw(editor_t *editor, ask_t *ask)
{
    if (!ask->withdrawn)
        jsonrpc_put_notification(editor->out, "$/cancel_request", "{'requestId':%i}", ask->id);
    ask->withdrawn = true;
}

void asks_withdraw(open_session_t *open, const session_t *state)
{
    editor_t *editor = open->editor;
    MAP_EACH (ask_t, ask, editor->asks, editor->scratch) {
        if (!text_equal(ask->session, open->id) || (state && session_request(state, ask->request)))
            continue;
        withdraw(editor, ask);
        if (ask->kind == REQUEST_PERMISSION) {
            map_remove(editor->asks, key_of(editor, ask->id));
            asks_forget(ask);
        }
    }
}

void asks_repeat(open_session_t *open)
{
    MAP_EACH (ask_t, ask, open->editor->asks, open->editor->scratch)
        if (text_equal(ask->session, open->id))
            withdraw(open->editor, ask);
    map_destroy(&open->updates->asked, NULL);
    open->updates->asked = map_new();
}

/* Answering. */

static const char *verdict_in(json_object *result)
{
    json_object *outcome = json_get(result, "outcome");
    const char *option = json_str(outcome, "optionId");
    return request_is_verdict(option) && text_equal(json_str(outcome, "outcome"), "selected")
               ? option
               : NULL;
}

static const char *field_in(json_object *result, const char *name)
{
    const char *text = json_str(json_get(result, "content"), name);
    return text_equal(json_str(result, "action"), "accept") && !text_is_blank(text) ? text : NULL;
}

/* An MCP server takes one value. Typed text wins over a chosen option, since the form may have left
 * the default chosen. A server's question can also be declined, which the model's cannot. */
static answer_msg_t answer_in(const ask_t *ask, json_object *result)
{
    if (ask->kind == REQUEST_PERMISSION)
        return (answer_msg_t){.answer = verdict_in(result)};
    const char *action = json_str(result, "action");
    const char *chosen = field_in(result, "answer");
    const char *typed = field_in(result, "text");
    if (ask->is_from_server && text_equal(action, "decline"))
        return (answer_msg_t){.answer = ANSWER_DENY};
    if (typed && (!chosen || ask->is_from_server))
        return (answer_msg_t){.answer = typed};
    if (!chosen && text_equal(action, "accept"))
        return (answer_msg_t){.answer = ask->preset};
    return (answer_msg_t){.answer = chosen, .text = typed};
}

typedef struct {
    answer_msg_t answer;
    secrets_t secrets;
    const char *config; /* the path */
    const session_t *session;
    int result;
    err_t err;
} answering_t;

static void on_answered(op_t *op, const msg_t *reply)
{
    (void)reply;
    op_drop(op);
}

static void tell_unanswered(op_t *op)
{
    if (op->open->updates)
        editor_notice(op->editor, op->open->id,
                      arena_printf(op->editor->scratch,
                                   "That answer had no effect; `troupe show %s` says what is open",
                                   op->open->id));
}

static void send_answer(op_t *op)
{
    const answering_t *self = op->own;
    if (self->result != 0)
        op_fail(op, JSONRPC_INTERNAL_ERROR, "%s", self->err.text);
    else
        op_ask(op, &(msg_t){MSG_ANSWER, .answer = self->answer}, &self->secrets, on_answered);
}

static void make_settings(op_t *op)
{
    answering_t *self = op->own;
    self->result = draft_answer(op->arena, self->config, self->session, &self->answer,
                                &self->secrets, &self->err);
}

static void on_found(op_t *op, const msg_t *reply)
{
    answering_t *self = op->own;
    self->config = op->editor->home->config;
    self->session = record_copy(op->arena, &kind_session, &reply->found.session);
    op_offload(op, make_settings, send_answer);
}

/* A late answer to a question becomes a prompt, so the answer carries the settings of one. */
static void answer_question(op_t *op)
{
    op_find_session(op, op->open->id, on_found);
}

/* Repeats a question as text after its form was declined, since the question is still open. */
static void repeat_in_words(editor_t *editor, const ask_t *ask)
{
    open_session_t *open = map_get(editor->sessions, ask->session);
    const request_opened_event_t *opened =
        open && open->updates ? timeline_request(&open->updates->timeline, ask->request) : NULL;
    if (opened)
        ask_in_words(open, opened);
}

op_t *asks_on_response(editor_t *editor, const jsonrpc_t *response, arena_t **arena_p,
                       const char **session)
{
    const char *key = key_of(editor, response->number);
    ask_t *ask = map_get(editor->asks, key);
    if (!ask)
        return NULL;
    map_remove(editor->asks, key);
    arena_adopt(*arena_p, ask, asks_forget);

    answer_msg_t answer = answer_in(ask, response->result);
    answer.session = ask->session;
    answer.request = ask->request;
    if (answer.answer) {
        op_t *op =
            op_new(editor, arena_p, ask->kind == REQUEST_QUESTION ? answer_question : send_answer);
        answering_t *answering = op->own = arena_alloc(op->arena, sizeof *answering);
        answering->answer = answer;
        op->undo = tell_unanswered;
        /* A stale answer has lost to another client's, or to a stop, and needs no notice. But an
         * MCP server may have timed out, and then the user must hear that the answer was not
         * delivered. */
        op->harmless = ask->is_from_server ? refusal_none : REFUSAL_STALE;
        *session = ask->session;
        return op;
    }
    if (ask->kind == REQUEST_QUESTION && !ask->withdrawn &&
        !text_equal(json_str(response->result, "action"), "cancel"))
        repeat_in_words(editor, ask);
    return NULL;
}
