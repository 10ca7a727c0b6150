#include "actors/executor/outage.h"

#include "actors/executor/fallback.h"
#include "actors/executor/model/events.h"
#include "proto/base/back_off.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

#include <inttypes.h>
#include <sys/param.h>

#define PREFIX_RATE_LIMIT "rate_limit/"

enum {
    BACK_OFF_FIRST_MS = 500,
    BACK_OFF_MAX_MS = 300 * SECOND_MS,
    RETRY_FOR_DEFAULT_MS = 6 * 3600 * SECOND_MS,
    /* In a long outage, no wait is shorter than this part of the time so far, whatever the provider
     * says. That bounds the requests and the log. */
    OUTAGE_PARTS = 20,
    FALL_BACK_TRY_COUNT = 3,
    /* A longer rate limit may be one model's daily quota, so it holds back only that model, and a
     * turn that can falls back. It may also be lifted early, so other turns find out for themselves
     * after this long. */
    WAIT_MAX_MS = 60 * SECOND_MS,
    /* The coordinator's timer may wake a turn this much before the time that it was given. */
    EARLY_MAX_MS = 10,
};

/* Rate limits. */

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

event_list_t outage_await_rate_limit(const conversation_t *self)
{
    actor_t *actor = self->actor;
    int64_t account_ms = remaining_ms(actor, rate_limit_key(self, false));
    /* A turn that can fall back finds out at once whether its model's quota is still spent. */
    int64_t model_ms =
        fallback_next(&self->lease) ? 0 : remaining_ms(actor, rate_limit_key(self, true));
    int64_t wait_ms = MAX(account_ms, model_ms);
    event_list_t events = {0};
    if (!wait_ms)
        return events;
    const char *cause = arena_printf(actor->scratch, "provider of %s has set a rate limit",
                                     self->lease.settings->model);
    *LIST_PUSH(actor->scratch, &events) = notice_event(arena_printf(
        actor->scratch, "The %s; waiting %.1f s.", cause, (double)wait_ms / SECOND_MS));
    /* If a remote executor's clock is behind the host's, the turn must not come straight back. */
    int64_t now_ms = MAX(actor->peer->wall_ms, self->lease.state->updated);
    *LIST_PUSH(actor->scratch, &events) =
        (event_t){EVENT_TURN_RELEASED,
                  .turn_released = {REASON_RETRY, now_ms + wait_ms, .unsent = true,
                                    .cause = ARENA_CONCAT(actor->scratch, "the ", cause)}};
    return events;
}

/* Failed requests. */

/* Whether the turn waits out a long outage. It fails early only if somebody has just sent its
 * prompt and is waiting for the first reply. */
static bool is_patient(const session_t *state)
{
    const turn_t *turn = session_current(state);
    return turn->detached || turn->woken || turn->check.round > 1 || state->parent ||
           state->run.replies;
}

static int64_t wait_after(const conversation_t *self, const attempt_end_t *end, int64_t tries,
                          int64_t outage_ms)
{
    if (end->retry_after_ms.known) {
        int64_t least_ms = tries < MODEL_TRY_COUNT_MAX ? 0 : 1 + outage_ms / OUTAGE_PARTS;
        return MAX(end->retry_after_ms.value, MIN(least_ms, BACK_OFF_MAX_MS));
    }
    int64_t wait_ms = back_off_ms(BACK_OFF_FIRST_MS, BACK_OFF_MAX_MS, (int)tries - 1);
    /* Up to a quarter less, so that turns that failed together do not all come back together. */
    int64_t percent = (self->actor->peer->wall_ms + (unsigned char)*self->session) % 26;
    return wait_ms - wait_ms * percent / 100;
}

static const char *span(arena_t *arena, int64_t ms)
{
    double seconds = (double)ms / SECOND_MS;
    return seconds < 120    ? arena_printf(arena, "%.1f s", seconds)
           : seconds < 7200 ? arena_printf(arena, "%.0f min", seconds / 60)
                            : arena_printf(arena, "%.1f h", seconds / 3600);
}

/* The model to move to, if any. A fallback that cannot serve at all hands the turn on to the next,
 * or else back to a model that was only in an outage. */
static maybe_t place_to_move_to(const lease_t *lease, const attempt_end_t *end, bool is_slow)
{
    const run_t *run = &lease->state->run;
    int64_t next = fallback_next(lease);
    bool is_useless = end->out_of_credit || (!end->transient && (run->fallback || run->circling));
    if (next && (is_useless || (end->transient && (is_slow || run->circling))))
        return (maybe_t){true, next};
    return is_useless && !run->went_back ? run->left_in_outage : (maybe_t){0};
}

static void add_move(const conversation_t *self, event_list_t *events, const attempt_end_t *end,
                     int64_t place)
{
    arena_t *scratch = self->actor->scratch;
    const char *model = fallback_model(&self->lease, place);
    if (!self->lease.state->run.circling)
        *LIST_PUSH(scratch, events) =
            notice_event(arena_printf(scratch, "This turn goes on with %s, since %s", model,
                                      text_line(scratch, end->failure, CAUSE_SIZE_MAX)));
    bool outage = end->transient && !end->out_of_credit;
    *LIST_PUSH(scratch, events) =
        (event_t){EVENT_TURN_FELL_BACK, .turn_fell_back = {model, place, .outage = outage}};
}

/* The last fallback may stay down long after an earlier model has come back, so the next try begins
 * with the first that was only in an outage. */
static void add_circle(const conversation_t *self, event_list_t *events)
{
    arena_t *scratch = self->actor->scratch;
    const run_t *run = &self->lease.state->run;
    if (!run->left_in_outage.known || run->went_back)
        return;
    int64_t place = run->left_in_outage.value;
    const char *model = fallback_model(&self->lease, place);
    if (!run->circling)
        *LIST_PUSH(scratch, events) = notice_event(
            arena_printf(scratch,
                         "No model answers, so each try now asks them all, from %s on, and "
                         "the turn goes on with the first that does.",
                         model));
    *LIST_PUSH(scratch, events) =
        (event_t){EVENT_TURN_FELL_BACK, .turn_fell_back = {model, place, .circling = true}};
}

const char *outage_add(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    arena_t *scratch = self->actor->scratch;
    const lease_t *lease = &self->lease;
    const run_t *run = &lease->state->run;
    int64_t now_ms = self->actor->peer->wall_ms;
    int64_t tries = run->failures + 1;
    int64_t outage_ms = run->failing_since ? MAX(now_ms - run->failing_since, 0) : 0;
    int64_t wait_ms = wait_after(self, end, tries, outage_ms);
    if (end->rate_limited)
        set_rate_limit(self->actor, rate_limit_key(self, wait_ms > WAIT_MAX_MS), wait_ms);

    maybe_t retry_for_ms = lease->settings->terms.retry_for_ms;
    int64_t left_ms = (retry_for_ms.known ? retry_for_ms.value : RETRY_FOR_DEFAULT_MS) - outage_ms;
    bool patient = is_patient(lease->state);
    bool is_last = patient ? left_ms <= EARLY_MAX_MS : tries >= MODEL_TRY_COUNT_MAX;
    maybe_t place = place_to_move_to(
        lease, end, is_last || tries >= FALL_BACK_TRY_COUNT || wait_ms > WAIT_MAX_MS);
    if (place.known) {
        add_move(self, events, end, place.value);
        return NULL;
    }
    if (!end->transient)
        return end->failure;
    if (is_last)
        return arena_printf(scratch, "%s (gave up after %" PRId64 " %s%s)", end->failure, tries,
                            tries > 1 ? "tries" : "try",
                            patient ? ", at the end of the provider's \"retry_for\"" : "");

    wait_ms = MIN(wait_ms, patient ? left_ms : MAX(left_ms, BACK_OFF_MAX_MS));
    const char *cause = text_line(scratch, end->failure, CAUSE_SIZE_MAX);
    const char *bound = patient ? ARENA_CONCAT(scratch, ", for up to ", span(scratch, left_ms))
                                : arena_printf(scratch, " of %d", MODEL_TRY_COUNT_MAX);
    if (tries < MODEL_TRY_COUNT_MAX || powerof2(tries))
        *LIST_PUSH(scratch, events) = notice_event(arena_printf(
            scratch, "The model request failed; retrying in %s (try %" PRId64 "%s): %s",
            span(scratch, wait_ms), tries + 1, bound, cause));
    bool is_long = outage_ms + wait_ms > MIN(WAIT_MAX_MS, left_ms - wait_ms);
    if (patient && is_long)
        add_circle(self, events);
    *LIST_PUSH(scratch, events) = (event_t){
        EVENT_TURN_RELEASED, .turn_released = {REASON_RETRY, now_ms + wait_ms, .cause = cause}};
    return NULL;
}
