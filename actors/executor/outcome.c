#include "actors/executor/outcome.h"

#include "actors/executor/compaction.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

#include <inttypes.h>
#include <sys/param.h>

#define PREFIX_RATE_LIMIT "rate_limit/"

enum {
    BACK_OFF_FIRST_MS = 500,
    /* A longer rate limit may be one model's daily quota, so it holds back only that model. It may
     * also be lifted early, so other turns find out for themselves after this long. */
    WAIT_MAX_MS = 60 * SECOND_MS,
    /* The coordinator's timer may wake a turn this much before the time that it was given. */
    EARLY_MAX_MS = 10,
};

#define RATE_LIMIT_FIELDS(F) F(int64, until, ALWAYS)
PRIVATE_RECORD(rate_limit, RATE_LIMIT_FIELDS);

/* A rate limit belongs to one account, which is a provider's name, base URL and key, or to one
 * model of it. Its row is named by a salted digest of those, and holds only the time at which it
 * ends. */
static const char *rate_limit_key(const conversation_t *self, bool of_model)
{
    actor_t *actor = self->actor;
    const char *model = self->lease.settings->model;
    const secrets_t *secrets = self->lease.secrets;
    int name_size = (int)(of_model ? strlen(model) : strcspn(model, "/"));
    const char *owner =
        arena_printf(actor->scratch, "%s\n%.*s\n%s\n%s", store_identity(actor->store), name_size,
                     model, secrets->base_url, secrets->key ? secrets->key : "");
    return ARENA_CONCAT(actor->scratch, PREFIX_RATE_LIMIT, hash_text(actor->scratch, owner));
}

/* A row that is damaged, or is from before the clock was set back, counts as expired. */
static int64_t remaining_ms(actor_t *actor, const char *key)
{
    rate_limit_t limit;
    store_get(actor->store, key, &kind_rate_limit, &limit, actor->scratch);
    int64_t left_ms = limit.until - actor->peer->wall_ms;
    return left_ms > EARLY_MAX_MS && left_ms <= WAIT_MAX_MS ? left_ms : 0;
}

/* Records that the provider wants no request for `wait_ms`. */
static void set_rate_limit(actor_t *actor, const char *key, int64_t wait_ms)
{
    wait_ms = MIN(wait_ms, WAIT_MAX_MS);
    if (wait_ms <= remaining_ms(actor, key))
        return;
    STORE_EACH (other, actor->store, PREFIX_RATE_LIMIT, actor->scratch)
        if (!remaining_ms(actor, other))
            store_delete(actor->store, other);
    store_put(actor->store, key, &kind_rate_limit, &(rate_limit_t){actor->peer->wall_ms + wait_ms});
}

event_t outcome_failure(const char *message)
{
    return (event_t){
        EVENT_TURN_ENDED,
        .turn_ended = {.status = TURN_FAILED, .reason = REASON_ERROR, .message = message}};
}

static void add_notice(const conversation_t *self, event_list_t *events, const char *text)
{
    *LIST_PUSH(self->actor->scratch, events) = (event_t){EVENT_NOTICE, .notice = {text}};
}

static void add_reply(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    arena_t *scratch = self->actor->scratch;
    const event_list_t *reply = &end->events;
    event_t ended = reply->items[0];
    ended.message_ended.message = session_message(self->lease.state, scratch);
    *LIST_PUSH(scratch, events) = ended;
    if (end->notice)
        add_notice(self, events, arena_strdup(scratch, end->notice));
    for (size_t i = 1; i < reply->count; i++)
        *LIST_PUSH(scratch, events) = reply->items[i];
    finish_t finish = ended.message_ended.finish;
    if (reply->count > 1)
        return;
    if (finish == FINISH_LENGTH)
        add_notice(self, events,
                   "The reply was cut at the model's limit on output; prompt it to go on.");
    else if (finish == FINISH_REFUSAL)
        add_notice(self, events, "The model or its provider refused to go on with this reply.");
    *LIST_PUSH(scratch, events) =
        (event_t){EVENT_TURN_ENDED, .turn_ended = {.status = TURN_COMPLETED}};
}

static void add_overflow(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    arena_t *scratch = self->actor->scratch;
    const char *cause = compaction_obstacle(
        self->lease.summarising ? &self->lease.compaction : NULL, self->transcript);
    *LIST_PUSH(scratch, events) =
        cause ? outcome_failure(arena_printf(scratch, "%s: %s", cause, end->failure))
              : (event_t){EVENT_OVERFLOWED, .overflowed = {self->lease.summarising}};
}

/* Images that the model rejects would be sent with every later request, and make each one fail. */
static void drop_images(const conversation_t *self, event_list_t *events)
{
    *LIST_PUSH(self->actor->scratch, events) = (event_t){.type = EVENT_IMAGES_DROPPED};
    add_notice(self, events,
               "The model may not take images, so those so far are left out from now on. Prompt "
               "again to go on without them.");
}

static void add_failure(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    arena_t *scratch = self->actor->scratch;
    int64_t tries = self->lease.state->run.failures + 1;
    /* Up to a quarter less, so that turns that failed together do not all come back together. */
    int64_t now_ms = self->actor->peer->wall_ms;
    int64_t wait_ms = (int64_t)BACK_OFF_FIRST_MS << (MIN(tries, MODEL_TRY_COUNT_MAX) - 1);
    wait_ms -= wait_ms * ((now_ms + (unsigned char)*self->session) % 26) / 100;
    if (end->retry_after_ms.known)
        wait_ms = end->retry_after_ms.value;
    if (end->rate_limited)
        set_rate_limit(self->actor, rate_limit_key(self, wait_ms > WAIT_MAX_MS), wait_ms);
    if (!end->transient || tries >= MODEL_TRY_COUNT_MAX) {
        if (end->rejects_images && !self->lease.summarising &&
            transcript_has_images(self->transcript))
            drop_images(self, events);
        *LIST_PUSH(scratch, events) = outcome_failure(
            end->transient
                ? arena_printf(scratch, "%s (gave up after %" PRId64 " tries)", end->failure, tries)
                : end->failure);
        return;
    }
    add_notice(self, events,
               arena_printf(scratch,
                            "The model request failed; retrying in %.1f s (try %" PRId64
                            " of %d): %s",
                            (double)wait_ms / SECOND_MS, tries + 1, MODEL_TRY_COUNT_MAX,
                            text_line(scratch, end->failure, CAUSE_SIZE_MAX)));
    *LIST_PUSH(scratch, events) = (event_t){
        EVENT_TURN_RELEASED, .turn_released = {.reason = REASON_RETRY, .until = now_ms + wait_ms}};
}

static void add_summary(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    const lease_t *lease = &self->lease;
    const char *failure = compaction_conclude(&lease->compaction, self->actor->scratch, events,
                                              self->transcript, lease->state, lease->settings,
                                              &end->events, buf_text(attempt_text(lease->attempt)));
    if (failure)
        *LIST_PUSH(self->actor->scratch, events) = outcome_failure(failure);
}

void outcome_add(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    if (end->overflow)
        add_overflow(self, events, end);
    else if (end->failure)
        add_failure(self, events, end);
    else if (self->lease.summarising)
        add_summary(self, events, end);
    else
        add_reply(self, events, end);
}

event_list_t outcome_of_rate_limit(const conversation_t *self)
{
    actor_t *actor = self->actor;
    const char *model = self->lease.settings->model;
    int64_t account_ms = remaining_ms(actor, rate_limit_key(self, false));
    int64_t model_ms = remaining_ms(actor, rate_limit_key(self, true));
    int64_t wait_ms = MAX(account_ms, model_ms);
    event_list_t events = {0};
    if (!wait_ms)
        return events;
    add_notice(self, &events,
               arena_printf(actor->scratch,
                            "The provider of %s has set a rate limit; waiting %.1f s.", model,
                            (double)wait_ms / SECOND_MS));
    /* If a remote executor's clock is behind the host's, the turn must not come straight back. */
    int64_t now_ms = MAX(actor->peer->wall_ms, self->lease.state->updated);
    *LIST_PUSH(actor->scratch, &events) = (event_t){
        EVENT_TURN_RELEASED, .turn_released = {REASON_RETRY, now_ms + wait_ms, .unsent = true}};
    return events;
}
