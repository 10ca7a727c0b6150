#include "tools/acp/extras/compaction.h"

#include <inttypes.h>

static void tell(const updates_t *updates, const event_t *event, const char *status,
                 const char *error)
{
    editor_t *editor = updates->open->editor;
    /* A compaction that the user asked for is a turn. An automatic one is in the log only once it
     * is done. */
    const char *id = updates->timeline.is_compaction
                         ? arena_printf(editor->scratch, "turn-%" PRId64, event->turn)
                         : arena_printf(editor->scratch, "seq-%" PRId64, event->seq);
    buf_t *out = editor_open_update(editor, updates->open->id, "compaction_update");
    json_format(out, ",'compactionId':%s,'status':%s,'error':%S", id, status, error);
    if (event->type == EVENT_COMPACTED)
        json_format(out, ",'summary':[{'type':'text','text':%s}]", event->compacted.summary);
    editor_close_update(editor);
}

bool compaction_show(const updates_t *updates, const item_t *item)
{
    const timeline_t *timeline = &updates->timeline;
    const event_t *event = item->event;
    if (!updates->open->editor->shows_compactions)
        return false;
    if (item->kind == ITEM_COMPACTED) {
        tell(updates, event, "completed", NULL);
        return true;
    }
    if (!timeline->is_compaction || timeline->has_result)
        return false;
    if (item->kind == ITEM_TURN_STARTED) {
        tell(updates, event, "in_progress", NULL);
    } else if (item->kind == ITEM_TURN_ENDED && event->turn == updates->started) {
        bool has_failed = event->turn_ended.status == TURN_FAILED;
        tell(updates, event, has_failed ? "failed" : "cancelled",
             has_failed ? event->turn_ended.message : NULL);
    }
    return false;
}
