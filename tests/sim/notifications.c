/* The user's notifier, and what is promised of it: whatever crashes, the end of a job is announced
 * or seen by a follower, once for all its rounds; a request is announced only after 5 s; and
 * nothing that has been sent is sent again, unless the machine lost that. A third of the schedules
 * have it. */
#include "tests/sim/sim.h"

#include "proto/base/text.h"

#include <inttypes.h>

enum { REQUEST_WAIT_MS = 5000 };

typedef struct {
    const char *prefix; /* of its claims */
    int64_t time;
    bool is_of_request;
    const char *latest_try;
} due_t;

static struct {
    LIST_OF(due_t) dues;
    str_list_t unannounced; /* the sessions whose latest work has ended with no word of it */
} self;

bool notifications_are_on(void)
{
    return world.seed % 3 == 0;
}

bool notifications_are_followed(void)
{
    return world.seed % 4 < 2;
}

static due_t *due_of(const char *claim)
{
    LIST_EACH (due, &self.dues)
        if (text_starts(claim, due->prefix))
            return due;
    violated("%s was sent, and is not due on disk", claim);
}

void notifications_begin(const char *id)
{
    due_t *due = due_of(id);
    DEMAND(!due->is_of_request || world.running->actor.peer->wall_ms - due->time >= REQUEST_WAIT_MS,
           "%s was sent before its request had been open for 5 s", id);
    DEMAND(!due->latest_try || keepers_effect(due->latest_try).lost, "%s was sent again", id);
    due->latest_try = arena_strdup(world.arena, id);
    tally.notifications++;
}

static const char *prefix_of(const char *session, int64_t id)
{
    return arena_printf(world.arena, "%s.%" PRId64 NOTIFIER_INFIX, session, id);
}

static const char *origin_of(const event_list_t *log, int64_t turn)
{
    LIST_EACH (event, log)
        if (event->type == EVENT_PROMPT && event->turn == turn)
            return event->prompt.origin;
    violated("turn %" PRId64 " has no prompt", turn);
}

/* Whether a job has ended since the last that was announced, and has no further round. A merge is
 * one job with the turns that settle its conflicts. It includes the turns that are woken meanwhile,
 * until another job has run that may have caused them. */
static bool has_job_ended(const event_list_t *log, const event_t *due)
{
    bool has_ended = false;
    bool is_merge_alone = false;
    LIST_EACH (event, log) {
        if (event->seq >= due->seq)
            break;
        if (event->type == EVENT_MERGE_STARTED || event->type == EVENT_MERGE_ENDED) {
            is_merge_alone = event->type == EVENT_MERGE_STARTED;
            has_ended = !is_merge_alone;
        } else if (event->type == EVENT_TURN_ENDED) {
            const char *origin = origin_of(log, event->turn);
            bool is_woken = text_equal(origin, ORIGIN_TASK) || text_equal(origin, ORIGIN_AGENT);
            if (text_equal(origin, ORIGIN_MERGE) || (is_woken && is_merge_alone))
                continue;
            is_merge_alone = false;
            has_ended = true;
        } else if (event->type == EVENT_CHECK_ENDED) {
            has_ended = event->check_ended.end != ROUND_AGAIN;
        } else if (event->type == EVENT_NOTIFICATION_DUE && !event->notification_due.request) {
            has_ended = false;
        }
    }
    return has_ended;
}

static void forget_end(const char *session)
{
    LIST_EACH (id, &self.unannounced)
        if (text_equal(*id, session))
            LIST_DROP(&self.unannounced, id);
}

static void on_due(const event_list_t *log, const event_t *event)
{
    bool is_of_request = event->notification_due.request;
    DEMAND(notifications_are_on() && !log->items->session_created.parent,
           "a subagent, or a session with no notifier, has a notification");
    DEMAND(is_of_request || has_job_ended(log, event), "a job that is not over was announced");
    *LIST_PUSH(world.arena, &self.dues) =
        (due_t){prefix_of(event->session, event->seq), event->time, .is_of_request = is_of_request};
    if (!is_of_request)
        forget_end(event->session);
}

static void on_ended(const event_t *event)
{
    const notification_ended_event_t *ended = &event->notification_ended;
    const due_t *due = due_of(prefix_of(event->session, ended->id));
    DEMAND(!ended->failure, "%s was given up: %s", due->prefix, ended->failure);
    DEMAND(ended->followed ? notifications_are_followed() && !due->is_of_request
                           : due->latest_try && !keepers_effect(due->latest_try).running,
           "%s has ended, and nobody was told", due->prefix);
    tally.jobs_followed += ended->followed;
}

void notifications_judge(const event_list_t *log, const event_t *event)
{
    if (event->type == EVENT_NOTIFICATION_DUE)
        on_due(log, event);
    else if (event->type == EVENT_NOTIFICATION_ENDED)
        on_ended(event);
    else if (event->type == EVENT_TURN_STARTED || event->type == EVENT_STOP ||
             (event->type == EVENT_AGENT_ENDED && event->agent_ended.status == TURN_STOPPED) ||
             (event->type == EVENT_MERGE_ENDED && event->merge_ended.stopped) ||
             (event->type == EVENT_CHECK_ENDED && event->check_ended.end == ROUND_STOPPED) ||
             (event->type == EVENT_TURN_ENDED && event->turn_ended.reason == REASON_USER))
        forget_end(event->session);
    else if (event->type == EVENT_TURN_ENDED && notifications_are_on() && !event->copied &&
             !log->items->session_created.parent)
        str_list_add(&self.unannounced, event->session, world.arena);
}

bool notifications_are_done(void)
{
    return !self.unannounced.count;
}

void notifications_reset(void)
{
    memset(&self, 0, sizeof self);
}
