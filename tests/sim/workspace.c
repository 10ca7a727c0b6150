/* Restore points, worktrees, rewinds and merges, as the registry and the executors see them. The
 * real workspace is git, and is killed in tests/e2e; this one only says that it has done what was
 * due. */
#include "tests/sim/sim.h"

#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/os/file.h"
#include "proto/session/merging/merging.h"
#include "proto/session/session.h"

#include <inttypes.h>

typedef struct {
    peer_t *peer;
    watcher_t watcher;
    map_t *reports; /* a request for each session */
} stand_in_t;

static event_t what_is_due(const session_t *session)
{
    const turn_t *turn = session_current(session);
    const char *key = session->operation.key;
    if (session_awaits_recording(session))
        return (event_t){EVENT_TURN_RECORDED, .turn = session->recording.turn,
                         .turn_recorded.tree = "end"};
    if (key && session->operation.merge)
        return merges_make_pass(session);
    if (key)
        return (event_t){EVENT_REWIND_ENDED,
                         .rewind_ended = {.key = key, .saved = "found", .restored = "left"}};
    if (session->deleted)
        return (event_t){.type = EVENT_WORKSPACE_CLEARED};
    if (session_awaits_worktree(session))
        return (event_t){EVENT_WORKTREE_MADE, .turn = turn->turn, .worktree_made = {"base"}};
    return (event_t){EVENT_TURN_SAVED, .turn = turn ? turn->turn : 0, .turn_saved.tree = "tree"};
}

static void on_work(void *context, const work_t *work)
{
    stand_in_t *self = context;
    event_t event = what_is_due(&work->session);
    if (session_validate(&work->session, &event) ||
        (work->session.operation.merge && !merge_pass_is_due(&work->session) &&
         event.type != EVENT_TURN_RECORDED))
        return;
    if (event.type == EVENT_WORKTREE_MADE)
        file_make_folder(work->session.cwd, 0700, &(err_t){0});
    request_t *report = map_get(self->reports, work->session.id);
    if (!report)
        map_put(self->reports, work->session.id, report = arena_alloc(world.arena, sizeof *report));
    peer_ask(self->peer, report, NAME_REGISTRY,
             &(msg_t){MSG_REPORT, .report = {work->session.id, .events = LIST_ONE(&event)}}, NULL,
             NULL, NULL);
}

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    static const watcher_ops_t ops = {.on_work = on_work};
    stand_in_t *self = arena_alloc(world.arena, sizeof *self);
    *self = (stand_in_t){.peer = actor->peer, .reports = map_new()};
    watcher_start(&self->watcher, self->peer, ROLE_WORKSPACE, &ops, self);
    return self;
}

static void destroy(void *state)
{
    map_destroy(&((stand_in_t *)state)->reports, NULL);
}

const behaviour_t workspace_stand_in = {
    .role = NAME_WORKSPACE, .format = 1, .start = start, .destroy = destroy};

/* The user's side. */

static request_t asking;
static const char *asked_session;
static const char *asked_key;

/* The key of an event that starts a rewind or a merge, or else of one that ends it; or NULL. */
static const char *chore_key(const event_t *event, bool of_end)
{
    if (event->type == (of_end ? EVENT_REWIND_ENDED : EVENT_REWIND_STARTED))
        return of_end ? event->rewind_ended.key : event->rewind_started.key;
    if (event->type == (of_end ? EVENT_MERGE_ENDED : EVENT_MERGE_STARTED))
        return of_end ? event->merge_ended.key : event->merge_started.key;
    return NULL;
}

static void on_chore_answered(void *context, const envelope_t *in)
{
    (void)context;
    if (in->msg.type == MSG_REFUSED)
        return;
    int end_count = 0;
    LIST_EACH (event, oracle_events(asked_session))
        end_count += text_equal(chore_key(event, true), asked_key);
    DEMAND(end_count == 1, "G34: what was answered as done is on disk %d times", end_count);
    tally.merges += in->msg.type == MSG_MERGED;
    tally.rewinds += in->msg.type == MSG_REWOUND;
}

void workspace_ask(peer_t *peer, const session_t *state, settings_t settings, secrets_t secrets)
{
    if (request_is_open(&asking))
        return;
    asked_session = arena_strdup(world.arena, state->id);
    asked_key = arena_printf(world.arena, "operation-%" PRId64, ++world.serial);
    msg_t merge = {MSG_MERGE, .merge = {.key = asked_key, .session = asked_session}};
    msg_t rewind = {MSG_REWIND, .rewind = {.key = asked_key, .session = asked_session}};
    merge.merge.terms =
        (merge_terms_t){.check = chance(70) ? "check" : NULL, .resolve = chance(60)};
    merge.merge.settings = settings;
    rewind.rewind.chat = chance(50);
    rewind.rewind.undo = chance(20);
    peer_ask(peer, &asking, NAME_REGISTRY,
             chance(state->worktree.base ? 70 : 10) ? &merge : &rewind, &secrets, on_chore_answered,
             NULL);
}

bool workspace_is_done(void)
{
    return !request_is_open(&asking);
}

/* The oracle's side. */

static void check_saved(const event_list_t *log, const event_t *event)
{
    LIST_EACH (earlier, log)
        if (earlier->type == EVENT_TURN_SAVED && earlier->turn == event->turn)
            return;
    violated("G32: turn %" PRId64 " went to work before it had its restore point", event->turn);
}

/* The turn that has a first restore point and still lacks its second, or 0. */
static int64_t unrecorded_turn(const event_list_t *log)
{
    int64_t turn = 0;
    LIST_EACH (earlier, log)
        if (earlier->type == EVENT_TURN_SAVED || earlier->type == EVENT_TURN_RECORDED)
            turn = earlier->type == EVENT_TURN_SAVED ? earlier->turn : 0;
    return turn;
}

static bool was_stopped(const event_list_t *log, int64_t turn)
{
    bool has_begun = false;
    LIST_EACH (earlier, log) {
        has_begun |= earlier->turn == turn;
        if (has_begun && earlier->type == EVENT_STOP)
            return true;
    }
    return false;
}

static void check_recorded(const event_list_t *log, const event_t *event)
{
    int64_t turn = unrecorded_turn(log);
    tally.end_points += event->type == EVENT_TURN_RECORDED;
    if (!turn)
        return;
    DEMAND(event->type != EVENT_TURN_SAVED,
           "G32: the next turn began before the changes of turn %" PRId64 " were recorded", turn);
    if (event->type == EVENT_TURN_ENDED && event->turn == turn)
        DEMAND(was_stopped(log, turn),
               "G32: turn %" PRId64 " ended, with no stop, before its changes were recorded", turn);
}

static void check_nothing_rewound_was_heard(const event_list_t *log, const sim_reply_t *reply)
{
    range_list_t rewound = {0};
    LIST_EACH (earlier, log)
        if (earlier->type == EVENT_REWIND_ENDED)
            rewound = earlier->rewind_ended.rewound;
    range_list_t refused = {0};
    LIST_EACH (earlier, log)
        if (earlier->type == EVENT_TURN_ENDED && earlier->turn_ended.reason == REASON_REFUSAL)
            *LIST_PUSH(world.arena, &refused) = (range_t){earlier->turn, earlier->turn};
    LIST_EACH (earlier, log)
        if (earlier->type == EVENT_TEXT && !earlier->text.offset &&
            (ranges_contain(&rewound, earlier->turn) || ranges_contain(&refused, earlier->turn)))
            DEMAND(!str_list_has(&reply->heard, model_reply(earlier->text.text)->text),
                   "G34: a reply that was rewound or refused went to the model");
}

void workspace_judge(const event_list_t *log, const event_t *event)
{
    bool in_chore = false;
    int64_t open_count = 0;
    LIST_EACH (earlier, log) {
        in_chore =
            chore_key(earlier, false) || earlier->type == EVENT_MERGE_RESUMED ||
            (in_chore && !chore_key(earlier, true) && earlier->type != EVENT_MERGE_CONFLICTED);
        open_count += (earlier->type == EVENT_PROMPT && !earlier->prompt.steer) -
                      (earlier->type == EVENT_TURN_ENDED);
        DEMAND(!chore_key(event, false) ||
                   !text_equal(chore_key(earlier, false), chore_key(event, false)),
               "G34: a repeat was applied twice");
    }
    DEMAND(!chore_key(event, false) || (!open_count && !in_chore),
           "G34: a rewind or a merge began while the session was busy");
    DEMAND(event->type != EVENT_TURN_STARTED || !in_chore,
           "G34: a turn began in the middle of a rewind or a merge");
    if (event->type == EVENT_TOOL_CALLED &&
        text_equal(log->items->session_created.name, VERSIONED_NAME))
        check_saved(log, event);
    check_recorded(log, event);
    if (event->type == EVENT_TEXT && !event->text.offset)
        check_nothing_rewound_was_heard(log, model_reply(event->text.text));
}
