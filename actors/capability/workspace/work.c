#include "actors/capability/workspace/work.h"

#include "actors/capability/workspace/estate.h"
#include "actors/capability/workspace/merge.h"
#include "actors/capability/workspace/restore.h"
#include "actors/capability/workspace/sheet.h"
#include "actors/capability/workspace/worktree.h"
#include "proto/base/file.h"
#include "proto/base/text.h"
#include "proto/session.h"

/* Git keeps no folder that has no file. */
static int keep_cwd(errand_t *errand)
{
    return file_make_folder(errand->session->cwd, 0777, &errand->err);
}

int work_make_worktree(errand_t *errand)
{
    const session_t *session = errand->session;
    if (estate_note(errand) != 0)
        return -1;
    const char *base = worktree_make(&errand->git, session->id, &session->worktree);
    errand->event.worktree_made.base = base;
    return base ? keep_cwd(errand) : -1;
}

/* For work that may be given up half way. */
static int open_to_look(errand_t *errand, shadow_t *shadow)
{
    git_t git = errand->git;
    git.cancelled = &errand->cancelled;
    return shadow_open(shadow, &git, errand->shadow);
}

int work_save(errand_t *errand)
{
    shadow_t shadow;
    const char *point = open_to_look(errand, &shadow) == 0 ? shadow_snapshot(&shadow) : NULL;
    if (!point || estate_note(errand) != 0 ||
        shadow_keep(&shadow, errand->session->id, NULL, point) != 0)
        return -1;
    errand->event.turn_saved.tree = point;
    return 0;
}

static int begin_rewind(errand_t *errand, const shadow_t *shadow, plan_t *plan)
{
    const session_t *session = errand->session;
    if (errand->writer)
        return err_set(&errand->err,
                       "another session, %s, is writing in the same folder; wait for it or stop "
                       "it, or rewind the conversation alone with --chat",
                       errand->writer);
    return restore_plan(shadow, session->chore.goal.tree, plan) == 0
               ? restore_remember(shadow, session->id, session->chore.seq, plan)
               : -1;
}

int work_rewind(errand_t *errand)
{
    const session_t *session = errand->session;
    shadow_t shadow;
    plan_t plan;
    if (shadow_open(&shadow, &errand->git, errand->shadow) != 0 ||
        (!restore_recall(&shadow, session->id, session->chore.seq, &plan) &&
         begin_rewind(errand, &shadow, &plan) != 0))
        return err_wrap(&errand->err, "nothing was rewound");
    int result = restore_apply(&shadow, session->id, session->chore.seq, &plan);
    errand->event.rewind_ended.saved = plan.saved;
    if (result == 0)
        return keep_cwd(errand);
    return err_wrap(&errand->err, "the files may be rewound in part, which --undo takes back");
}

int work_merge(errand_t *errand)
{
    const char *index = arena_printf(errand->arena, "%s/merged", errand->shadow);
    unlink(arena_printf(errand->arena, "%s.lock", index));
    merge_ended_event_t *outcome = &errand->event.merge_ended;
    if (merge_work(&errand->git, errand->session, index, outcome) == 0)
        return 0;
    return outcome->into ? -1 : err_wrap(&errand->err, "nothing was merged");
}

static bool is_id(const char *text)
{
    return !text || (*text && !text[strspn(text, "0123456789abcdef")]);
}

static int find_ends(const shadow_t *shadow, const diff_msg_t *diff, plan_t *ends)
{
    *ends = (plan_t){diff->from, diff->to};
    if ((!diff->from && !diff->to) || !is_id(diff->from) || !is_id(diff->to))
        return err_set(shadow->git.err, "it needs the id of a restore point");
    if (!diff->from)
        return restore_plan(shadow, diff->to, ends);
    return diff->to || (ends->goal = shadow_snapshot(shadow)) ? 0 : -1;
}

int work_diff(errand_t *errand)
{
    const diff_msg_t *diff = &errand->request->diff;
    shadow_t shadow;
    plan_t ends;
    captured_t result;
    const git_t *git = &shadow.git;
    if (open_to_look(errand, &shadow) != 0 || find_ends(&shadow, diff, &ends) != 0 ||
        git_run(git,
                GIT_ARGS("diff-tree", "-r", "--find-renames",
                         diff->stat ? "--stat=1000,900" : "--patch",
                         diff->stat ? "--stat-graph-width=30" : "--no-ext-diff",
                         point_files(git, ends.saved), point_files(git, ends.goal)),
                CONTENT_SIZE_MAX, &result) != 0 ||
        (result.exit && !result.cut && git_failed(git, "diff-tree", &result) != 0))
        return err_wrap(&errand->err, "cannot compare the files");
    bytes_t text = result.output;
    /* Bytes that are not UTF-8 stay, so that the diff applies; a NUL cannot travel. */
    errand->told.output = strlen(text.data) == text.size
                              ? text.data
                              : text_repaired(git->arena, text.data, text.size);
    errand->reply = (msg_t){MSG_OUTPUT, .output.next = result.cut ? (int64_t)text.size : 0};
    return 0;
}

int work_check_worktree(errand_t *errand)
{
    const char *name = errand->request->check_worktree.name;
    return worktree_check(&errand->git, name ? session_branch(errand->arena, name) : NULL) ? 0 : -1;
}

int work_check_merged(errand_t *errand)
{
    const session_t *session = errand->session;
    if (worktree_check_merged(&errand->git, session->id, &session->worktree) == 0)
        return 0;
    return err_set(&errand->err, "%s; `troupe merge %s` brings them home, and --force deletes them",
                   arena_strdup(errand->arena, errand->err.text), session->id);
}
