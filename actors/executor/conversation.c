#include "actors/executor/conversation.h"

#include "actors/executor/compaction.h"
#include "actors/executor/conclusion.h"
#include "actors/executor/system_prompt.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

#include <inttypes.h>

enum { PIECES_CHECK_MS = 2000 };

static void hold_clear(hold_t *hold)
{
    request_cancel(&hold->claim);
    request_cancel(&hold->step);
    alarm_cancel(&hold->checking);
    attempt_destroy(&hold->attempt);
    free(hold->claimed);
    free(hold->secrets);
    free(hold->state);
    *hold = (hold_t){0};
}

static void let_go(conversation_t *self)
{
    hold_clear(&self->hold);
    follower_stop(&self->follower);
    self->on_idle(self->context, self);
}

/* Steps. */

static void step_with(conversation_t *self, event_t event);

/* The reply matters only if it is bad: the step itself comes back in the log. */
static void on_stepped(void *context, const envelope_t *in)
{
    conversation_t *self = context;
    if (in->msg.type == MSG_REFUSED && in->msg.refused.code == REFUSAL_INVALID)
        step_with(self, conclusion_failure(arena_printf(self->actor->scratch,
                                                        "the reply could not be logged: %s",
                                                        in->msg.refused.reason)));
}

static void step(conversation_t *self, event_list_t events)
{
    hold_t *hold = &self->hold;
    hold->position = hold->state->position;
    msg_t msg = {MSG_STEP, .step = {self->session, hold->claimed->epoch, hold->position, events}};
    peer_ask(self->actor->peer, &hold->step, NAME_REGISTRY, &msg, NULL, on_stepped, self);
}

static void step_with(conversation_t *self, event_t event)
{
    step(self, (event_list_t)LIST_ONE(&event));
}

/* Pieces. */

static extent_t logged(const hold_t *hold)
{
    return (extent_t){hold->state->run.thought_size, hold->state->run.text_size};
}

static void add_piece(conversation_t *self, event_list_t *pieces, event_type_t type,
                      const buf_t *all, int64_t *from)
{
    if ((int64_t)all->size > *from)
        *LIST_PUSH(self->actor->scratch, pieces) =
            (event_t){type, .text = {self->hold.message, *from, all->data + *from}};
    *from = (int64_t)all->size;
}

/* What the attempt has after an extent, which it moves to the end. */
static event_list_t pieces_after(conversation_t *self, extent_t *from)
{
    event_list_t pieces = {0};
    if (self->hold.summarising)
        return pieces;
    add_piece(self, &pieces, EVENT_THOUGHT, attempt_thought(self->hold.attempt), &from->thought);
    add_piece(self, &pieces, EVENT_TEXT, attempt_text(self->hold.attempt), &from->text);
    return pieces;
}

static void check_pieces(void *context);

static void send_pieces(void *context)
{
    conversation_t *self = context;
    hold_t *hold = &self->hold;
    event_list_t pieces = pieces_after(self, &hold->sent);
    if (!pieces.count)
        return;
    peer_tell(self->actor->peer, NAME_REGISTRY,
              &(msg_t){MSG_PIECES,
                       .pieces = {self->session, hold->claimed->epoch, hold->position, pieces}});
    if (!alarm_is_set(&hold->checking)) {
        hold->expected = hold->sent;
        peer_after(self->actor->peer, &hold->checking, PIECES_CHECK_MS, check_pieces, self);
    }
}

void conversation_resend(conversation_t *self)
{
    if (!self->hold.attempt)
        return;
    self->hold.sent = logged(&self->hold);
    send_pieces(self);
}

static bool falls_short(extent_t one, extent_t other)
{
    return one.thought < other.thought || one.text < other.text;
}

static void check_pieces(void *context)
{
    conversation_t *self = context;
    hold_t *hold = &self->hold;
    if (falls_short(logged(hold), hold->expected)) {
        conversation_resend(self);
    } else if (falls_short(logged(hold), hold->sent)) {
        hold->expected = hold->sent;
        peer_after(self->actor->peer, &hold->checking, PIECES_CHECK_MS, check_pieces, self);
    }
}

static void on_attempt_end(void *context, const attempt_end_t *end)
{
    conversation_t *self = context;
    hold_t *hold = &self->hold;
    extent_t from = logged(hold);
    event_list_t events = pieces_after(self, &from);
    conclusion_add(self, &events, end);
    step(self, events);
    alarm_cancel(&hold->checking);
    attempt_destroy(&hold->attempt);
}

/* What is next. */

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
        step_with(self, (event_t){EVENT_TURN_ENDED, .turn_ended = {.status = TURN_COMPLETED}});
    } else if (result->status == RESULT_ERROR && result->exit.known) {
        step_with(self,
                  conclusion_failure(arena_printf(
                      scratch, "the command exited with status %" PRId64, result->exit.value)));
    } else {
        step_with(self, conclusion_failure(
                            arena_printf(scratch, "the command's result is \"%s\": %s",
                                         enum_name(&kind_result, result->status),
                                         text_line(scratch, result->output, CAUSE_SIZE_MAX))));
    }
}

static void start_attempt(conversation_t *self)
{
    static const attempt_ops_t ops = {send_pieces, on_attempt_end};
    hold_t *hold = &self->hold;
    assert(!hold->attempt);
    hold->position = hold->state->position;
    hold->sent = (extent_t){0};
    snprintf(hold->message, sizeof hold->message, "%s",
             session_message(hold->state, self->actor->scratch));
    const settings_t *settings = &hold->claimed->settings;
    transcript_t *request =
        hold->summarising ? compaction_request(self->transcript, hold->state, settings) : NULL;
    attempt_input_t input = {self->session, request ? request : self->transcript, settings,
                             hold->secrets, self->attempt_scratch};
    hold->attempt = attempt_start(self->http, &self->actor->peer->alarms, &input, &ops, self);
    transcript_destroy(&request);
}

static void ask_model(conversation_t *self, const turn_t *turn)
{
    arena_t *scratch = self->actor->scratch;
    hold_t *hold = &self->hold;
    const settings_t *settings = &hold->claimed->settings;
    if (!settings->model || !settings->api || !hold->secrets->base_url) {
        step_with(self,
                  conclusion_failure(
                      "the prompt came with no model; choose one with --model or TROUPE_MODEL"));
        return;
    }
    context_event_t wanted = {
        system_prompt(scratch, hold->state, transcript_instructions(self->transcript)),
        tool_catalogs_joined(scratch, tool_catalog(turn->unattended),
                             turn->servers ? transcript_listed(self->transcript) : NULL)};
    const context_event_t *have = transcript_context(self->transcript);
    if (!have || !text_equal(have->system, wanted.system) ||
        !text_equal(have->tools, wanted.tools)) {
        step_with(self, (event_t){EVENT_CONTEXT, .context = wanted});
        return;
    }
    const session_t *state = hold->state;
    hold->summarising = compaction_is_due(self->transcript, state, settings);
    if (turn->compact && !hold->summarising)
        step_with(self, (event_t){EVENT_TURN_ENDED, .turn_ended = {.status = TURN_COMPLETED}});
    else if (state->run.budget_checked != state->position &&
             (state->parent || !record_is_empty(&kind_budget, &state->budget)))
        step_with(self, (event_t){.type = EVENT_BUDGET_CHECKED});
    else
        start_attempt(self);
}

void conversation_advance(conversation_t *self)
{
    const hold_t *hold = &self->hold;
    const session_t *state = hold->state;
    if (!hold->claimed || !state || state->epoch < hold->claimed->epoch)
        return;
    if (state->epoch > hold->claimed->epoch) {
        let_go(self);
        return;
    }
    /* It has acted and waits to see that in the log, or the transcript is ahead of the state. */
    if (state->position == hold->position || state->revision != self->follower.cursor)
        return;
    const turn_t *turn = session_current(state);
    if (self->damage)
        step_with(self, conclusion_failure(self->damage));
    else if (self->actor->leaving || state->paused)
        step_with(self, (event_t){EVENT_TURN_RELEASED,
                                  .turn_released = {.reason = state->paused ? REASON_PAUSE
                                                                            : REASON_RESTART}});
    else if (turn->prepare || turn->needs_point || turn->needs_tools || state->calls.count)
        return;
    else if (turn->shell)
        run_shell_prompt(self);
    else if (state->run.steered)
        step_with(self, (event_t){.type = EVENT_TURN_STEERED});
    else
        ask_model(self, turn);
}

/* The log. */

/* What stands before the conversation is logged only when it changes, and so outlasts its turn. */
static bool is_rewound(const conversation_t *self, const event_t *event)
{
    return self->rewound && ranges_contain(self->rewound, event->turn) &&
           event->type != EVENT_TURN_PREPARED && event->type != EVENT_TOOLS_LISTED &&
           event->type != EVENT_CONTEXT;
}

static void follow(conversation_t *self, int64_t after);

/* Reads the log again, if the transcript was made with other turns left out than these. */
static bool starts_over(conversation_t *self, const range_list_t *rewound)
{
    if (self->rewound ? record_equal(&kind_range_list, self->rewound, rewound) : !rewound->count)
        return false;
    free(self->rewound);
    self->rewound = record_clone(&kind_range_list, rewound);
    transcript_destroy(&self->transcript);
    self->transcript = transcript_new();
    follow(self, 0);
    return true;
}

static void on_event(void *context, const event_t *event)
{
    conversation_t *self = context;
    if (event->type == EVENT_DAMAGED)
        mem_assign(&self->damage, event->damaged.text);
    if (!self->damage && !is_rewound(self, event))
        transcript_apply(self->transcript, event);
}

static void on_head(void *context, const session_t *state)
{
    conversation_t *self = context;
    if (!state) {
        let_go(self);
        return;
    }
    /* A rewind comes only between turns, so with an attempt under way this turn has been lost. */
    if (!self->hold.attempt && starts_over(self, &state->rewound))
        return;
    free(self->hold.state);
    self->hold.state = record_clone(&kind_session, state);
    conversation_advance(self);
}

/* An early follow is refused if it overtakes its claim. */
static void on_follow_refused(void *context, const refused_msg_t *refusal)
{
    (void)refusal;
    conversation_t *self = context;
    if (!self->hold.follows_early)
        let_go(self);
    else if (self->hold.claimed)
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
    self->hold.follows_early = !self->hold.claimed;
    follower_start(&self->follower, self->actor->peer, &query, &ops, self);
}

static void on_claimed(void *context, const envelope_t *in)
{
    conversation_t *self = context;
    if (in->msg.type != MSG_CLAIMED) {
        let_go(self);
        return;
    }
    self->hold.claimed = record_clone(kind_msg.variants[MSG_CLAIMED], &in->msg.claimed);
    self->hold.secrets = record_clone(&kind_secrets, &in->secrets);
    if (follower_is_running(&self->follower))
        conversation_advance(self);
    else
        follow(self, self->follower.cursor);
}

bool conversation_take(conversation_t *self, const offer_msg_t *offer)
{
    if (conversation_is_busy(self) && offer->epoch <= self->offered_epoch)
        return false;
    hold_clear(&self->hold);
    self->offered_epoch = offer->epoch;
    peer_t *peer = self->actor->peer;
    msg_t claim = {MSG_CLAIM, .claim = {self->session, offer->turn, offer->epoch, peer->instance}};
    peer_ask(peer, &self->hold.claim, NAME_REGISTRY, &claim, NULL, on_claimed, self);
    follow(self, self->follower.cursor);
    return true;
}

bool conversation_is_busy(const conversation_t *self)
{
    return self->hold.claimed || request_is_open(&self->hold.claim);
}

conversation_t *conversation_new(actor_t *actor, http_t *http, arena_t *attempt_scratch,
                                 const char *session)
{
    conversation_t *self = mem_alloc(sizeof *self);
    *self = (conversation_t){.actor = actor,
                             .http = http,
                             .attempt_scratch = attempt_scratch,
                             .session = mem_strdup(session),
                             .transcript = transcript_new()};
    return self;
}

void conversation_free(void *object)
{
    conversation_t *self = object;
    hold_clear(&self->hold);
    follower_stop(&self->follower);
    transcript_destroy(&self->transcript);
    free(self->rewound);
    free(self->damage);
    free(self->session);
    free(self);
}
