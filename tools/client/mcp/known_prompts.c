#include "tools/client/mcp/known_prompts.h"

#include "tools/client/client.h"

#include <stdlib.h>

enum { FETCH_TIMEOUT_MS = 500 };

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

static follow_msg_t history_query(arena_t *arena, const session_t *session)
{
    return (follow_msg_t){session->id, .types = FOLLOW_TYPES(arena, EVENT_TOOLS_LISTED)};
}

static void read_history(known_prompts_t *self, const session_t *session)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    follow_msg_t query = history_query(self->peer->scratch, session);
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

server_prompt_list_t known_prompts_fetch(arena_t *arena, const home_t *home,
                                         const session_t *session)
{
    err_t ignored;
    client_t *client = session->listed ? client_open(home, CLIENT_OBSERVES, &ignored) : NULL;
    query_t query = {.msg = {MSG_FOLLOW, .follow = history_query(arena, session)},
                     .timeout_ms = FETCH_TIMEOUT_MS};
    known_prompts_t known = {0};
    msg_t reply;
    for (bool more = client; more && client_ask(client, arena, &query, &reply, &ignored) == 0;) {
        LIST_EACH (event, &reply.page.events)
            known_prompts_learn(&known, event);
        query.msg.follow.after = reply.page.next;
        more = reply.page.more;
    }
    client_close(&client);
    server_prompt_list_t prompts = known_prompts_copy(&known, arena);
    known_prompts_clear(&known);
    return prompts;
}
