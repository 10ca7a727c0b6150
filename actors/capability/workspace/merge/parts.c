#include "actors/capability/workspace/merge/parts.h"

#include "actors/capability/workspace/merge/message.h"
#include "actors/capability/workspace/worktrees/squash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

const char *merge_file(const merge_t *self, const char *name)
{
    return arena_printf(self->arena, "%s/%s", self->folder, name);
}

const char *merge_target_name(const merge_t *self)
{
    return self->progress.target + strlen(HEADS);
}

int merge_save_progress(const merge_t *self)
{
    return file_save(merge_file(self, "progress"),
                     record_bytes(self->arena, &kind_progress, &self->progress), self->err);
}

git_t merge_with_hooks(const merge_t *self, const git_t *git)
{
    git_t hooked = *git;
    hooked.hooks = !self->session->operation.no_verify;
    hooked.config = hooked.hooks ? self->hooks_path : NULL;
    return hooked;
}

int merge_hook_failed(const merge_t *self, const char *what)
{
    return err_wrap(self->err, "%s%s", what,
                    self->session->operation.no_verify ? "" : " (--no-verify skips the hooks)");
}

int merge_read_aside(const merge_t *self, git_t *git, const char *tree)
{
    const char *index = merge_file(self, "index");
    unlink(index);
    unlink(merge_file(self, "index.lock"));
    *git = git_with(git, "GIT_INDEX_FILE", index);
    return GIT(git, "read-tree", tree) ? 0 : -1;
}

bool merge_has(const merge_t *self, const char *head, const char *tip)
{
    const char *view = squash_view(&self->user, self->session->worktree.branch, head);
    return view && git_is_ancestor(&self->user, tip, view);
}

const char *merge_message(const merge_t *self)
{
    const session_t *session = self->session;
    if (self->operation->terms.message)
        return self->operation->terms.message;
    return message_from_account(self->arena, self->operation->account,
                                text_is_blank(session->title) ? session->worktree.branch
                                                              : session->title);
}
