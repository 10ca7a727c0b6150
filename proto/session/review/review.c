#include "proto/session/review/review.h"

bool review_is_awaited(const session_t *self)
{
    const maybe_t *files = &self->changes.files;
    bool has_work = self->worktree.branch && self->worktree.base && !self->merged &&
                    (!files->known || files->value);
    return has_work && !self->deleted && !self->turns.count && !self->subagents.count &&
           !self->checking.turn;
}
