#include "tools/web/api/row.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/session/review/review.h"
#include "proto/session/session.h"
#include "tools/client/sessions/summary.h"

enum { NOTE_SIZE_MAX = 240 };

void row_put(buf_t *out, arena_t *arena, const session_t *session)
{
    session_t alone = *session;
    alone.parent = NULL;
    alone.deleted = false;
    const char *note = summary_note(arena, session);
    summary_put_json(out, arena, session);
    json_format(out, ",'group':%s,'state':%s,'note':%s,'folder':%s,'mode':%s,'race':%s}",
                enum_name(&kind_session_group, review_group(&alone)), summary_state(session),
                note ? text_line(arena, note, NOTE_SIZE_MAX) : NULL, session_origin(session),
                enum_name(&kind_session_mode, session->mode), session->worktree.race);
}

const char *row_json(arena_t *arena, const session_t *session)
{
    buf_t out = {0};
    row_put(&out, arena, session);
    return buf_finish(&out, arena);
}
