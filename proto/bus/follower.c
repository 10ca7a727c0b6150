#include "proto/bus/follower.h"

#include "proto/base/text.h"
#include "proto/session/session.h"

static void on_reply(void *context, const envelope_t *in);

static msg_t follow_request(const follower_t *self, bool wait)
{
    msg_t msg = {MSG_FOLLOW, .follow = *self->query};
    msg.follow.after = self->cursor;
    msg.follow.wait = wait;
    msg.follow.seen = self->seen;
    return msg;
}

static void ask(follower_t *self, bool wait)
{
    msg_t msg = follow_request(self, wait);
    msg.follow.replaces = self->stream_id;
    alarm_cancel(&self->asking);
    peer_ask(self->peer, &self->request, NAME_REGISTRY, &msg, NULL, on_reply, self);
    self->stream_id = self->query->standing ? self->request.id : 0;
}

static void ask_and_wait(void *context)
{
    ask(context, true);
}

/* Asks for the next page. At the head it waits until the batch is over, since the owner may stop
 * the follower by then. */
static void ask_next(follower_t *self, const page_msg_t *page)
{
    if (page->open) {
        msg_t msg = follow_request(self, true);
        request_amend(&self->request, &msg);
    } else if (page->more) {
        ask(self, false);
    } else if (self->query->wait) {
        peer_after(self->peer, &self->asking, 0, ask_and_wait, self);
    } else {
        follower_stop(self);
    }
}

/* Whether a piece has bytes that were not yet delivered, since previews overlap the log. A follow
 * that starts in mid-reply begins at the first logged piece that it sees. */
static bool has_new_bytes(follower_t *self, event_t *piece)
{
    if (!text_equal(self->message, piece->text.message)) {
        mem_assign(&self->message, piece->text.message);
        self->text_size = self->thought_size = 0;
    }
    int64_t *have = piece->type == EVENT_TEXT ? &self->text_size : &self->thought_size;
    if (piece->seq && piece->text.offset > *have)
        *have = piece->text.offset;
    if (!event_continues(piece, *have))
        return false;
    *have += (int64_t)strlen(piece->text.text);
    return true;
}

static void deliver(follower_t *self, const event_list_t *events)
{
    for (size_t i = 0; i < events->count && self->query; i++) {
        event_t event = events->items[i];
        if (event.seq)
            self->cursor = event.seq;
        if (!self->query->live || !event_is_piece(&event) || has_new_bytes(self, &event))
            self->ops->on_event(self->context, &event);
    }
}

/* Whether the page has the end of a job of which the user would be notified; if so, advances
 * `seen`. The owner may exit as soon as it gets that page, so the registry must learn first that
 * the end has been seen. The caller therefore asks for the page again, with the new `seen`. */
static bool sees_job_end(follower_t *self, const page_msg_t *page)
{
    const notification_list_t *unsent = &page->state.notifications;
    if (!self->query->attentive || !unsent->count ||
        (self->job_is_open && self->job_is_open(self->context, &page->state)))
        return false;
    int64_t seen = self->seen;
    LIST_EACH (due, unsent) {
        if (due->request || due->id <= seen || due->id <= self->query->after)
            continue;
        self->seen = due->id;
        if (!self->job_is_open) /* an owner that shows one job skips the earlier jobs' too */
            break;
    }
    return self->seen != seen;
}

static void on_page(follower_t *self, const page_msg_t *page)
{
    if (page->after != self->cursor || sees_job_end(self, page)) {
        ask(self, false);
        return;
    }
    deliver(self, &page->events);
    if (!self->query)
        return;
    self->cursor = page->next;
    ask_next(self, page);
    if (!page->more && self->ops->on_head)
        self->ops->on_head(self->context, page->state.id ? &page->state : NULL);
}

static void on_reply(void *context, const envelope_t *in)
{
    follower_t *self = context;
    if (self->paused) {
        request_cancel(&self->request);
    } else if (in->msg.type == MSG_PREVIEW && in->msg.preview.after == self->cursor) {
        deliver(self, &in->msg.preview.events);
    } else if (in->msg.type == MSG_PREVIEW) {
        ask(self, false); /* it has overtaken a streamed page, or follows a lost one */
    } else if (in->msg.type == MSG_PAGE) {
        on_page(self, &in->msg.page);
    } else if (in->msg.type == MSG_REFUSED) {
        follower_stop(self);
        self->ops->on_refused(self->context, &in->msg.refused);
    }
}

void follower_start(follower_t *self, peer_t *peer, const follow_msg_t *query,
                    const follower_ops_t *ops, void *context)
{
    follower_stop(self);
    *self = (follower_t){.cursor = query->after, .peer = peer, .ops = ops, .context = context};
    self->query = record_clone(kind_msg.variants[MSG_FOLLOW], query);
    ask(self, false);
}

void follower_pause(follower_t *self, bool paused)
{
    bool resumes = self->paused && !paused;
    self->paused = paused;
    if (resumes && self->query && !request_is_open(&self->request))
        ask(self, false);
}

bool follower_is_running(const follower_t *self)
{
    return self->query;
}

void follower_stop(follower_t *self)
{
    request_cancel(&self->request);
    alarm_cancel(&self->asking);
    free(self->query);
    free(self->message);
    *self = (follower_t){.cursor = self->cursor, .ops = self->ops, .context = self->context};
}

str_list_t follow_types(arena_t *arena, const event_type_t *types)
{
    str_list_t names = {0};
    for (; *types; types++)
        *LIST_PUSH(arena, &names) = enum_name(&kind_event_type, *types);
    return names;
}
