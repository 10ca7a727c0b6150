#include "actors/capability/workspace/worktree_work.h"

#include "actors/capability/workspace/belongings.h"
#include "actors/capability/workspace/worktrees/merge.h"
#include "actors/capability/workspace/worktrees/worktree.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "store/home/trash.h"

int work_make_worktree(git_job_t *job)
{
    const session_t *session = job->session;
    if (belongings_note(job) != 0)
        return -1;
    job->git.for_user = true;
    const char *base = worktree_make(&job->git, session->id, &session->worktree);
    job->event.worktree_made.base = base;
    return base ? git_job_keep_cwd(job) : -1;
}

int work_merge(git_job_t *job)
{
    job->git.for_user = true;
    return merge_work(&job->git, job->session, &job->event.merge_ended);
}

int work_check_worktree(git_job_t *job)
{
    const char *name = job->request->check_worktree.name;
    return worktree_check(&job->git, name ? session_branch(job->arena, name) : NULL) ? 0 : -1;
}

int work_check_merged(git_job_t *job)
{
    const session_t *session = job->session;
    contents_t contents;
    if (worktree_check_merged(&job->git, session->id, &session->worktree, &contents) == 0) {
        if (contents.has_ignored)
            job->told.output = trash_path(job->arena, job->home, session->id);
        return 0;
    }
    const char *why = arena_strdup(job->arena, job->err.text);
    if (text_ends(why, UNMERGED))
        return err_set(&job->err,
                       "%s; `troupe merge %s` brings them home, and --force deletes them", why,
                       session->id);
    return err_set(&job->err, "%s. Nothing was deleted; --force deletes the worktree as it is",
                   why);
}
