/* Merges that wait for a check or for a conflict's turn (G34). Whatever crashes, each ends once,
 * lands only what has been tested, and prompts once for each conflict. */
#include "tests/sim/sim.h"

#include "proto/base/text.h"
#include "proto/session/session.h"

#include <inttypes.h>

/* A pass may be made many times, and always comes to the same. So its seq stands in for chance. */
event_t merges_make_pass(const session_t *session)
{
    const operation_t *merge = &session->operation;
    bool has_target_moved = merge->seq % 3 == 0;
    if (merge->failure)
        return (event_t){EVENT_MERGE_ENDED,
                         .merge_ended = {merge->key, merge->failure, .stopped = merge->stopped}};
    if (merge->terms.resolve && merge->conflicts < 2 && merge->seq % 2 == 0)
        return (event_t){
            EVENT_MERGE_CONFLICTED,
            .merge_conflicted = {merge->key,
                                 .into = arena_printf(world.arena, "main-%" PRId64, merge->seq)}};
    if (merge->terms.check && (!merge->trial.tree || (has_target_moved && merge->trial.number < 3)))
        return (event_t){EVENT_MERGE_STAGED,
                         .merge_staged = {merge->key, session->worktree.folder,
                                          arena_printf(world.arena, "tree-%" PRId64, merge->seq)}};
    return (event_t){EVENT_MERGE_ENDED, .merge_ended = {.key = merge->key}};
}

/* How a session's merge stands after its log so far. */
typedef struct {
    const event_t *started; /* NULL if none is open */
    const script_t *script; /* the last of its own */
    bool is_staged;
    bool is_set_up;
    bool is_tested;
    bool has_failed;
    bool owes_prompt;
    int64_t turn; /* that is to settle its conflict, until it has completed */
} standing_t;

static standing_t standing_of(const event_list_t *log)
{
    standing_t now = {0};
    LIST_EACH (event, log) {
        if (event->type == EVENT_MERGE_STARTED) {
            now = (standing_t){.started = event};
        } else if (event->type == EVENT_MERGE_ENDED) {
            now = (standing_t){0};
        } else if (event->type == EVENT_MERGE_STAGED || event->type == EVENT_MERGE_CONFLICTED) {
            now.is_staged = event->type == EVENT_MERGE_STAGED;
            now.owes_prompt = !now.is_staged;
            now.is_set_up = now.is_tested = false;
        } else if (event->type == EVENT_PROMPT && now.owes_prompt) {
            now.owes_prompt = false;
            now.turn = event->turn;
        } else if (event->type == EVENT_TURN_ENDED && event->turn == now.turn) {
            now.turn = event->turn_ended.status == TURN_COMPLETED ? 0 : now.turn;
        } else if (event->type == EVENT_SCRIPT_DUE) {
            now.script = event->script_due.script.folder ? &event->script_due.script : NULL;
        } else if (event->type == EVENT_SCRIPT_ENDED && now.script) {
            maybe_t exit = event->script_ended.exit;
            now.has_failed |= !exit.known || exit.value;
            *(now.script->kind == SCRIPT_SETUP ? &now.is_set_up : &now.is_tested) = true;
        }
    }
    return now;
}

void merges_judge(const event_list_t *log, const event_t *event)
{
    if (event_is_piece(event) || !log->count)
        return;
    standing_t now = standing_of(log);
    const script_t *script = &event->script_due.script;
    bool is_its_prompt =
        event->type == EVENT_PROMPT && text_equal(event->prompt.origin, ORIGIN_MERGE);
    DEMAND(is_its_prompt == now.owes_prompt || event->type == EVENT_SETTINGS,
           "G34: a conflict and its prompt did not come together");
    if (event->type == EVENT_SCRIPT_DUE && script->folder) {
        bool needs_setup = log->items->session_created.worktree.script && !now.is_set_up;
        DEMAND(now.is_staged && !now.is_tested && !now.has_failed &&
                   needs_setup == (script->kind == SCRIPT_SETUP),
               "G34: a merge's script ran twice, or out of order");
    } else if (event->type == EVENT_MERGE_RESUMED) {
        DEMAND(now.started && !now.turn,
               "G34: a merge went on though its conflict's turn had not completed");
        tally.conflicts_settled++;
    } else if (event->type == EVENT_MERGE_ENDED && !event->merge_ended.failure) {
        DEMAND(now.started && !now.turn && !now.has_failed &&
                   now.is_tested == (now.started->merge_started.terms.check != NULL),
               "G34: what was merged had not passed its check");
        tally.merges_checked += now.is_tested;
    }
}

bool merges_are_done(const event_list_t *log)
{
    return !standing_of(log).started;
}

int64_t merges_turn_stopped(const event_list_t *log, const stop_event_t *stop)
{
    standing_t now = standing_of(log);
    int64_t last = 0; /* the turn before the merge */
    for (const event_t *event = log->items; now.started && event < now.started; event++)
        last += event->type == EVENT_PROMPT && !event->prompt.steer;
    return stop->first <= last && last <= stop->last ? now.turn : 0;
}
