/* Each command in the repository writes a line, as early or as late as the log lets it. The oracle
 * knows who wrote which, and so what a restore point must hold (G32), what a rewind must take back
 * and leave (G34), and which worktree must not be removed (G35). */
#include "tests/sim/git/repository.h"

#include "actors/capability/workspace/git/git_job.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <inttypes.h>

typedef struct {
    int64_t turn;
    lines_t own;       /* that its calls have written */
    lines_t subagents; /* that theirs have, while it was the latest */
    lines_t at_start;  /* all that was there when it started */
    const char *saved;
    const char *recorded; /* the latest */
} turn_changes_t;

/* Of the session that works in the repository. */
static struct {
    const char *id;
    const char *folder;
    LIST_OF(turn_changes_t) turns;
    int64_t latest;        /* the turn with the latest `turn.saved` */
    str_list_t late_calls; /* that write when they end */
    str_list_t points;     /* all that its log names */
    lines_t before_rewind;
    lines_t undoable; /* what the last rewind of files has removed */
} self;

void edits_reset(void)
{
    memset(&self, 0, sizeof self);
}

static turn_changes_t *changes_of(int64_t turn)
{
    LIST_EACH (changes, &self.turns)
        if (changes->turn == turn)
            return changes;
    turn_changes_t *changes = LIST_PUSH(world.arena, &self.turns);
    *changes = (turn_changes_t){.turn = turn};
    return changes;
}

static bool descends_from_versioned(const event_list_t *log)
{
    const char *parent = creation_of(log) ? creation_of(log)->parent : NULL;
    return parent &&
           (text_equal(parent, self.id) || descends_from_versioned(oracle_events(parent)));
}

/* Commands. */

static bool is_command(const event_list_t *log, const char *call)
{
    LIST_EACH (event, log)
        if (event->type == EVENT_TOOL_CALLED && text_equal(event->tool_called.call, call))
            return text_equal(event->tool_called.name, "bash");
    return false;
}

static void write_line(const event_t *event)
{
    checkout_t *checkout = checkout_at(self.folder);
    DEMAND(checkout, "G35: a command ran in a worktree that is not there");
    if (chance(70))
        checkout->files &= ~CONFLICT_MARKER;
    lines_t line = checkout_write(checkout);
    if (text_equal(event->session, self.id))
        changes_of(event->turn)->own |= line;
    else
        changes_of(self.latest)->subagents |= line;
}

static void run_command(const event_list_t *log, const event_t *event)
{
    bool starts = event->type == EVENT_TOOL_STARTED;
    const char *call = starts ? event->tool_started.call : event->tool_finished.call;
    const char *name = ARENA_CONCAT(world.arena, event->session, ".", call);
    if (starts && !is_command(log, call))
        return;
    if (starts && chance(50))
        *LIST_PUSH(world.arena, &self.late_calls) = name;
    else if (starts ||
             (event->tool_finished.status == RESULT_OK && str_list_has(&self.late_calls, name)))
        write_line(event);
}

void edits_make_by_user(void)
{
    if (self.latest)
        checkout_write(checkout_at(self.folder));
}

/* Restore points. */

static void check_kept(const char *point)
{
    DEMAND(points_have(git_job_shadow(world.arena, &world.home, self.folder), self.id, point),
           "G32: no ref keeps the restore point %s", point);
}

static lines_t take_point(const char *point)
{
    check_kept(point);
    *LIST_PUSH(world.arena, &self.points) = point;
    return lines_of(NULL, point);
}

static void on_saved(const event_t *event)
{
    turn_changes_t *turn = changes_of(self.latest = event->turn);
    turn->saved = event->turn_saved.tree;
    if (!turn->saved)
        return;
    lines_t point = take_point(turn->saved);
    DEMAND(!(point & turn->own), "G32: the first point of a turn has the turn's own changes");
    DEMAND(!(turn->at_start & checkout_at(self.folder)->files & ~point),
           "G32: the first point of a turn is older than the turn");
}

static void on_recorded(const event_t *event)
{
    turn_changes_t *turn = changes_of(event->turn);
    turn->recorded = event->turn_recorded.tree;
    if (turn->recorded)
        DEMAND(!(turn->own & checkout_at(self.folder)->files & ~take_point(turn->recorded)),
               "G32: the last point of turn %" PRId64 " lacks a change of the turn", event->turn);
}

/* Rewinds. */

static const rewind_started_event_t *last_rewind(const event_list_t *log)
{
    const event_t *event = &log->items[log->count - 1];
    while (event->type != EVENT_REWIND_STARTED)
        event--;
    return &event->rewind_started;
}

/* Lines that a merge has brought are nobody's, and all that was written between a turn's two
 * points counts as the turn's. */
static void check_turns_rewound(const checkout_t *checkout, const rewind_started_event_t *asked)
{
    lines_t due = 0;
    lines_t allowed = CONFLICT_MARKER;
    LIST_EACH (turn, &self.turns) {
        if (turn->turn < asked->before || !turn->saved)
            continue;
        due |= turn->own | turn->subagents;
        allowed |= (turn->recorded ? lines_of(NULL, turn->recorded) : ~(lines_t)0) &
                   ~lines_of(NULL, turn->saved);
    }
    lines_t left = due & checkout->files & ~checkout->merged_in;
    lines_t lost = checkout->removed & self.before_rewind & ~allowed;
    DEMAND(!left, "G34: a rewind left %s, which its turns wrote", lines_id(left));
    DEMAND(!lost || asked->goal.force, "G34: a rewind took %s, which its turns did not write",
           lines_id(lost));
    tally.files_rewound += checkout->removed != 0;
}

static void on_rewound(const rewind_started_event_t *asked, const rewind_ended_event_t *ended)
{
    const checkout_t *checkout = checkout_at(self.folder);
    if (!checkout)
        return;
    if (!ended->saved) {
        DEMAND(!checkout->removed && !checkout->restored,
               "G34: a rewind changed files, and has no point to undo that");
        return;
    }
    DEMAND(!(checkout->removed & ~lines_of(NULL, ended->saved)),
           "G34: a rewind took what --undo cannot bring back");
    if (!ended->failure && asked->before) {
        check_turns_rewound(checkout, asked);
    } else if (!ended->failure) {
        DEMAND(!(self.undoable & ~checkout->files), "G34: --undo did not bring all back");
        tally.rewinds_undone += self.undoable != 0;
    }
    self.undoable = checkout->removed & ~CONFLICT_MARKER;
}

static void judge_own(const event_list_t *log, const event_t *event)
{
    checkout_t *checkout = checkout_at(self.folder);
    if (event->type == EVENT_TURN_STARTED && checkout) {
        changes_of(event->turn)->at_start = checkout->files;
    } else if (event->type == EVENT_TURN_SAVED) {
        on_saved(event);
    } else if (event->type == EVENT_TURN_RECORDED) {
        on_recorded(event);
    } else if (event->type == EVENT_REWIND_STARTED && checkout) {
        self.before_rewind = checkout->files;
        checkout->removed = checkout->restored = 0;
    } else if (event->type == EVENT_REWIND_ENDED) {
        on_rewound(last_rewind(log), &event->rewind_ended);
    } else if (event->type == EVENT_NOTICE && strstr(event->notice.text, "No restore point")) {
        DEMAND(strstr(event->notice.text, DISK_IS_FULL), "G32: %s", event->notice.text);
    }
}

/* Worktrees. */

void edits_check_removal(const checkout_t *checkout)
{
    bool is_forced = false;
    LIST_EACH (event, oracle_events(basename(checkout->folder)))
        is_forced |= event->type == EVENT_SESSION_DELETED && event->session_deleted.force;
    lines_t lost = checkout->written & checkout->files & ~repository_landed();
    DEMAND(!lost || is_forced, "G35: a worktree was removed with %s unmerged", lines_id(lost));
}

static void on_cleared(const session_created_event_t *created, const event_t *event)
{
    const worktree_t *worktree = &created->worktree;
    if (!worktree->branch)
        return;
    tally.worktrees_kept += event->workspace_cleared.failure != NULL;
    if (event->workspace_cleared.failure)
        return;
    DEMAND(!file_exists(worktree->folder) &&
               !commit_named(NULL, ARENA_CONCAT(world.arena, "refs/heads/", worktree->branch)),
           "G35: a deleted session's worktree or branch is left");
    tally.worktrees_removed++;
}

void edits_judge(const event_list_t *log, const event_t *event)
{
    const session_created_event_t *created = &event->session_created;
    if (event->type == EVENT_SESSION_CREATED && text_equal(created->name, VERSIONED_NAME)) {
        self.id = event->session;
        self.folder = created->worktree.folder ? created->worktree.folder : created->root;
    }
    bool is_own = text_equal(event->session, self.id);
    if (event->type == EVENT_TOOL_STARTED || event->type == EVENT_TOOL_FINISHED) {
        if (is_own || descends_from_versioned(log))
            run_command(log, event);
    } else if (event->type == EVENT_WORKSPACE_CLEARED) {
        on_cleared(creation_of(log), event);
    } else if (is_own) {
        judge_own(log, event);
    }
}

void edits_check_end(void)
{
    LIST_EACH (point, &self.points)
        check_kept(*point);
}
