#include "tools/client/listing.h"

#include "proto/session/session.h"

#include <assert.h>
#include <stdlib.h>

bool listing_is_running(const listing_t *self)
{
    return self->client != NULL;
}

size_t listing_backlog(const listing_t *self)
{
    return self->stale ? map_count(self->stale) : 0;
}

void listing_stop(listing_t *self)
{
    exchange_cancel(&self->exchange);
    follower_stop(&self->follower);
    map_destroy(&self->stale, free);
    mem_assign(&self->sought, NULL);
    self->client = NULL;
}

static void end(listing_t *self, const err_t *err)
{
    listing_stop(self);
    self->ops->on_listed(self->context, err);
}

static exchange_fn on_page, on_found;

static void ask(listing_t *self, msg_t msg, exchange_fn *then)
{
    client_send(self->client, &self->exchange, &(query_t){.msg = msg}, then, self);
}

static void on_event(void *context, const event_t *event)
{
    listing_t *self = context;
    if (event->session && !map_get(self->stale, event->session))
        map_put(self->stale, event->session, mem_strdup(event->session));
}

static void catch_up(void *context, const session_t *unused)
{
    (void)unused;
    listing_t *self = context;
    if (!listing_is_running(self) || self->exchange.client || !map_count(self->stale))
        return;
    free(self->sought);
    self->sought = *map_objects(self->stale, client_peer(self->client)->scratch);
    map_remove(self->stale, self->sought);
    ask(self, (msg_t){MSG_FIND, .find.session = self->sought}, on_found);
}

static void on_found(void *context, const envelope_t *in, const err_t *err)
{
    listing_t *self = context;
    if (!err)
        self->ops->on_page(
            self->context,
            &(sessions_msg_t){.sessions = LIST_ONE((session_t *)&in->msg.found.session)});
    else if (in && in->msg.refused.code == REFUSAL_UNKNOWN)
        self->ops->on_deleted(self->context, self->sought);
    else if (in && in->msg.refused.code == REFUSAL_DAMAGED)
        self->ops->on_page(self->context, &(sessions_msg_t){.damaged = LIST_ONE(
                                                                (str_t *)&in->msg.refused.reason)});
    else
        end(self, err);
    catch_up(self, NULL);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    err_t err;
    err_set(&err, "%s", refusal->reason);
    end(context, &err);
}

/* Follows every event but those that only carry a conversation's text. */
static void follow(listing_t *self)
{
    static const follower_ops_t ops = {on_event, catch_up, on_refused};
    peer_t *peer = client_peer(self->client);
    follow_msg_t query = {.after = self->head, .wait = true, .standing = true};
    for (event_type_t type = 1; type < EVENT_COUNT; type++)
        if (!event_is_piece(&(event_t){.type = type}) && type != EVENT_TOOL_CALLED &&
            type != EVENT_TOOL_FINISHED && type != EVENT_CONTEXT)
            *LIST_PUSH(peer->scratch, &query.types) = enum_name(&kind_event_type, type);
    follower_start(&self->follower, peer, &query, &ops, self);
}

/* A round goes from the latest session back. One that changes meanwhile moves to the front, so each
 * round of several pages is followed by another, over what has changed since it began. */
static void on_page(void *context, const envelope_t *in, const err_t *err)
{
    listing_t *self = context;
    if (err) {
        end(self, err);
        return;
    }
    const sessions_msg_t *page = &in->msg.sessions;
    bool is_first = !self->query.before;
    if (is_first)
        self->head = page->head;
    if (self->stale && !follower_is_running(&self->follower))
        follow(self);
    self->query.before = page->next;
    if (!page->next)
        self->query.after = self->head;

    self->ops->on_page(self->context, page);
    if (!listing_is_running(self))
        return;
    if (page->next || !is_first) {
        ask(self, (msg_t){MSG_LIST_SESSIONS, .list_sessions = self->query}, on_page);
    } else if (self->stale) {
        catch_up(self, NULL);
        self->ops->on_listed(self->context, NULL);
    } else {
        end(self, NULL);
    }
}

void listing_start(listing_t *self, client_t *client, list_sessions_msg_t filter,
                   const listing_ops_t *ops, void *context)
{
    assert(!ops->on_deleted || (!filter.cwd && !filter.waiting && !filter.review));
    *self = (listing_t){client, ops, context, .query = filter,
                        .stale = ops->on_deleted ? map_new() : NULL};
    ask(self, (msg_t){MSG_LIST_SESSIONS, .list_sessions = filter}, on_page);
}

void listing_watch(listing_t *self, client_t *client, int64_t after, const listing_ops_t *ops,
                   void *context)
{
    assert(ops->on_deleted);
    *self = (listing_t){client, ops, context, .head = after, .stale = map_new()};
    follow(self);
}
