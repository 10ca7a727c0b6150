#include "actors/registry/session/requests.h"

#include "proto/base/text.h"
#include "proto/net/host_pattern.h"
#include "proto/session/connections.h"
#include "proto/session/rule.h"

#include <inttypes.h>

enum { SUMMARY_SIZE_MAX = 500 };

void txn_release(txn_t *self, reason_t reason)
{
    if (session_has_executor(&self->session))
        txn_add(self, (event_t){EVENT_TURN_RELEASED, .turn = session_current(&self->session)->turn,
                                .turn_released = {.reason = reason}});
}

const char *txn_open_request(txn_t *self, event_t event)
{
    arena_t *scratch = self->registry->scratch;
    request_opened_event_t *opened = &event.request_opened;
    if (opened->host && !connection_report_is_new(&self->session, opened))
        return "that host has been asked about";
    opened->request = arena_printf(scratch, "r%" PRId64, txn_next_seq(self));
    opened->summary = text_line(scratch, opened->summary, SUMMARY_SIZE_MAX);
    const char *invalid = txn_try(self, event);
    /* With no call open a reply may be streaming, and the lease ends with that step instead. */
    if (!invalid && self->session.calls.count)
        txn_release(self, REASON_REQUEST);
    return invalid;
}

void txn_withdraw(txn_t *self, const char *request)
{
    const session_t *session = &self->session;
    int64_t turn = session_request_turn(session, session_request(session, request)->call);
    txn_add(self, (event_t){EVENT_REQUEST_CLOSED, .turn = turn, .request_closed.request = request});
}

const char *txn_withdraw_question(txn_t *self, const request_closed_event_t *closed)
{
    const call_t *question = session_request(&self->session, closed->request);
    if (!question || !question->step || closed->answer)
        return "it withdraws no open question of a form";
    txn_withdraw(self, question->request);
    return NULL;
}

void txn_withdraw_midway(txn_t *self, bool all)
{
    const session_t *session = &self->session;
    if (!session_is_asking(session))
        return;
    all |= session->turns.count && session_current(session)->stopped;
    call_list_t open = session_requests(session, self->registry->scratch);
    LIST_EACH (call, &open)
        if ((call->host || call->step) && !call->agent &&
            (all || !connection_may_be_made(session, call->call)))
            txn_withdraw(self, call->request);
}

static void add_all(str_list_t *rules, str_list_t more, arena_t *arena)
{
    LIST_PUSH_ALL(arena, rules, &more);
}

/* Whether each rule that a request offers is among these, or is a case of one of them. */
static bool covers_all(arena_t *arena, const str_list_t *rules, const str_list_t *offered)
{
    LIST_EACH (rule, offered) {
        const char *tool = arena_copy(arena, *rule, strcspn(*rule, "("));
        const char *pattern = rule_pattern(arena, *rule);
        if (!str_list_has(rules, *rule) &&
            !(pattern && ruling_find(rules, tool, &(str_list_t)LIST_ONE(&pattern))))
            return false;
    }
    return offered->count;
}

/* Whether any of the rules is about this HOST:PORT. */
static bool names_host(arena_t *arena, const str_list_t *rules, const char *host)
{
    err_t ignored;
    destination_t to;
    if (destination_parse(arena, host, 0, &to, &ignored) != 0)
        return false;
    LIST_EACH (rule, rules) {
        const char *text = rule_pattern(arena, *rule);
        host_pattern_t pattern;
        if (rule_covers(*rule, "fetch") &&
            (!text || (host_pattern_parse(arena, text, &pattern, &ignored) == 0 &&
                       host_pattern_matches(&pattern, to.host, to.port))))
            return true;
    }
    return false;
}

void txn_withdraw_decided(txn_t *self)
{
    arena_t *scratch = self->registry->scratch;
    if (!session_is_asking(&self->session))
        return;
    str_list_t granted = {0};
    str_list_t given = {0};
    LIST_EACH (event, &self->events) {
        if (event->type == EVENT_RULES_GRANTED)
            add_all(&granted,
                    rules_lacking(scratch, &event->rules_granted.rules, &self->earlier.granted),
                    scratch);
        if (event->type == EVENT_SESSION_UPDATED) {
            add_all(&granted, event->session_updated.granted, scratch);
            add_all(&given, event->session_updated.allow, scratch);
            add_all(&given, event->session_updated.deny, scratch);
        }
    }
    add_all(&given, granted, scratch);
    call_list_t open = given.count ? session_requests(&self->session, scratch) : (call_list_t){0};
    LIST_EACH (call, &open) {
        event_t event = call->agent ? (event_t){0} : txn_event(self, call->opened);
        const request_opened_event_t *opened = &event.request_opened;
        if (event.type == EVENT_REQUEST_OPENED &&
            (covers_all(scratch, &granted, &opened->rules) ||
             covers_all(scratch, &granted, &opened->session_rules) ||
             (opened->host && names_host(scratch, &given, opened->host))))
            txn_withdraw(self, call->request);
    }
}
