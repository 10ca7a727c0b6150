#include "tools/chat/detail/subagents.h"

#include "proto/base/text.h"
#include "proto/bus/follower.h"
#include "tools/client/format.h"

#include <stdlib.h>

static void on_item(void *context, const item_t *item)
{
    watched_t *self = context;
    if (item->kind != ITEM_CALL_FINISHED)
        return;
    mem_assign(&self->last_call,
               ARENA_CONCAT(item->call->arena, item->call->name, " ", item->call->subject));
    self->call_count++;
}

static void on_event(void *context, const event_t *event)
{
    timeline_add(&((watched_t *)context)->timeline, event);
}

static void on_head(void *context, const session_t *state)
{
    if (state)
        mem_assign(&((watched_t *)context)->title, state->title);
}

/* The subagent has been deleted, and its parent's state is about to say so. */
static void on_refused(void *context, const refused_msg_t *refusal)
{
    (void)context, (void)refusal;
}

static void watch(watched_t *self, peer_t *peer, const subagent_t *subagent)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    follow_msg_t query = {.session = subagent->agent, .wait = true};
    query.types = FOLLOW_TYPES(peer->scratch, EVENT_TOOL_CALLED, EVENT_TOOL_FINISHED);
    self->subagent = record_clone(&kind_subagent, subagent);
    timeline_init(&self->timeline, NULL, on_item, self);
    follower_start(&self->follower, peer, &query, &ops, self);
}

static void unwatch(watched_t *self)
{
    follower_stop(&self->follower);
    timeline_free(&self->timeline);
    free(self->subagent);
    free(self->title);
    free(self->last_call);
    *self = (watched_t){0};
}

static bool is_running(const session_t *state, const subagent_t *subagent)
{
    LIST_EACH (running, &state->subagents)
        if (text_equal(running->agent, subagent->agent) &&
            text_equal(running->call, subagent->call))
            return true;
    return false;
}

/* Finds the slot of this subagent, or with NULL a free slot. Returns NULL if there is none. */
static watched_t *find(subagents_t *self, const char *agent)
{
    for (watched_t *one = self->watched; one < self->watched + SUBAGENTS_COUNT_MAX; one++)
        if (text_equal(one->subagent ? one->subagent->agent : NULL, agent))
            return one;
    return NULL;
}

void subagents_update(subagents_t *self, peer_t *peer, const session_t *state)
{
    for (watched_t *one = self->watched; one < self->watched + SUBAGENTS_COUNT_MAX; one++)
        if (one->subagent && !(state && is_running(state, one->subagent)))
            unwatch(one);
    if (!state)
        return;
    LIST_EACH (subagent, &state->subagents)
        if (!find(self, subagent->agent) && find(self, NULL))
            watch(find(self, NULL), peer, subagent);
}

static void draw(const watched_t *self, page_t *live)
{
    line_t line = {0};
    if (self->subagent->background) {
        line_printf(&line, ATTR_DIM, "%s subagent %s", MARK(live->format, "◦", "-"),
                    self->title ? self->title : self->subagent->agent);
        page_put_cut(live, &line);
    }
    line_printf(&line, ATTR_DIM, "    %s ", MARK(live->format, "↳", ">"));
    if (self->call_count)
        line_printf(&line, ATTR_DIM, "%s done%s",
                    format_count(live->arena, self->call_count, "call"),
                    MARK_BETWEEN(live->format));
    const open_call_t *call = TAILQ_FIRST(&self->timeline.calls);
    if (call)
        line_printf(&line, ATTR_PLAIN, "%s %s", call->name, call->subject);
    else
        line_printf(&line, ATTR_DIM, "thinking%s%s", self->last_call ? " after " : "",
                    self->last_call ? self->last_call : "");
    page_put_cut(live, &line);
}

void subagents_draw(const subagents_t *self, const char *call, page_t *live)
{
    for (const watched_t *one = self->watched; one < self->watched + SUBAGENTS_COUNT_MAX; one++)
        if (one->subagent &&
            text_equal(one->subagent->background ? NULL : one->subagent->call, call))
            draw(one, live);
}
