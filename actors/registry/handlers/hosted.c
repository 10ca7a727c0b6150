/* Sessions that host an outside agent: what cannot be asked of them, and their bookmarks. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/feed/watchers.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/session/save.h"
#include "proto/base/text.h"
#include "proto/session/jobs/time_limit.h"

/* What cannot be enforced. */

static const char *check_setup(const session_t *session, const setup_t *setup)
{
    session_mode_t mode = setup->mode ? setup->mode : session->mode;
    if (setup->model)
        return "chooses its model itself; leave out --model";
    if (setup->effort || setup->fallback.count)
        return "makes its own model requests; leave out --effort and --fallback, and set them in "
               "that agent";
    if (mode != MODE_ASK && mode != MODE_AUTO)
        return "runs its own tools, so the modes plan and edit cannot be enforced; use --mode ask "
               "or --mode auto";
    if (setup->allow.count || setup->deny.count)
        return "runs its own tools, so rules cannot be enforced; leave out --allow and --deny, and "
               "set them in that agent";
    if (setup->sandbox == TOGGLE_ON)
        return "runs its own tools, which stay outside the sandbox; leave out --sandbox";
    if (setup->folders.count)
        return "runs its own tools, so troupe cannot give it further folders; leave them out";
    if (setup->guidance.text)
        return "makes its own system prompt; leave yours out";
    if (setup->budget.cost.known)
        return "makes its own model requests, so --max-cost cannot be enforced; --max-time can";
    return NULL;
}

static const char *check_prompt(const prompt_msg_t *prompt)
{
    const rules_t *rules = &prompt->settings.rules;
    if (prompt->steer)
        return "takes no prompt in mid-turn; leave out --steer, and this one will be its next turn";
    if (prompt->compact)
        return "keeps its own conversation, which troupe cannot compact; most agents do that by "
               "themselves";
    if (!prompt->shell && (rules->deny.count || rules->ask.count))
        return "runs its own tools, so the config's deny and ask rules cannot be enforced; to go "
               "without them, set \"hosting\": {\"ignore_rules\": true}";
    return NULL;
}

bool hosted_allows(registry_t *self, const envelope_t *in, const session_t *session,
                   const setup_t *setup, const prompt_msg_t *prompt)
{
    if (setup->agent && !text_equal(setup->agent, session->agent))
        return REFUSE(
            self, in, REFUSAL_INVALID,
            "session %s has its conversation with %s; start a new session for the agent %.100s",
            session->id, session->agent ? session->agent : "a model", setup->agent);
    const char *problem = session->agent ? check_setup(session, setup) : NULL;
    if (session->agent && prompt && !problem)
        problem = check_prompt(prompt);
    return !problem ||
           REFUSE(self, in, REFUSAL_INVALID, "the hosted agent %s %s", session->agent, problem);
}

/* Steps. */

static const char *open_request(txn_t *txn, event_t event, bookmark_t *bookmark)
{
    event.request_opened.agent = NULL;
    const char *invalid = txn_open_request(txn, event);
    LIST_EACH (call, &bookmark->calls)
        if (!invalid && call->rpc && text_equal(call->call, event.request_opened.call))
            call->request = session_call(&txn->session, call->call)->request;
    return invalid;
}

/* A request that was opened in the same step is still known by its call. */
static const char *withdraw_request(txn_t *txn, const event_t *event)
{
    const char *request = event->request_closed.request;
    const call_t *call = session_call(&txn->session, request);
    return txn_try(txn, (event_t){EVENT_REQUEST_CLOSED, .turn = event->turn,
                                  .request_closed.request = call ? call->request : request});
}

static const char *add_event(txn_t *txn, event_t event, bookmark_t *bookmark)
{
    const session_t *session = &txn->session;
    if (!event_is(&event, BY_HOSTED))
        return "that cannot be logged for a hosted agent";
    if (event.type == EVENT_HOSTING_STARTED || event.type == EVENT_HOSTING_ENDED)
        return txn_try(txn, event);
    if (!session_is_hosted(session))
        return "no hosted turn is open";
    switch (event.type) {
    case EVENT_REQUEST_OPENED:
        return open_request(txn, event, bookmark);
    case EVENT_REQUEST_CLOSED:
        return withdraw_request(txn, &event);
    case EVENT_TURN_ENDED: {
        const turn_ended_event_t *ended = &event.turn_ended;
        const char *invalid = session_validate(session, &event);
        if (!invalid)
            txn_close_turn(txn,
                           (outcome_t){event.turn, ended->status, ended->reason, ended->message});
        return invalid;
    }
    default:
        return txn_try(txn, event);
    }
}

/* Any event brings the session's time up to date. At its deadline `agents` sends a step even if it
 * has none, since only the registry knows for how much of the time the host was away. */
static void check_time(txn_t *txn)
{
    const session_t *session = &txn->session;
    maybe_t deadline = session_hosted_deadline(session);
    if (!deadline.known || deadline.value > txn->registry->peer->wall_ms)
        return;
    if (!txn->events.count && !session->run.text_size && !session->run.thought_size)
        txn_add(txn, (event_t){EVENT_BUDGET_CHECKED, .turn = session_current(session)->turn});
    const char *overrun = session_overrun(session, 0, txn->registry->scratch);
    if (overrun)
        txn_end_turn(txn, TURN_STOPPED, REASON_BUDGET, overrun);
}

void on_relay(void *context, const envelope_t *in)
{
    registry_t *self = context;
    relay_msg_t relay = in->msg.relay;
    txn_t txn;
    if (!txn_open(&txn, self, in, relay.session))
        return;
    const session_t *session = &txn.session;
    if (session->revision == relay.revision &&
        catalog_bookmark(self, session->id).step + 1 == relay.bookmark.step) {
        const char *invalid = session->agent ? NULL : "the session hosts no agent";
        for (size_t i = 0; i < relay.events.count && !invalid; i++) {
            relay.events.items[i].copied = false;
            invalid = add_event(&txn, relay.events.items[i], &relay.bookmark);
        }
        if (invalid) {
            peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "%s", invalid);
            return;
        }
        check_time(&txn);
        catalog_put_bookmark(self, session->id, &relay.bookmark);
        txn_save(&txn);
    }
    peer_reply(self->peer, &in->header,
               &(msg_t){MSG_RELAYED, .relayed = {watchers_work(self, session, ROLE_AGENTS)}}, NULL);
}
