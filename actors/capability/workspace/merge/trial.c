/* The checkout in which a merge's check runs. It is a detached worktree of the user's repository,
 * so that git works in it, and is filled as the session's own was. */
#include "actors/capability/workspace/merge/merge.h"
#include "actors/capability/workspace/merge/parts.h"
#include "actors/capability/workspace/worktrees/fill.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "store/home/trash.h"

enum { TRIAL_COUNT_MAX = 10 };

void merge_remove_trial(const git_t *git, const home_t *home, const char *session)
{
    const char *folder = home_trial(git->arena, home, session);
    git_t quiet = *git;
    quiet.err = &(err_t){0};
    if (file_exists(folder) && trash_destroy(folder, quiet.err) != 0)
        log_line("session %s: %s", session, quiet.err->text);
    /* A crash may have left git's record of a folder that is gone. */
    GIT(&quiet, "worktree", "remove", "--force", "--force", folder);
}

bool trial_is_needed(const merge_t *self, const char *tree)
{
    const trial_t *trial = &self->operation->trial;
    return self->operation->terms.check && (trial->next || !text_equal(trial->tree, tree));
}

int trial_stage(merge_t *self, const char *head, const char *tip, const char *tree)
{
    const git_t *user = &self->user;
    if (self->operation->trial.number >= TRIAL_COUNT_MAX)
        return err_set(self->err,
                       "the check has passed %d times, and each time %s or the work had changed "
                       "meanwhile; merge again when both are at rest",
                       TRIAL_COUNT_MAX, merge_target_name(self));
    const char *folder = home_trial(self->arena, self->home, self->session->id);
    const char *commit =
        GIT(user, "commit-tree", tree, "-p", head, "-p", tip, "-m", "Merge to check");
    str_list_t notes = {0}; /* the user had them when the session's worktree was made */
    /* With --force twice, git takes over a record that a crash has left without its folder. */
    if (!commit ||
        git_make_folder(user, self->home->folder, file_parent(self->arena, folder)) != 0 ||
        !GIT(user, "worktree", "add", "--quiet", "--force", "--force", "--detach", folder,
             commit) ||
        fill_checkout(user, folder, &notes) != 0) {
        merge_remove_trial(user, self->home, self->session->id);
        return err_wrap(self->err, "the merged files could not be checked out");
    }
    *self->outcome =
        (event_t){EVENT_MERGE_STAGED, .merge_staged = {self->operation->key, folder, tree}};
    return 0;
}
