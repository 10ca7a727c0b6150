/* Answers to requests, and the rules that `session` and `always` make. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/db/log.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/session/save.h"
#include "proto/base/text.h"
#include "proto/session/connections.h"
#include "proto/session/rule.h"

/* The size of one answer's rules is bounded, since every later call has to carry them. */
enum { RULES_SIZE_MAX = 32 * KIB };

static bool makes_rules(const char *answer)
{
    return text_equal(answer, ANSWER_SESSION) || text_equal(answer, ANSWER_ALWAYS);
}

/* Those of the rules that the session does not have yet from such an answer. */
static str_list_t lacking(const txn_t *txn, const char *answer, const str_list_t *rules)
{
    str_list_t had = text_equal(answer, ANSWER_ALWAYS)
                         ? catalog_granted(txn->registry, txn->session.root)
                         : txn->session.granted_here;
    return rules_lacking(txn->registry->scratch, rules, &had);
}

static int check_answer(arena_t *arena, const answer_msg_t *answer, err_t *err)
{
    if (answer->rules.count && !makes_rules(answer->answer))
        return err_set(err, "only the answers session and always add rules; give one of those, or "
                            "leave out the rule");
    if (answer->rules.count > RULE_COUNT_MAX ||
        strlen(str_list_join(&answer->rules, "", arena)) > RULES_SIZE_MAX)
        return err_set(err,
                       "an answer adds at most %d rules, of %d KiB in all; put more in the config",
                       RULE_COUNT_MAX, RULES_SIZE_MAX / KIB);
    if (rule_check_all(arena, &answer->rules, err) != 0)
        return -1;
    LIST_EACH (rule, &answer->rules)
        if (rule_is_for_any_script(arena, *rule))
            return err_set(err, "%s would allow any script that is given as input; name the script",
                           *rule);
    return 0;
}

/* Checks an answer to an open request, and gives the rules that it adds. */
static int rules_of(const txn_t *txn, const answer_msg_t *answer, const call_t *call,
                    str_list_t *rules, err_t *err)
{
    *rules = answer->rules;
    if (rules->count && (call->kind != REQUEST_PERMISSION || session_is_hosted(&txn->session)))
        return err_set(err, "no rule can decide request %s; answer it without one", call->request);
    if (call->kind != REQUEST_PERMISSION)
        return 0;
    if (!answer_allows(answer->answer) && !text_equal(answer->answer, ANSWER_DENY))
        return err_set(
            err, "request %s is for a permission; answer it with allow, session, always or deny",
            call->request);
    if (!makes_rules(answer->answer))
        return 0;

    bool is_for_session = text_equal(answer->answer, ANSWER_SESSION);
    event_t event = txn_event(txn, call->opened);
    const request_opened_event_t *opened = &event.request_opened;
    if (!rules->count && event.type == EVENT_REQUEST_OPENED)
        *rules =
            is_for_session && opened->session_rules.count ? opened->session_rules : opened->rules;
    if (is_for_session && !rules->count)
        return err_set(err,
                       "request %s has no rule that the session could keep; answer it with allow",
                       call->request);
    *rules = lacking(txn, answer->answer, rules);
    if (is_for_session && txn->session.granted_here.count + rules->count > RULE_COUNT_MAX)
        return err_set(err,
                       "this session's answers have made %d rules, which is the limit; answer "
                       "with allow or always",
                       RULE_COUNT_MAX);
    return 0;
}

/* Adds an answer's rules to the topmost session, which passes them down to all its subagents. */
static void grant(registry_t *self, const char *id, const char *answer, const str_list_t *rules)
{
    session_t top;
    if (catalog_session(self, id, &top) != ROW_FOUND)
        return;
    /* A subagent whose job is over no longer shares its parent's rules. */
    for (session_t above; top.parent && catalog_session(self, top.parent, &above) == ROW_FOUND &&
                          session_subagent(&above, top.id);)
        top = above;
    txn_t txn;
    txn_begin(&txn, self, &top);
    if (text_equal(answer, ANSWER_ALWAYS)) {
        str_list_t all = catalog_granted(self, top.root);
        LIST_EACH (rule, rules)
            str_list_add(&all, *rule, self->scratch);
        catalog_put_granted(self, top.root, &all);
        txn_sync_granted(&txn);
    } else if (rules->count) {
        txn_add(&txn, (event_t){EVENT_SESSION_UPDATED, .session_updated.granted = *rules});
    }
    txn_save(&txn);
}

/* A command that is refused a host goes on, and has its own result. */
static void deny(txn_t *txn, const call_t *call, const char *text)
{
    int64_t turn = session_request_turn(&txn->session, call->call);
    turn = turn ? turn : txn->session.operation.last; /* a stop of that cancels a merge */
    if (!call->host)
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
    str_list_t rules;
    err_t err;
    if (rules_of(txn, answer, &call, &rules, &err) != 0) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "%s", err.text);
        return;
    }
    txn_add(txn,
            (event_t){EVENT_REQUEST_CLOSED, .turn = session_request_turn(&txn->session, call.call),
                      .request_closed = {call.request, answer->answer, answer->text}});
    /* The answer to a form's question is for the server, whose call goes on. */
    if (call.kind == REQUEST_QUESTION && !call.step)
        txn_finish_call(txn, call.call, RESULT_OK,
                        arena_printf(self->scratch, "The user answered: %s",
                                     whole_answer(self->scratch, answer->answer, answer->text)));
    else if (call.kind != REQUEST_QUESTION && !answer_allows(answer->answer))
        deny(txn, &call, answer->text);
    txn_save(txn);
    if (call.kind == REQUEST_PERMISSION && makes_rules(answer->answer))
        grant(self, txn->session.id, answer->answer, &rules);
    peer_done(self->peer, &in->header);
}

static void answer_late(const txn_t *txn, const envelope_t *in, const answer_msg_t *answer)
{
    registry_t *self = txn->registry;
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
    bool is_question =
        opened.request_opened.kind == REQUEST_QUESTION && !opened.request_opened.step;
    if (text_equal(first->answer, answer->answer) &&
        !lacking(txn, answer->answer, &answer->rules).count &&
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
    err_t err;
    if (check_answer(self->scratch, &answer, &err) != 0) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "%s", err.text);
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
        answer_late(&txn, in, &answer);
}

void on_list_granted(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const list_granted_msg_t *query = &in->msg.list_granted;
    str_list_t rules = catalog_granted(self, query->root);
    /* Removing a rule that is not there is no error, since the request may be a repeat. */
    LIST_EACH (rule, &rules) {
        if (text_equal(*rule, query->remove)) {
            LIST_DROP(&rules, rule);
            catalog_put_granted(self, query->root, &rules);
            break;
        }
    }
    peer_reply(self->peer, &in->header, &(msg_t){MSG_GRANTED, .granted = {rules}}, NULL);
}
