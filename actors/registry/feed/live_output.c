#include "actors/registry/feed/live_output.h"

#include "actors/registry/db/catalog.h"
#include "proto/base/map.h"
#include "proto/session/session.h"

struct live_output {
    map_t *by_session;
};

void live_output_open(registry_t *self)
{
    self->live_output = mem_alloc(sizeof *self->live_output);
    self->live_output->by_session = map_new();
}

void live_output_close(registry_t *self)
{
    map_destroy(&self->live_output->by_session, free);
    free(self->live_output);
}

static bool is_running(const session_t *session, const event_t *event)
{
    const call_t *call = session_call(session, event->tool_printed.call);
    return call && call->phase == CALL_STARTED;
}

bool live_output_put(registry_t *self, const char *id, event_t event)
{
    session_t session;
    if (event.type != EVENT_TOOL_PRINTED || strlen(event.tool_printed.text) > RESULT_SIZE_MAX ||
        catalog_session(self, id, &session) != ROW_FOUND || !is_running(&session, &event))
        return false;
    event = (event_t){EVENT_TOOL_PRINTED, .time = self->peer->wall_ms, .session = session.id,
                      .turn = session_current(&session)->turn, .tool_printed = event.tool_printed};
    free(map_get(self->live_output->by_session, session.id));
    map_put(self->live_output->by_session, session.id, record_clone(&kind_event, &event));
    return true;
}

const event_t *live_output_latest(registry_t *self, const char *session)
{
    return map_get(self->live_output->by_session, session);
}

void live_output_review(registry_t *self, const session_t *session)
{
    event_t *event = map_get(self->live_output->by_session, session->id);
    if (event && !is_running(session, event)) {
        map_remove(self->live_output->by_session, session->id);
        free(event);
    }
}
