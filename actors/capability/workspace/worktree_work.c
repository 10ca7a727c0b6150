#include "actors/capability/workspace/worktree_work.h"

#include "actors/capability/workspace/belongings.h"
#include "actors/capability/workspace/merge.h"
#include "actors/capability/workspace/worktree.h"
#include "proto/base/file.h"
#include "proto/session.h"

int work_make_worktree(git_job_t *job)
{
    const session_t *session = job->session;
    if (belongings_note(job) != 0)
        return -1;
    const char *base = worktree_make(&job->git, session->id, &session->worktree);
    job->event.worktree_made.base = base;
    return base ? git_job_keep_cwd(job) : -1;
}

int work_merge(git_job_t *job)
{
    const char *index = arena_printf(job->arena, "%s/merged", job->shadow);
    unlink(arena_printf(job->arena, "%s.lock", index));
    merge_ended_event_t *outcome = &job->event.merge_ended;
    if (merge_work(&job->git, job->session, index, outcome) == 0)
        return 0;
    return outcome->into ? -1 : err_wrap(&job->err, "nothing was merged");
}

int work_check_worktree(git_job_t *job)
{
    const char *name = job->request->check_worktree.name;
    return worktree_check(&job->git, name ? session_branch(job->arena, name) : NULL) ? 0 : -1;
}

int work_check_merged(git_job_t *job)
{
    const session_t *session = job->session;
    if (worktree_check_merged(&job->git, session->id, &session->worktree) == 0)
        return 0;
    return err_set(&job->err, "%s; `troupe merge %s` brings them home, and --force deletes them",
                   arena_strdup(job->arena, job->err.text), session->id);
}

int work_remove_worktree(git_job_t *job)
{
    const session_t *session = job->session;
    const worktree_t *worktree = &session->worktree;
    if (!session->deleted && worktree_check_merged(&job->git, session->id, worktree) != 0)
        return -1;
    file_remove_tree(git_job_shadow(job->arena, job->home, worktree->folder));
    return worktree_remove(&job->git, session->id, worktree);
}
