#include "actors/executor/conversation.h"

#include "actors/executor/context/compaction.h"
#include "actors/executor/context/hook_notes.h"
#include "actors/executor/context/outside.h"
#include "actors/executor/context/room.h"
#include "actors/executor/context/system_prompt.h"
#include "actors/executor/fallback.h"
#include "actors/executor/judge.h"
#include "actors/executor/model/events.h"
#include "actors/executor/outage.h"
#include "actors/executor/outcome.h"
#include "proto/base/text.h"
#include "proto/session/kinds/agent_kind.h"
#include "proto/session/occasions.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

#include <inttypes.h>

enum { PIECES_CHECK_MS = 2000 };

static void lease_clear(lease_t *lease)
{
    request_cancel(&lease->request);
    request_cancel(&lease->step);
    alarm_cancel(&lease->checking);
    learner_destroy(&lease->learner);
    attempt_destroy(&lease->attempt);
    free(lease->grant);
    free(lease->granted_secrets);
    free(lease->settings);
    free(lease->secrets);
    free(lease->state);
    *lease = (lease_t){0};
}

static void end_lease(conversation_t *self)
{
    lease_clear(&self->lease);
    follower_stop(&self->follower);
    self->on_idle(self->context, self);
}

/* Steps. */

static void fail_turn(conversation_t *self, const char *message);

/* Only a refusal needs handling: an accepted step comes back in the log. */
static void on_stepped(void *context, const envelope_t *in)
{
    conversation_t *self = context;
    if (in->msg.type == MSG_REFUSED && in->msg.refused.code == REFUSAL_INVALID)
        fail_turn(self, arena_printf(self->actor->scratch, "the reply could not be logged: %s",
                                     in->msg.refused.reason));
}

static void step(conversation_t *self, event_list_t events)
{
    lease_t *lease = &self->lease;
    assert(lease->grant && lease->state->epoch == lease->grant->epoch);
    lease->position = lease->state->position;
    msg_t msg = {MSG_STEP, .step = {self->session, lease->grant->epoch, lease->position, events}};
    peer_ask(self->actor->peer, &lease->step, NAME_REGISTRY, &msg, NULL, on_stepped, self);
}

static void step_with(conversation_t *self, event_t event)
{
    step(self, (event_list_t)LIST_ONE(&event));
}

static void fail_turn(conversation_t *self, const char *message)
{
    step_with(self, failure_event(REASON_ERROR, message));
}

/* Streaming the reply to the registry, in pieces. */

static extent_t logged(const lease_t *lease)
{
    return (extent_t){lease->state->run.thought_size, lease->state->run.text_size};
}

static void add_piece(conversation_t *self, event_list_t *pieces, event_type_t type,
                      const buf_t *all, int64_t *from)
{
    if ((int64_t)all->size > *from)
        *LIST_PUSH(self->actor->scratch, pieces) =
            (event_t){type, .text = {self->lease.message, *from, all->data + *from}};
    *from = (int64_t)all->size;
}

/* The reply's thought and text after `from`, as events. Advances `from` to their end. */
static event_list_t pieces_after(conversation_t *self, extent_t *from)
{
    event_list_t pieces = {0};
    if (self->lease.summarising)
        return pieces;
    add_piece(self, &pieces, EVENT_THOUGHT, attempt_thought(self->lease.attempt), &from->thought);
    add_piece(self, &pieces, EVENT_TEXT, attempt_text(self->lease.attempt), &from->text);
    return pieces;
}

static void check_pieces(void *context);

static void send_pieces(void *context)
{
    conversation_t *self = context;
    lease_t *lease = &self->lease;
    event_list_t pieces = pieces_after(self, &lease->sent);
    if (!pieces.count)
        return;
    peer_tell(self->actor->peer, NAME_REGISTRY,
              &(msg_t){MSG_PIECES,
                       .pieces = {self->session, lease->grant->epoch, lease->position, pieces}});
    if (!alarm_is_set(&lease->checking)) {
        lease->expected = lease->sent;
        peer_after(self->actor->peer, &lease->checking, PIECES_CHECK_MS, check_pieces, self);
    }
}

void conversation_resend(conversation_t *self)
{
    if (!self->lease.attempt)
        return;
    self->lease.sent = logged(&self->lease);
    send_pieces(self);
}

static bool falls_short(extent_t one, extent_t other)
{
    return one.thought < other.thought || one.text < other.text;
}

static void check_pieces(void *context)
{
    conversation_t *self = context;
    lease_t *lease = &self->lease;
    if (falls_short(logged(lease), lease->expected)) {
        conversation_resend(self);
    } else if (falls_short(logged(lease), lease->sent)) {
        lease->expected = lease->sent;
        peer_after(self->actor->peer, &lease->checking, PIECES_CHECK_MS, check_pieces, self);
    }
}

/* The end of a request. */

/* Sets the lease's settings and secrets for the next request. */
static void choose_model(conversation_t *self)
{
    lease_t *lease = &self->lease;
    settings_t settings = lease->grant->settings;
    secrets_t secrets = *lease->granted_secrets;
    fallback_apply(lease->state->run.fallback, &settings, &secrets);
    learner_apply(lease->learner, &settings, &secrets);
    free(lease->settings);
    free(lease->secrets);
    lease->settings = record_clone(&kind_settings, &settings);
    lease->secrets = record_clone(&kind_secrets, &secrets);
}

static void on_reviewed(void *context, const attempt_end_t *end)
{
    conversation_t *self = context;
    lease_t *lease = &self->lease;
    if (!end) {
        attempt_destroy(&lease->attempt);
        lease->position = 0; /* no step is on its way */
        conversation_advance(self);
        return;
    }
    choose_model(self); /* the request may have shown the size of the context */
    extent_t from = logged(lease);
    event_list_t events = pieces_after(self, &from);
    size_t piece_count = events.count;
    outcome_add(self, &events, end);
    room_share(&events, self->transcript, lease->settings->context);
    learner_conclude(lease->learner, &events, piece_count);
    step(self, events);
    alarm_cancel(&lease->checking);
    attempt_destroy(&lease->attempt);
}

static void on_attempt_end(void *context, const attempt_end_t *end)
{
    const lease_t *lease = &((conversation_t *)context)->lease;
    learner_review(lease->learner, end,
                   attempt_text(lease->attempt)->size || attempt_thought(lease->attempt)->size);
}

/* Choosing the next step. */

static void run_shell_prompt(conversation_t *self)
{
    arena_t *scratch = self->actor->scratch;
    const tool_finished_event_t *result = transcript_shell_result(self->transcript);
    if (!result) {
        buf_t input = {0};
        json_format(&input, "{'command':%s}", transcript_prompt(self->transcript));
        step_with(self,
                  (event_t){EVENT_TOOL_CALLED,
                            .tool_called = {.name = "bash", .input = buf_finish(&input, scratch)}});
    } else if (result->status == RESULT_OK) {
        step_with(self, completion_event());
    } else if (result->status == RESULT_ERROR && result->exit.known) {
        fail_turn(self, arena_printf(scratch, "the command exited with status %" PRId64,
                                     result->exit.value));
    } else {
        fail_turn(self, arena_printf(scratch, "the command's result is \"%s\": %s",
                                     enum_name(&kind_result, result->status),
                                     text_line(scratch, result->output, CAUSE_SIZE_MAX)));
    }
}

static void start_attempt(conversation_t *self)
{
    static const attempt_ops_t ops = {send_pieces, on_attempt_end};
    lease_t *lease = &self->lease;
    assert(!lease->attempt);
    lease->position = lease->state->position;
    lease->sent = (extent_t){0};
    snprintf(lease->message, sizeof lease->message, "%s",
             session_message(lease->state, self->actor->scratch));
    const settings_t *settings = lease->settings;
    transcript_t *request =
        lease->summarising
            ? compaction_request(&lease->compaction, self->transcript, lease->state, settings)
            : NULL;
    attempt_input_t input = {self->session, request ? request : self->transcript, settings,
                             lease->secrets, .scratch = self->attempt_scratch};
    learner_prepare(lease->learner, &input, self->transcript, lease->state);
    lease->attempt = attempt_start(self->http, &self->actor->peer->alarms, &input, &ops, self);
    transcript_destroy(&request);
}

/* What must be logged before the next request: a note, and the context if it has changed. */
static event_list_t briefing_due(const conversation_t *self, const turn_t *turn)
{
    arena_t *scratch = self->actor->scratch;
    const session_t *state = self->lease.state;
    situation_event_t now = notes_situation(self->notes, scratch, state, self->lease.settings);
    event_list_t events = notes_due(self->notes, scratch, state, &now);
    hook_notes_add(&self->from_hooks, scratch, state, &events);
    const char *tools = tool_catalog(turn->unattended, state->deferred);
    if (turn->servers && !state->deferred)
        tools = tool_catalogs_joined(scratch, tools, transcript_listed(self->transcript));
    const char *system = system_prompt(scratch, state, notes_opening(self->notes, &now),
                                       transcript_instructions(self->transcript));
    context_event_t wanted = {
        ARENA_CONCAT(scratch, system, notes_on_servers(self->notes, scratch, turn->turn)),
        agent_kind_catalog(scratch, &state->kind, tools)};
    const context_event_t *have = transcript_context(self->transcript);
    if (!have || !text_equal(have->system, wanted.system) || !text_equal(have->tools, wanted.tools))
        *LIST_PUSH(scratch, &events) = (event_t){EVENT_CONTEXT, .context = wanted};
    return events;
}

static void ask_model(conversation_t *self, const turn_t *turn)
{
    arena_t *scratch = self->actor->scratch;
    lease_t *lease = &self->lease;
    choose_model(self);
    const settings_t *settings = lease->settings;
    if (!settings->model || !settings->api || !lease->secrets->base_url) {
        fail_turn(self, "the prompt came with no model; choose one with --model or TROUPE_MODEL");
        return;
    }
    if (!enum_is_known(&kind_api, settings->api)) {
        fail_turn(self, "this executor is too old for the model's API; upgrade it, "
                        "or run `troupe restart`");
        return;
    }
    event_list_t loop = judge_loop(self);
    if (loop.count) {
        step(self, loop);
        return;
    }
    event_list_t briefing = briefing_due(self, turn);
    if (briefing.count) {
        step(self, briefing);
        return;
    }
    const session_t *state = lease->state;
    lease->summarising = compaction_is_due(self->transcript, state, settings);
    const char *misfit = compaction_misfit(scratch, self->transcript, state, settings);
    event_list_t deferral = outage_await_rate_limit(self);
    if (turn->compact && !lease->summarising)
        step_with(self, completion_event());
    else if (misfit && learner_doubt_context(lease->learner))
        ask_model(self, turn);
    else if (misfit)
        fail_turn(self, misfit);
    else if (state->run.budget_checked != state->position &&
             (state->parent || !record_is_empty(&kind_budget, &state->budget)))
        step_with(self, (event_t){.type = EVENT_BUDGET_CHECKED});
    else if (deferral.count)
        step(self, deferral);
    else
        start_attempt(self);
}

void conversation_advance(conversation_t *self)
{
    const lease_t *lease = &self->lease;
    const session_t *state = lease->state;
    if (!lease->grant || !state || state->epoch < lease->grant->epoch)
        return;
    if (state->epoch > lease->grant->epoch) {
        end_lease(self);
        return;
    }
    /* Wait while the last step is not yet in the log, or the transcript is ahead of the state. */
    if (state->position == lease->position || state->revision != self->follower.cursor)
        return;
    const turn_t *turn = session_current(state);
    if (self->damage)
        fail_turn(self, self->damage);
    else if (self->actor->leaving || state->paused)
        step_with(self, (event_t){EVENT_TURN_RELEASED,
                                  .turn_released = {.reason = state->paused ? REASON_PAUSE
                                                                            : REASON_RESTART}});
    else if (!turn_is_prepared(turn) || state->calls.count || state->run.held ||
             session_awaits_hooks(state))
        return;
    else if (turn->shell)
        run_shell_prompt(self);
    else if (state->run.steered)
        step_with(self, (event_t){.type = EVENT_TURN_STEERED});
    else
        ask_model(self, turn);
}

/* The log. */

/* Instructions, tools and context are logged only when they change, so they survive a rewind of the
 * turn that logged them. So does the output of a SessionStart hook. A lasting note survives a
 * refusal, but not a rewind. */
static bool is_rewound(const conversation_t *self, const event_t *event)
{
    if (!self->rewound)
        return false;
    if (event->type == EVENT_HOOK_ENDED && event->hook_ended.point == HOOK_SESSION_START)
        return false;
    range_list_t left_out = *self->rewound;
    if (event->type == EVENT_NOTE && event->note.lasting)
        left_out.count -= self->refused_count;
    return ranges_contain(&left_out, event->turn) && event->type != EVENT_TURN_PREPARED &&
           event->type != EVENT_TOOLS_LISTED && event->type != EVENT_CONTEXT;
}

static void follow(conversation_t *self, int64_t after);

/* Rebuilds the transcript from the log if the set of turns that it leaves out has changed. A
 * refused turn is left out as a rewound one is. True if the set has changed. */
static bool reload_if_rewound(conversation_t *self, const session_t *state)
{
    range_list_t rewound = session_left_out(state, self->actor->scratch);
    if (self->rewound ? record_equal(&kind_range_list, self->rewound, &rewound) : !rewound.count)
        return false;
    free(self->rewound);
    self->rewound = record_clone(&kind_range_list, &rewound);
    self->refused_count = state->refused.count;
    transcript_destroy(&self->transcript);
    self->transcript = transcript_new();
    notes_destroy(&self->notes);
    self->notes = notes_new();
    buf_free(&self->from_hooks);
    follow(self, 0);
    return true;
}

static void on_event(void *context, const event_t *event)
{
    conversation_t *self = context;
    if (event->type == EVENT_DAMAGED)
        mem_assign(&self->damage, event->damaged.text);
    if (self->damage)
        return;
    bool rewound = is_rewound(self, event);
    notes_apply(self->notes, event, rewound);
    if (rewound)
        return;
    hook_notes_apply(&self->from_hooks, event);
    bool is_shell = transcript_is_shell_turn(self->transcript);
    event_t fenced = outside_fence(self->actor->scratch, *event, is_shell);
    transcript_apply(self->transcript, &fenced);
}

static void on_head(void *context, const session_t *state)
{
    conversation_t *self = context;
    if (!state) {
        end_lease(self);
        return;
    }
    /* A rewind comes only between turns, so with an attempt under way this turn has been lost. */
    if (!self->lease.attempt && reload_if_rewound(self, state))
        return;
    free(self->lease.state);
    self->lease.state = record_clone(&kind_session, state);
    conversation_advance(self);
}

/* A follow that reaches the registry before the request for the lease is refused, and is sent
 * again. */
static void on_follow_refused(void *context, const refused_msg_t *refusal)
{
    (void)refusal;
    conversation_t *self = context;
    if (!self->lease.follows_early)
        end_lease(self);
    else if (self->lease.grant)
        follow(self, self->follower.cursor);
}

static void follow(conversation_t *self, int64_t after)
{
    static const follower_ops_t ops = {on_event, on_head, on_follow_refused};
    follow_msg_t query = {.session = self->session,
                          .after = after,
                          .wait = true,
                          .standing = true,
                          .abridged = true,
                          .holder = true};
    if (self->rewound)
        query.rewound = *self->rewound;
    self->lease.follows_early = !self->lease.grant;
    follower_start(&self->follower, self->actor->peer, &query, &ops, self);
}

static void on_lease_reply(void *context, const envelope_t *in)
{
    conversation_t *self = context;
    if (in->msg.type != MSG_CLAIMED) {
        end_lease(self);
        return;
    }
    self->lease.grant = record_clone(kind_msg.variants[MSG_CLAIMED], &in->msg.claimed);
    self->lease.learner = learner_new(self->actor, self->http, on_reviewed, self);
    self->lease.granted_secrets = record_clone(&kind_secrets, &in->secrets);
    if (follower_is_running(&self->follower))
        conversation_advance(self);
    else
        follow(self, self->follower.cursor);
}

bool conversation_take(conversation_t *self, const offer_msg_t *offer)
{
    if (conversation_is_busy(self) && offer->epoch <= self->offered_epoch)
        return false;
    lease_clear(&self->lease);
    self->offered_epoch = offer->epoch;
    peer_t *peer = self->actor->peer;
    msg_t claim = {MSG_CLAIM,
                   .claim = {self->session, offer->turn, offer->epoch, .instance = peer->instance}};
    peer_ask(peer, &self->lease.request, NAME_REGISTRY, &claim, NULL, on_lease_reply, self);
    follow(self, self->follower.cursor);
    return true;
}

bool conversation_is_busy(const conversation_t *self)
{
    return self->lease.grant || request_is_open(&self->lease.request);
}

conversation_t *conversation_new(actor_t *actor, http_t *http, arena_t *attempt_scratch,
                                 const char *session)
{
    conversation_t *self = mem_alloc(sizeof *self);
    *self = (conversation_t){.actor = actor,
                             .http = http,
                             .attempt_scratch = attempt_scratch,
                             .session = mem_strdup(session),
                             .transcript = transcript_new(),
                             .notes = notes_new()};
    return self;
}

void conversation_free(void *object)
{
    conversation_t *self = object;
    lease_clear(&self->lease);
    follower_stop(&self->follower);
    transcript_destroy(&self->transcript);
    notes_destroy(&self->notes);
    free(self->rewound);
    buf_free(&self->from_hooks);
    free(self->damage);
    free(self->session);
    free(self);
}
