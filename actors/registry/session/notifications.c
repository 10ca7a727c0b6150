#include "actors/registry/session/notifications.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/vault_refs.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/jobs/job.h"

#include <inttypes.h>

enum {
    REQUEST_WAIT_MS = 5 * SECOND_MS,
    /* A notifier that keeps failing must not make the session's state grow without end. */
    UNSENT_COUNT_MAX = 16,
    DETAIL_SIZE_MAX = 300,
};

/* The words. A title and a text start with our own, so that neither is taken for an option. */

static const char *detail(arena_t *arena, const char *text)
{
    return text_escaped(arena, text_line(arena, text, DETAIL_SIZE_MAX));
}

/* What a command line takes for the session. */
static const char *handle_of(const session_t *session)
{
    return session->name && name_is_valid(session->name) ? session->name : session->id;
}

static notification_due_event_t compose(const txn_t *self, const char *state, const char *why,
                                        const char *next)
{
    arena_t *arena = self->registry->scratch;
    const session_t *session = &self->session;
    const char *name = detail(arena, session->name ? session->name : session->id);
    const char *about = !session->name && session->title
                            ? arena_printf(arena, " (%s)", detail(arena, session->title))
                            : "";
    return (notification_due_event_t){
        .title = arena_printf(arena, "troupe: %s %s", name, state),
        .text = arena_printf(arena, "Session %s%s in %s %s%s%s\nTo go on: %s", name, about,
                             text_escaped(arena, session_origin(session)), state, why ? ": " : ".",
                             why ? detail(arena, why) : "",
                             text_replace(arena, next, "ID", handle_of(session))),
    };
}

static notification_due_event_t of_request(const txn_t *self, const request_opened_event_t *asked)
{
    notification_due_event_t due = compose(self, "waits for your answer", asked->summary,
                                           "troupe attach ID, or troupe answer ID");
    due.request = asked->request;
    due.wait_ms = REQUEST_WAIT_MS;
    return due;
}

static notification_due_event_t of_job(const txn_t *self, outcome_t end, const event_t *event)
{
    arena_t *arena = self->registry->scratch;
    const session_t *session = &self->session;
    if (end.status != TURN_COMPLETED)
        return compose(self, end.status == TURN_FAILED ? "has failed" : "has stopped", end.message,
                       "troupe log ID, then troupe attach ID");
    bool is_checked = event->type == EVENT_CHECK_ENDED;
    bool has_tasks = !is_checked && session_task_count(session);
    const char *why = has_tasks || session->subagents.count
                          ? "what it started in the background still runs."
                          : NULL;
    if (is_checked)
        why =
            arena_printf(arena, "its check passed in round %" PRId64 ".", event->check_ended.round);
    notification_due_event_t due = compose(
        self, "is done", why,
        session->worktree.branch ? "troupe diff ID, then troupe merge ID" : "troupe attach ID");
    /* A task may wake the model, or be a server that never ends. */
    due.wait_ms = has_tasks ? CHECK_WAIT_MS : 0;
    return due;
}

static notification_due_event_t of_merge(const txn_t *self, const merge_ended_event_t *ended)
{
    if (ended->failure)
        return compose(self, "was not merged", ended->failure,
                       "troupe log ID, then troupe attach ID");
    const char *state = "is merged";
    arena_t *arena = self->registry->scratch;
    if (ended->into)
        state = ARENA_CONCAT(arena, state, " into ", detail(arena, ended->into));
    return compose(self, state, NULL, "troupe rm ID");
}

/* The moments. */

/* Only a merge with a check or a conflict to settle takes long enough to be worth telling of. */
static bool was_in_long_merge(const txn_t *self)
{
    const merge_terms_t *terms = &self->earlier.operation.terms;
    return terms->check || terms->resolve || self->earlier.resolving.key;
}

/* Whether a merge is settling a conflict, and every turn that has ended since it began was its own
 * or a wake-up. After any other turn, a wake-up may be the end of that turn's job. */
static bool has_only_merge_run(const txn_t *self)
{
    const session_t *session = &self->session;
    if (!self->earlier.resolving.key)
        return false;
    for (event_t event = {0}; catalog_event_before(self->registry, session->id, &event) &&
                              event.type != EVENT_MERGE_STARTED;)
        if (event.type == EVENT_PROMPT && !event.prompt.steer && !event_is_wake_up(&event) &&
            !text_equal(event.prompt.origin, ORIGIN_MERGE) && !session_turn(session, event.turn))
            return false;
    return true;
}

static bool will_be_woken(const session_t *session)
{
    LIST_EACH (turn, &session->turns)
        if (turn->woken)
            return true;
    return session->subagents.count && !session->wake_ups_off;
}

/* How this event has ended a job. It has no `status` if the job goes on. */
static outcome_t job_end(const txn_t *self, const event_t *event)
{
    const session_t *session = &self->session;
    if (event->type == EVENT_CHECK_ENDED && event->check_ended.end != ROUND_AGAIN)
        return round_outcome(event->check_ended.end, event->turn);
    const turn_ended_event_t *ended = &event->turn_ended;
    if (event->type != EVENT_TURN_ENDED || session->checking.turn || has_only_merge_run(self))
        return (outcome_t){0};
    bool is_of_round = self->earlier.checking.turn || event->turn == session->checked.turn;
    if (ended->status == TURN_COMPLETED && (is_of_round || will_be_woken(session)))
        return (outcome_t){0};
    return (outcome_t){event->turn, ended->status, ended->reason, ended->message};
}

static void add(txn_t *self, int64_t turn, notification_due_event_t due)
{
    const session_t *session = &self->session;
    if (session->notifications.count == UNSENT_COUNT_MAX)
        txn_add(self, (event_t){EVENT_NOTIFICATION_ENDED,
                                .notification_ended = {session->notifications.items->id,
                                                       .failure = "too many were waiting"}});
    txn_add(self, (event_t){EVENT_NOTIFICATION_DUE, .notification_due = due});
    /* The latest prompt's secrets come first, since its settings have said that it notifies. */
    const int64_t holders[] = {session->turn_count, VAULT_REF_OF_WAKE_UP, turn,
                               VAULT_REF_OF_OPERATION};
    const char *secrets = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(holders) && !secrets; i++)
        secrets = vault_refs_name(self->registry, session->id, holders[i], NULL);
    if (secrets)
        vault_refs_hold(self->registry, session->id, VAULT_REF_OF_NOTIFIER, secrets);
}

void notifications_open(txn_t *self)
{
    const session_t *session = &self->session;
    if (!session->notifies || self->copying)
        return;
    bool has_ended = false; /* the wake-ups that end with a job are no news */
    for (size_t i = 0, count = self->events.count; i < count; i++) {
        event_t event = self->events.items[i];
        outcome_t end = job_end(self, &event);
        if (event.type == EVENT_REQUEST_OPENED &&
            session_request(session, event.request_opened.request)) {
            add(self, event.turn, of_request(self, &event.request_opened));
        } else if (event.type == EVENT_MERGE_ENDED && !event.merge_ended.stopped &&
                   was_in_long_merge(self)) {
            add(self, VAULT_REF_OF_OPERATION, of_merge(self, &event.merge_ended));
        } else if (event.type == EVENT_TURN_ENDED && event.turn == self->earlier.resolving.turn) {
            has_ended = true; /* the merge's end tells of it */
        } else if (end.status && end.reason != REASON_USER && !has_ended) {
            add(self, end.turn, of_job(self, end, &event));
            has_ended = true;
        }
    }
}
