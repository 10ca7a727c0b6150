/* Merges (G34). Whatever crashes, each ends once, lands only what has been tested, says truly
 * whether it has landed, and prompts once for each conflict. */
#include "tests/sim/git/repository.h"

#include "actors/capability/workspace/merge/merge.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

static const session_t *merging; /* the session whose merge `workspace` is working on */
static str_list_t landed;        /* the keys of the merges that have moved the main branch */

WRAPPER(merge_work);
int __wrap_merge_work(const git_t *git, const home_t *home, const session_t *session,
                      const char *obstacle, event_t *outcome)
{
    merging = session;
    return __real_merge_work(git, home, session, obstacle, outcome);
}

void merges_reset(void)
{
    landed = (str_list_t){0};
}

/* How a session's merge stands after its log so far. */
typedef struct {
    const event_t *started; /* NULL if none is open */
    const script_t *script; /* the last of its own */
    const char *tree;       /* of its latest trial */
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
            now.tree = now.is_staged ? event->merge_staged.tree : NULL;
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

void merges_check_landing(lines_t tree)
{
    standing_t now = standing_of(oracle_events(merging->id));
    const char *key = now.started ? now.started->merge_started.key : NULL;
    DEMAND(now.started && text_equal(key, merging->operation.key) && !now.turn,
           "G34: a merge landed after its end, or while its conflict was being settled");
    DEMAND(!str_list_has(&landed, key), "G34: a merge landed twice");
    DEMAND(!(tree & CONFLICT_MARKER), "G34: a conflict marker was merged");
    DEMAND(!now.started->merge_started.terms.check ||
               (now.is_tested && !now.has_failed && text_equal(now.tree, lines_id(tree))),
           "G34: what was merged had not passed its check");
    *LIST_PUSH(world.arena, &landed) = key;
    tally.merges_checked += now.is_tested;
}

static void check_end(const session_created_event_t *created, const merge_ended_event_t *ended)
{
    if (ended->failure) {
        DEMAND(!str_list_has(&landed, ended->key) || strstr(ended->failure, "has the work"),
               "G34: a merge has landed, and says: %s", ended->failure);
        return;
    }
    const checkout_t *own = checkout_at(created->worktree.folder);
    lines_t left = own->written & own->files & ~repository_landed();
    DEMAND(!left, "G35: a merge succeeded, and left %s behind", lines_id(left));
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
        bool needs_setup = creation_of(log)->worktree.script && !now.is_set_up;
        DEMAND(now.is_staged && !now.is_tested && !now.has_failed &&
                   needs_setup == (script->kind == SCRIPT_SETUP),
               "G34: a merge's script ran twice, or out of order");
    } else if (event->type == EVENT_MERGE_RESUMED) {
        DEMAND(now.started && !now.turn,
               "G34: a merge went on though its conflict's turn had not completed");
        tally.conflicts_settled++;
    } else if (event->type == EVENT_MERGE_ENDED) {
        DEMAND(now.started, "G34: a merge ended twice");
        check_end(creation_of(log), &event->merge_ended);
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
