#include "actors/registry/feed/live_output.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/feed/followers.h"
#include "proto/session/session.h"

static bool is_running(const session_t *session, const event_t *event)
{
    const call_t *call = session_call(session, event->tool_printed.call);
    return call && call->phase == CALL_STARTED;
}

void on_glimpse(void *context, const envelope_t *in)
{
    registry_t *self = context;
    event_t event = in->msg.glimpse.event;
    session_t session;
    if (event.type != EVENT_TOOL_PRINTED || strlen(event.tool_printed.text) > RESULT_SIZE_MAX ||
        catalog_session(self, in->msg.glimpse.session, &session) != ROW_FOUND ||
        !is_running(&session, &event))
        return;
    event = (event_t){EVENT_TOOL_PRINTED, .time = self->peer->wall_ms, .session = session.id,
                      .turn = session_current(&session)->turn, .tool_printed = event.tool_printed};
    free(map_get(self->glimpses, session.id));
    map_put(self->glimpses, session.id, record_clone(&kind_event, &event));
    followers_stir(self, session.id);
}

const event_t *glimpses_latest(registry_t *self, const char *session)
{
    return map_get(self->glimpses, session);
}

void glimpses_review(registry_t *self, const session_t *session)
{
    event_t *event = map_get(self->glimpses, session->id);
    if (event && !is_running(session, event)) {
        map_remove(self->glimpses, session->id);
        free(event);
    }
}
