#include "proto/session/review/review.h"

#include "proto/base/text.h"
#include "proto/session/session.h"

const char *review_last_point(const session_t *self)
{
    return self->recording.left ? self->recording.left : self->recording.tree;
}

/* A session that is merged keeps the size of what it brought, until it has more to bring. */
static void take_size(session_t *self, const diffstat_t *size, bool files_changed)
{
    self->checked.outdated |= files_changed && self->checked.end;
    if (!size->files.known && !files_changed)
        return;
    self->merged &= size->files.known && !size->files.value;
    if (self->merged)
        self->changes.to = size->to;
    else
        self->changes = *size;
}

void review_apply(session_t *self, const event_t *event)
{
    const turn_recorded_event_t *recorded = &event->turn_recorded;
    const rewind_ended_event_t *rewound = &event->rewind_ended;
    const maybe_t *files = &self->changes.files;
    if (event->copied)
        return;
    if (event->type == EVENT_TURN_SAVED)
        take_size(self, &event->turn_saved.changes, false);
    else if (event->type == EVENT_TURN_RECORDED)
        take_size(self, &recorded->changes,
                  !recorded->tree || !text_equal(recorded->tree, review_last_point(self)));
    else if (event->type == EVENT_REWIND_ENDED)
        take_size(self, &rewound->changes,
                  rewound->saved && !text_equal(rewound->saved, rewound->restored));
    else if (event->type == EVENT_MERGE_ENDED && !event->merge_ended.failure)
        self->merged |= event->merge_ended.commit || !files->known || files->value;
}

bool review_is_awaited(const session_t *self)
{
    const maybe_t *files = &self->changes.files;
    bool has_work = self->worktree.branch && self->worktree.base && !self->merged &&
                    (!files->known || files->value);
    return has_work && !self->deleted && !session_is_busy(self) && !self->subagents.count;
}

static bool has_failed_check(const session_t *self)
{
    const checked_t *checked = &self->checked;
    return checked->end && !checked->outdated && checked->end != ROUND_STOPPED &&
           checked->end != ROUND_PASSED;
}

session_group_t review_group(const session_t *self)
{
    if (self->parent || self->deleted)
        return 0;
    if (session_is_waiting(self))
        return GROUP_NEEDS;
    if (session_is_busy(self) || self->subagents.count)
        return GROUP_RUNNING;
    if (self->last.status == TURN_FAILED ||
        (self->last.status == TURN_STOPPED && self->last.reason != REASON_USER))
        return self->merged ? GROUP_IDLE : GROUP_FAILED;
    if (review_is_awaited(self))
        return GROUP_REVIEW;
    return has_failed_check(self) && !self->merged ? GROUP_FAILED : GROUP_IDLE;
}
