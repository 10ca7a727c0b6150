#include "tools/chat/attention.h"

#include "proto/session/jobs/job.h"

#include <string.h>
#include <sys/param.h>

static const char *title_of(const chat_t *chat, arena_t *arena)
{
    const session_t *state = chat->state;
    if (!state)
        return ARENA_CONCAT(arena, "troupe: ", basename(chat_folder(chat)));
    const char *name = state->name ? state->name : basename(session_origin(state));
    return arena_printf(arena, "troupe: %s (%s)", name, session_status(state));
}

void attention_update(attention_t *self, const chat_t *chat)
{
    arena_t *arena = chat->peer->scratch;
    const session_t *state = chat->state;
    terminal_set_title(arena, title_of(chat, arena));
    if (!state) {
        *self = (attention_t){0};
        return;
    }
    bool is_known = self->created == state->created;
    attention_t was = is_known ? *self : (attention_t){state->created, .ended = state->last.turn};
    *self = was;
    call_list_t requests = session_requests(state, arena);
    LIST_EACH (request, &requests)
        self->asked = MAX(self->asked, request->opened);
    if (!session_is_busy(state))
        self->ended = state->last.turn;
    else if (!is_known)
        self->ended = 0; /* it may be that turn's check that is running */
    /* No bell rings for a user who has just attached, or who has stopped the job. */
    bool is_over = self->ended > was.ended && session_job_outcome(state).reason != REASON_USER;
    if (is_known && (self->asked > was.asked || is_over))
        terminal_ring();
}
