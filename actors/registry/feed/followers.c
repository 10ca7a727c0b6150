#include "actors/registry/feed/followers.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/db/summaries.h"
#include "actors/registry/feed/stream_buffer.h"
#include "actors/registry/feed/window.h"
#include "proto/base/clock.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

enum {
    PAGE_COUNT_MAX = 1000,
    PAGE_SIZE_MAX = MIB,
    /* A live follower repeats its request well within this time. */
    SUBSCRIPTION_LIFE_MS = 60000,
    /* Previews of output add nothing to the log, so after this many an empty page ends the
     * subscription. */
    OUTPUT_PREVIEW_COUNT_MAX = 16,
};

#define WHOLE_HOST ""

typedef struct subscription {
    caller_t caller;
    follow_msg_t *query;
    int64_t renewed_ms;
    int64_t scanned;  /* up to this seq the log has nothing for the follower */
    int64_t shown[2]; /* how far its previews have gone, in the thought and in the text */
    int64_t printed;  /* the offset of the latest command output that it was sent */
    int output_count;
    bool warned;
    window_t window;
    TAILQ_ENTRY(subscription) link;
} subscription_t;

typedef struct {
    char *session;
    bool dirty;
    bool has_news; /* events, and not only pieces */
    TAILQ_HEAD(, subscription) subscriptions;
} topic_t;

struct followers {
    map_t *topics;         /* by session */
    LIST_OF(void *) dirty; /* the topics with news in this batch */
    /* By session: the latest `tool.printed` of its running command, for a follower who comes in a
     * quiet spell. It is never stored, since the call's result has the output. */
    map_t *outputs;
    alarm_t expiry;
    int64_t next_measure_ms; /* of the room on the disk */
};

static bool is_wanted(const follow_msg_t *query, const event_t *event)
{
    if (event->copied && !query->session)
        return false;
    return !query->types.count || event->type == EVENT_DAMAGED ||
           (event->type && str_list_has(&query->types, enum_name(&kind_event_type, event->type)));
}

static page_msg_t read_page(registry_t *self, const follow_msg_t *query, int64_t from)
{
    page_msg_t page = {.after = query->after, .next = from};
    if (query->abridged && query->session && !query->wait)
        summaries_skip(self, query, &page);
    const char *prefix =
        query->session ? catalog_prefix(self, TABLE_EVENTS, query->session) : PREFIX_LOG;
    const char *key = store_key(self->scratch, prefix, page.next);
    size_t size_limit = store_bytes_read(self->store) + PAGE_SIZE_MAX;
    for (int count = 0; (key = store_next(self->store, prefix, key, self->scratch)); count++) {
        if (query->through && store_key_number(key) > query->through)
            break;
        page.more = count == PAGE_COUNT_MAX || store_bytes_read(self->store) > size_limit;
        if (page.more)
            break;
        page.next = store_key_number(key);
        event_t event = catalog_event(self, page.next, query->session);
        if (event.type && is_wanted(query, &event))
            *LIST_PUSH(self->scratch, &page.events) = event;
    }
    return page;
}

static void add_state(registry_t *self, const follow_msg_t *query, page_msg_t *page)
{
    if (query->session && !page->more && !query->through &&
        catalog_session(self, query->session, &page->state) != ROW_FOUND)
        page->state = (session_t){0};
}

/* Whether a subscription outlasts this page. An executor's ends when it loses the turn. */
static bool stays_open(const subscription_t *subscription, const page_msg_t *page)
{
    const follow_msg_t *query = subscription->query;
    return query->standing && !page->more && !subscription->output_count && !page->state.deleted &&
           (!query->holder || (session_has_executor(&page->state) &&
                               text_equal(page->state.executor, subscription->caller.from)));
}

/* False if the page ends the subscription. */
static bool send_page(registry_t *self, subscription_t *subscription, page_msg_t page,
                      size_t bytes_read)
{
    add_state(self, subscription->query, &page);
    page.open = stays_open(subscription, &page) &&
                window_add(&subscription->window, self->store, bytes_read);
    header_t asked = caller_header(&subscription->caller);
    peer_reply(self->peer, &asked, &(msg_t){MSG_PAGE, .page = page}, NULL);
    subscription->query->after = page.next;
    subscription->query->wait = true;
    subscription->shown[0] = subscription->shown[1] = 0;
    return page.open;
}

static void preview(registry_t *self, subscription_t *subscription, const event_list_t *buffer)
{
    event_list_t news = {0};
    LIST_EACH (whole, buffer) {
        event_t piece = *whole;
        int64_t *shown = &subscription->shown[piece.type == EVENT_TEXT];
        if (!is_wanted(subscription->query, &piece) ||
            (*shown > piece.text.offset && !event_continues(&piece, *shown)))
            continue;
        *shown = piece.text.offset + (int64_t)strlen(piece.text.text);
        *LIST_PUSH(self->scratch, &news) = piece;
    }
    const event_t *output = subscription->query->printed && subscription->query->session
                                ? map_get(self->followers->outputs, subscription->query->session)
                                : NULL;
    if (output && output->tool_printed.offset != subscription->printed) {
        subscription->printed = output->tool_printed.offset;
        subscription->output_count++;
        *LIST_PUSH(self->scratch, &news) = *output;
    }
    header_t asked = caller_header(&subscription->caller);
    if (news.count)
        peer_reply(self->peer, &asked,
                   &(msg_t){MSG_PREVIEW, .preview = {news, subscription->query->after}}, NULL);
}

static void subscription_drop(topic_t *topic, subscription_t *subscription)
{
    TAILQ_REMOVE(&topic->subscriptions, subscription, link);
    free(subscription->caller.from);
    free(subscription->query);
    free(subscription);
}

static void topic_free(void *object)
{
    topic_t *topic = object;
    for (subscription_t *subscription = TAILQ_FIRST(&topic->subscriptions), *next; subscription;
         subscription = next) {
        next = TAILQ_NEXT(subscription, link);
        subscription_drop(topic, subscription);
    }
    free(topic->session);
    free(topic);
}

/* An executor needs only a call's result, so `tool.started` alone is not worth a page. */
static bool can_wait(const subscription_t *subscription, const page_msg_t *page)
{
    return subscription->query->holder && subscription->query->wait && page->events.count == 1 &&
           page->events.items->type == EVENT_TOOL_STARTED;
}

/* Sends the topic's pages and previews. Drops the subscriptions that have ended or expired, and the
 * topic with the last of them. */
static void serve(registry_t *self, topic_t *topic)
{
    event_list_t buffer = stream_buffers_pieces(self, topic->session);
    bool gone = catalog_is_gone(self, topic->session);
    for (subscription_t *subscription = TAILQ_FIRST(&topic->subscriptions), *next; subscription;
         subscription = next) {
        next = TAILQ_NEXT(subscription, link);
        size_t bytes_read = store_bytes_read(self->store);
        page_msg_t page = read_page(self, subscription->query, subscription->scanned);
        if (can_wait(subscription, &page))
            page = (page_msg_t){.after = page.after, .next = subscription->scanned};
        header_t asked = caller_header(&subscription->caller);
        bool is_due = page.events.count || page.more || !subscription->query->wait ||
                      subscription->output_count == OUTPUT_PREVIEW_COUNT_MAX;
        bool ended = is_due && !send_page(self, subscription, page, bytes_read);
        if (!ended && gone)
            peer_refuse(self->peer, &asked, REFUSAL_UNKNOWN, SESSION_DELETED, topic->session);
        else if (!ended && subscription->query->live)
            preview(self, subscription, &buffer);
        subscription->scanned = page.next;
        if (ended || gone ||
            self->peer->alarms.now_ms - subscription->renewed_ms > SUBSCRIPTION_LIFE_MS)
            subscription_drop(topic, subscription);
    }
    topic->has_news = false;
    if (TAILQ_EMPTY(&topic->subscriptions)) {
        map_remove(self->followers->topics, topic->session);
        topic_free(topic);
    }
}

static void serve_previews(registry_t *self, topic_t *topic)
{
    event_list_t buffer = stream_buffers_pieces(self, topic->session);
    subscription_t *subscription;
    TAILQ_FOREACH (subscription, &topic->subscriptions, link)
        if (subscription->query->live)
            preview(self, subscription, &buffer);
}

static void mark_dirty(registry_t *self, const char *session, bool has_news)
{
    topic_t *topic = map_get(self->followers->topics, session);
    if (!topic)
        return;
    if (!topic->dirty)
        *LIST_PUSH(self->scratch, &self->followers->dirty) = topic;
    topic->dirty = true;
    topic->has_news |= has_news;
}

static bool is_running(const session_t *session, const event_t *output)
{
    const call_t *call = session_call(session, output->tool_printed.call);
    return call ? call->phase == CALL_STARTED
                : session->script.ledger &&
                      text_equal(session->script.id, output->tool_printed.call);
}

void followers_notify(registry_t *self, const session_t *session)
{
    event_t *output = map_get(self->followers->outputs, session->id);
    if (output && !is_running(session, output)) {
        map_remove(self->followers->outputs, session->id);
        free(output);
    }
    mark_dirty(self, session->id, true);
    mark_dirty(self, WHOLE_HOST, true);
}

void on_pieces(void *context, const envelope_t *in)
{
    if (stream_buffers_add(context, in->header.from, &in->msg.pieces))
        mark_dirty(context, in->msg.pieces.session, false);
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
    bool is_of_call = session_call(&session, event.tool_printed.call);
    event = (event_t){EVENT_TOOL_PRINTED, .time = self->peer->wall_ms, .session = session.id,
                      .turn = is_of_call ? session_current(&session)->turn : session.script.turn,
                      .tool_printed = event.tool_printed};
    free(map_get(self->followers->outputs, session.id));
    map_put(self->followers->outputs, session.id, record_clone(&kind_event, &event));
    followers_notify(self, &session);
}

void followers_serve(registry_t *self)
{
    LIST_EACH (item, &self->followers->dirty) {
        topic_t *topic = *item;
        topic->dirty = false;
        if (topic->has_news)
            serve(self, topic);
        else
            serve_previews(self, topic);
    }
    self->followers->dirty.count = self->followers->dirty.room = 0;
}

static void warn(registry_t *self, subscription_t *subscription, const char *text)
{
    event_t notice = {EVENT_NOTICE, .time = self->peer->wall_ms,
                      .session = subscription->query->session,
                      .notice = {arena_printf(self->scratch,
                                              "%s. The turn goes on once it can be saved.", text)}};
    session_t session;
    if (subscription->warned || !subscription->query->live || !notice.session ||
        !is_wanted(subscription->query, &notice) ||
        catalog_session(self, notice.session, &session) != ROW_FOUND || !session_current(&session))
        return;
    notice.turn = session_current(&session)->turn;
    header_t asked = caller_header(&subscription->caller);
    peer_reply(self->peer, &asked,
               &(msg_t){MSG_PREVIEW, .preview = {LIST_ONE(&notice), subscription->query->after}},
               NULL);
    subscription->warned = true;
}

bool followers_exist(const registry_t *self)
{
    return map_count(self->followers->topics);
}

void followers_warn(registry_t *self, const err_t *failure)
{
    /* A keeper may be waiting for room while the registry has nothing to write. */
    int64_t now_ms = self->peer->alarms.now_ms;
    bool measures = followers_exist(self) && now_ms >= self->followers->next_measure_ms;
    if (measures)
        self->followers->next_measure_ms = now_ms + SECOND_MS;
    const char *text = failure ? failure->text : disk_trouble(self, measures);
    if (!text)
        return;
    MAP_EACH (topic_t, topic, self->followers->topics, self->scratch) {
        subscription_t *subscription;
        TAILQ_FOREACH (subscription, &topic->subscriptions, link)
            warn(self, subscription, text);
    }
}

static void on_due(void *context)
{
    registry_t *self = context;
    MAP_EACH (topic_t, topic, self->followers->topics, self->scratch)
        mark_dirty(self, topic->session, true);
    if (map_count(self->followers->topics))
        peer_after(self->peer, &self->followers->expiry, SUBSCRIPTION_LIFE_MS, on_due, self);
}

static subscription_t *find_subscription(topic_t *topic, const char *from, int64_t id)
{
    subscription_t *subscription;
    TAILQ_FOREACH (subscription, &topic->subscriptions, link)
        if (subscription->caller.id == id && text_equal(subscription->caller.from, from))
            break;
    return subscription;
}

/* A subscription is served only after the commit, so that its cursor never passes an event that may
 * be rolled back. */
static void subscribe(registry_t *self, const envelope_t *in)
{
    const follow_msg_t *query = &in->msg.follow;
    const char *session = query->session ? query->session : WHOLE_HOST;
    topic_t *topic = map_get(self->followers->topics, session);
    if (!topic) {
        topic = mem_alloc(sizeof *topic);
        topic->session = mem_strdup(session);
        TAILQ_INIT(&topic->subscriptions);
        map_put(self->followers->topics, session, topic);
    }
    subscription_t *subscription = find_subscription(topic, in->header.from, in->header.id);
    subscription_t *replaced = find_subscription(topic, in->header.from, query->replaces);
    if (!subscription) {
        subscription = mem_alloc(sizeof *subscription);
        caller_set(&subscription->caller, &in->header);
        TAILQ_INSERT_TAIL(&topic->subscriptions, subscription, link);
    }
    if (replaced && replaced != subscription)
        subscription_drop(topic, replaced);
    /* A repeat that has not seen the last page gets that again. */
    if (!subscription->query || subscription->query->after != query->after)
        subscription->scanned = query->after;
    free(subscription->query);
    subscription->query = record_clone(kind_msg.variants[MSG_FOLLOW], query);
    subscription->renewed_ms = self->peer->alarms.now_ms;
    subscription->shown[0] = subscription->shown[1] = subscription->printed = 0;
    mark_dirty(self, session, true);
    if (!alarm_is_set(&self->followers->expiry))
        peer_after(self->peer, &self->followers->expiry, SUBSCRIPTION_LIFE_MS, on_due, self);
}

void on_follow(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const follow_msg_t *query = &in->msg.follow;
    session_t session = {0};
    if (query->session && !catalog_need_session(self, in, query->session, &session))
        return;
    if (query->holder && !text_equal(session.executor, in->header.from)) {
        peer_refuse(self->peer, &in->header, REFUSAL_STALE, "that session is not this executor's");
    } else if (query->wait || query->standing) {
        subscribe(self, in);
    } else {
        msg_t reply = {MSG_PAGE, .page = read_page(self, query, query->after)};
        add_state(self, query, &reply.page);
        peer_reply(self->peer, &in->header, &reply, NULL);
    }
}

static void followers_close(void *object)
{
    struct followers *self = object;
    alarm_cancel(&self->expiry);
    map_destroy(&self->topics, topic_free);
    map_destroy(&self->outputs, free);
}

void followers_open(registry_t *self)
{
    self->followers = arena_alloc(self->arena, sizeof *self->followers);
    self->followers->topics = map_new();
    self->followers->outputs = map_new();
    arena_adopt(self->arena, self->followers, followers_close);
}
