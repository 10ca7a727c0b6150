/* The user's rewinds and merges, and the order in which the log must have those and restore points.
 * What they do to the files is judged in edits.c and merges.c. */
#include "tests/sim/git/repository.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

#include <inttypes.h>

/* The user's side. */

/* Each answer leads to another request, a few times over. So requests also come at quiet moments,
 * and straight after each other. */
static struct {
    peer_t *peer;
    const char *session;
    bool has_worktree;
    const settings_t *settings;
    const secrets_t *secrets;
    int64_t count_left;
    alarm_t next;
    request_t request;
    const char *key;
    msg_type_t last_answer;
} asker;

/* The key of an event that starts a rewind or a merge, or else of one that ends it; or NULL. */
static const char *operation_key(const event_t *event, bool of_end)
{
    if (event->type == (of_end ? EVENT_REWIND_ENDED : EVENT_REWIND_STARTED))
        return of_end ? event->rewind_ended.key : event->rewind_started.key;
    if (event->type == (of_end ? EVENT_MERGE_ENDED : EVENT_MERGE_STARTED))
        return of_end ? event->merge_ended.key : event->merge_started.key;
    return NULL;
}

static void ask(void *context);

static void on_answered(void *context, const envelope_t *in)
{
    asker.last_answer = in->msg.type;
    asker.count_left += in->msg.type == MSG_REWOUND && chance(50);
    if (--asker.count_left > 0)
        peer_after(asker.peer, &asker.next, roll(in->msg.type == MSG_REFUSED ? 2000 : 300), ask,
                   context);
    if (in->msg.type == MSG_REFUSED)
        return;
    int end_count = 0;
    LIST_EACH (event, oracle_events(asker.session))
        end_count += text_equal(operation_key(event, true), asker.key);
    DEMAND(end_count == 1, "G34: what was answered as done is on disk %d times", end_count);
    tally.merges += in->msg.type == MSG_MERGED;
    tally.rewinds += in->msg.type == MSG_REWOUND;
}

static void ask(void *context)
{
    if (chance(40))
        repository_move_on();
    if (asker.has_worktree && chance(50))
        edits_make_by_user();
    asker.key = arena_printf(world.arena, "operation-%" PRId64, ++world.serial);
    msg_t merge = {MSG_MERGE, .merge = {asker.key, asker.session, .settings = *asker.settings}};
    merge.merge.terms.squash = chance(25);
    merge.merge.terms.check = chance(60) ? "check" : NULL;
    merge.merge.terms.resolve = chance(70);
    msg_t rewind = {MSG_REWIND, .rewind = {.key = asker.key, .session = asker.session}};
    rewind.rewind.undo = chance(asker.last_answer == MSG_REWOUND ? 60 : 5);
    rewind.rewind.turn = !rewind.rewind.undo && chance(50);
    rewind.rewind.chat = !rewind.rewind.undo && chance(25);
    rewind.rewind.force = chance(30);
    peer_ask(asker.peer, &asker.request, NAME_REGISTRY,
             !rewind.rewind.undo && chance(asker.has_worktree ? 55 : 5) ? &merge : &rewind,
             asker.secrets, on_answered, context);
}

void workspace_ask(peer_t *peer, const session_t *state, settings_t settings, secrets_t secrets)
{
    if (!workspace_is_done())
        return;
    asker = (__typeof__(asker)){
        .peer = peer,
        .session = arena_strdup(world.arena, state->id),
        .has_worktree = state->worktree.branch,
        .settings = record_copy(world.arena, &kind_settings, &settings),
        .secrets = record_copy(world.arena, &kind_secrets, &secrets),
        .count_left = text_equal(state->name, VERSIONED_NAME) ? 3 + roll(6) : 1,
    };
    ask(NULL);
}

bool workspace_is_done(void)
{
    return !asker.count_left;
}

/* The oracle's side. */

static bool may_write(const event_list_t *log, const event_t *event)
{
    LIST_EACH (earlier, log) {
        /* A turn that only summarises has no point. */
        if (event->type == EVENT_HOOK_STARTED && earlier->type == EVENT_PROMPT &&
            earlier->turn == event->turn)
            return earlier->prompt.versioned && event->hook_started.point != HOOK_NOTIFICATION;
        if (event->type == EVENT_TOOL_STARTED && earlier->type == EVENT_TOOL_CALLED &&
            text_equal(earlier->tool_called.call, event->tool_started.call))
            return tool_may_write(earlier->tool_called.name);
    }
    return false;
}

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
    edits_judge(log, event);
    bool in_operation = false;
    int64_t open_count = 0;
    LIST_EACH (earlier, log) {
        in_operation = operation_key(earlier, false) || earlier->type == EVENT_MERGE_RESUMED ||
                       (in_operation && !operation_key(earlier, true) &&
                        earlier->type != EVENT_MERGE_CONFLICTED);
        open_count += (earlier->type == EVENT_PROMPT && !earlier->prompt.steer) -
                      (earlier->type == EVENT_TURN_ENDED);
        DEMAND(!operation_key(event, false) ||
                   !text_equal(operation_key(earlier, false), operation_key(event, false)),
               "G34: a repeat was applied twice");
    }
    DEMAND(!operation_key(event, false) || (!open_count && !in_operation),
           "G34: a rewind or a merge began while the session was busy");
    DEMAND(event->type != EVENT_TURN_STARTED || !in_operation,
           "G34: a turn began in the middle of a rewind or a merge");
    if (may_write(log, event) && text_equal(log->items->session_created.name, VERSIONED_NAME))
        check_saved(log, event);
    check_recorded(log, event);
    if (event->type == EVENT_TEXT && !event->text.offset)
        check_nothing_rewound_was_heard(log, model_reply(event->text.text));
}
