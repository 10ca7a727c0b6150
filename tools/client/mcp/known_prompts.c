#include "tools/client/mcp/known_prompts.h"

#include <stdlib.h>

static bool keep(known_prompts_t *self, const event_t *event, int64_t seq)
{
    if (event->type != EVENT_TOOLS_LISTED || !event->tools_listed.tools ||
        (self->seq && self->seq >= seq))
        return false;
    free(self->list);
    self->list = record_clone(&kind_server_prompt_list, &event->tools_listed.prompts);
    self->seq = seq;
    return true;
}

bool known_prompts_learn(known_prompts_t *self, const event_t *event)
{
    return keep(self, event, event->seq);
}

static void on_event(void *context, const event_t *event)
{
    known_prompts_t *self = context;
    keep(self, event, self->is_borrowed ? 0 : event->seq);
}

static void on_head(void *context, const session_t *state)
{
    (void)state;
    const known_prompts_t *self = context;
    if (self->on_found)
        self->on_found(self->context);
}

/* The session has been deleted, which leaves nothing to offer. */
static void on_refused(void *context, const refused_msg_t *refusal)
{
    (void)context, (void)refusal;
}

static void read_history(known_prompts_t *self, const session_t *session)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    str_t type = enum_name(&kind_event_type, EVENT_TOOLS_LISTED);
    follow_msg_t query = {.session = session->id, .types = LIST_ONE(&type)};
    if (session->listed)
        follower_start(&self->reading, self->peer, &query, &ops, self);
}

static void on_latest(void *context, const envelope_t *in)
{
    if (in->msg.type == MSG_FOUND)
        read_history(context, &in->msg.found.session);
}

void known_prompts_find(known_prompts_t *self, peer_t *peer, const session_t *session,
                        const char *folder, void (*on_found)(void *context), void *context)
{
    self->peer = peer;
    self->on_found = on_found;
    self->context = context;
    self->is_borrowed = !session || !session->turn_count;
    if (self->is_borrowed)
        peer_ask(peer, &self->finding, NAME_REGISTRY, &(msg_t){MSG_FIND, .find.cwd = folder}, NULL,
                 on_latest, self);
    else
        read_history(self, session);
}

server_prompt_list_t known_prompts_copy(const known_prompts_t *self, arena_t *arena)
{
    if (!self->list)
        return (server_prompt_list_t){0};
    return *(server_prompt_list_t *)record_copy(arena, &kind_server_prompt_list, self->list);
}

void known_prompts_clear(known_prompts_t *self)
{
    request_cancel(&self->finding);
    follower_stop(&self->reading);
    free(self->list);
    *self = (known_prompts_t){0};
}
