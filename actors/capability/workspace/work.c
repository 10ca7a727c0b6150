#include "actors/capability/workspace/work.h"

#include "actors/capability/workspace/belongings.h"
#include "actors/capability/workspace/point.h"
#include "actors/capability/workspace/restore.h"
#include "proto/base/text.h"

/* For work that may be given up half way. */
static int open_to_look(git_job_t *job, shadow_t *shadow)
{
    git_t git = job->git;
    git.cancelled = &job->cancelled;
    return shadow_open(shadow, &git, job->shadow);
}

int work_save(git_job_t *job)
{
    shadow_t shadow;
    const char *point = open_to_look(job, &shadow) == 0 ? shadow_snapshot(&shadow) : NULL;
    if (!point || belongings_note(job) != 0 ||
        shadow_keep(&shadow, job->session->id, NULL, point) != 0)
        return -1;
    job->event.turn_saved.tree = point;
    return 0;
}

static int begin_rewind(git_job_t *job, const shadow_t *shadow, plan_t *plan)
{
    const session_t *session = job->session;
    if (job->writer)
        return err_set(&job->err,
                       "another session, %s, is writing in the same folder; wait for it or stop "
                       "it, or rewind the conversation alone with --chat",
                       job->writer);
    return restore_plan(shadow, session->chore.goal.tree, plan) == 0
               ? restore_remember(shadow, session->id, session->chore.seq, plan)
               : -1;
}

int work_rewind(git_job_t *job)
{
    const session_t *session = job->session;
    shadow_t shadow;
    plan_t plan;
    if (shadow_open(&shadow, &job->git, job->shadow) != 0 ||
        (!restore_recall(&shadow, session->id, session->chore.seq, &plan) &&
         begin_rewind(job, &shadow, &plan) != 0))
        return err_wrap(&job->err, "nothing was rewound");
    int result = restore_apply(&shadow, session->id, session->chore.seq, &plan);
    job->event.rewind_ended.saved = plan.saved;
    if (result == 0)
        return git_job_keep_cwd(job);
    return err_wrap(&job->err, "the files may be rewound in part, which --undo takes back");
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

int work_diff(git_job_t *job)
{
    const diff_msg_t *diff = &job->request->diff;
    shadow_t shadow;
    plan_t ends;
    captured_t result;
    const git_t *git = &shadow.git;
    if (open_to_look(job, &shadow) != 0 || find_ends(&shadow, diff, &ends) != 0 ||
        git_run(git,
                GIT_ARGS("diff-tree", "-r", "--find-renames",
                         diff->stat ? "--stat=1000,900" : "--patch",
                         diff->stat ? "--stat-graph-width=30" : "--no-ext-diff",
                         point_files(git, ends.saved), point_files(git, ends.goal)),
                CONTENT_SIZE_MAX, &result) != 0 ||
        (result.exit && !result.cut && git_failed(git, "diff-tree", &result) != 0))
        return err_wrap(&job->err, "cannot compare the files");
    bytes_t text = result.output;
    /* Bytes that are not UTF-8 stay, so that the diff applies; a NUL cannot travel. */
    job->told.output = strlen(text.data) == text.size
                           ? text.data
                           : text_repaired(git->arena, text.data, text.size);
    job->reply = (msg_t){MSG_OUTPUT, .output.next = result.cut ? (int64_t)text.size : 0};
    return 0;
}
