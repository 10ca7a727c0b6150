#include "actors/registry/feed/followers.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/db/summaries.h"
#include "actors/registry/feed/live_output.h"
#include "actors/registry/feed/stream_buffer.h"
#include "actors/registry/feed/window.h"
#include "proto/base/clock.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

enum {
    PAGE_COUNT_MAX = 1000,
    PAGE_SIZE_MAX = MIB,
    /* A follower that lives repeats its request well within this. */
    CREDIT_LIFE_MS = 60000,
    /* They add nothing to the log, so after these an empty page spends the credit. */
    CREDIT_GLIMPSE_COUNT_MAX = 16,
};

#define WHOLE_HOST ""

typedef struct credit {
    caller_t caller;
    follow_msg_t *query;
    int64_t renewed_ms;
    int64_t scanned;  /* up to here the log has nothing for it */
    int64_t shown[2]; /* how far its previews have gone, in the thought and in the text */
    int64_t printed;  /* the offset of its latest glimpse */
    int glimpse_count;
    bool warned;
    window_t window;
    TAILQ_ENTRY(credit) link;
} credit_t;

typedef struct {
    registry_t *registry;
    char *session;
    bool stirred;
    bool has_news; /* but for pieces */
    TAILQ_HEAD(, credit) credits;
} audience_t;

struct followers {
    map_t *audiences;        /* by session */
    LIST_OF(void *) stirred; /* those with news in this batch */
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
    const char *prefix = query->session ? catalog_prefix(self, "of", query->session) : PREFIX_LOG;
    const char *key = store_key(self->scratch, prefix, page.next);
    size_t size_limit = store_bytes_read(self->store) + PAGE_SIZE_MAX;
    for (int count = 0; (key = store_next(self->store, prefix, key, self->scratch)); count++) {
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
    if (query->session && !page->more &&
        catalog_session(self, query->session, &page->state) != ROW_FOUND)
        page->state = (session_t){0};
}

/* A holder has no use for more once it has lost the turn. */
static bool may_stand(const credit_t *credit, const page_msg_t *page)
{
    const follow_msg_t *query = credit->query;
    return query->standing && !page->more && !credit->glimpse_count && !page->state.deleted &&
           (!query->holder || (session_has_executor(&page->state) &&
                               text_equal(page->state.executor, credit->caller.from)));
}

/* False if that has spent the credit. */
static bool send_page(registry_t *self, credit_t *credit, page_msg_t page, size_t bytes_read)
{
    add_state(self, credit->query, &page);
    page.open = may_stand(credit, &page) && window_add(&credit->window, self->store, bytes_read);
    header_t asked = caller_header(&credit->caller);
    peer_reply(self->peer, &asked, &(msg_t){MSG_PAGE, .page = page}, NULL);
    credit->query->after = page.next;
    credit->query->wait = true;
    credit->shown[0] = credit->shown[1] = 0;
    return page.open;
}

static void preview(registry_t *self, credit_t *credit, const event_list_t *buffer)
{
    event_list_t news = {0};
    LIST_EACH (whole, buffer) {
        event_t piece = *whole;
        int64_t *shown = &credit->shown[piece.type == EVENT_TEXT];
        if (!is_wanted(credit->query, &piece) ||
            (*shown > piece.text.offset && !event_continues(&piece, *shown)))
            continue;
        *shown = piece.text.offset + (int64_t)strlen(piece.text.text);
        *LIST_PUSH(self->scratch, &news) = piece;
    }
    const event_t *glimpse = credit->query->printed && credit->query->session
                                 ? live_output_latest(self, credit->query->session)
                                 : NULL;
    if (glimpse && glimpse->tool_printed.offset != credit->printed) {
        credit->printed = glimpse->tool_printed.offset;
        credit->glimpse_count++;
        *LIST_PUSH(self->scratch, &news) = *glimpse;
    }
    header_t asked = caller_header(&credit->caller);
    if (news.count)
        peer_reply(self->peer, &asked,
                   &(msg_t){MSG_PREVIEW, .preview = {news, credit->query->after}}, NULL);
}

static void credit_drop(audience_t *audience, credit_t *credit)
{
    TAILQ_REMOVE(&audience->credits, credit, link);
    free(credit->caller.from);
    free(credit->query);
    free(credit);
}

static void audience_free(void *object)
{
    audience_t *audience = object;
    for (credit_t *credit = TAILQ_FIRST(&audience->credits), *next; credit; credit = next) {
        next = TAILQ_NEXT(credit, link);
        credit_drop(audience, credit);
    }
    free(audience->session);
    free(audience);
}

/* A holder waits for a call's result, and hears of its start with that. */
static bool can_wait(const credit_t *credit, const page_msg_t *page)
{
    return credit->query->holder && credit->query->wait && page->events.count == 1 &&
           page->events.items->type == EVENT_TOOL_STARTED;
}

/* Drops the credits that a page has spent or that are too old, and the audience with the last. */
static void serve(registry_t *self, audience_t *audience)
{
    event_list_t buffer = stream_buffers_pieces(self, audience->session);
    bool gone = catalog_is_gone(self, audience->session);
    for (credit_t *credit = TAILQ_FIRST(&audience->credits), *next; credit; credit = next) {
        next = TAILQ_NEXT(credit, link);
        size_t bytes_read = store_bytes_read(self->store);
        page_msg_t page = read_page(self, credit->query, credit->scanned);
        if (can_wait(credit, &page))
            page = (page_msg_t){.after = page.after, .next = credit->scanned};
        header_t asked = caller_header(&credit->caller);
        bool is_due = page.events.count || page.more || !credit->query->wait ||
                      credit->glimpse_count == CREDIT_GLIMPSE_COUNT_MAX;
        bool spent = is_due && !send_page(self, credit, page, bytes_read);
        if (!spent && gone)
            peer_refuse(self->peer, &asked, REFUSAL_UNKNOWN, SESSION_DELETED, audience->session);
        else if (!spent && credit->query->live)
            preview(self, credit, &buffer);
        credit->scanned = page.next;
        if (spent || gone || self->peer->alarms.now_ms - credit->renewed_ms > CREDIT_LIFE_MS)
            credit_drop(audience, credit);
    }
    audience->has_news = false;
    if (TAILQ_EMPTY(&audience->credits)) {
        map_remove(self->followers->audiences, audience->session);
        audience_free(audience);
    }
}

static void serve_previews(registry_t *self, audience_t *audience)
{
    event_list_t buffer = stream_buffers_pieces(self, audience->session);
    credit_t *credit;
    TAILQ_FOREACH (credit, &audience->credits, link)
        if (credit->query->live)
            preview(self, credit, &buffer);
}

static void stir(registry_t *self, const char *session, bool has_news)
{
    audience_t *audience = map_get(self->followers->audiences, session);
    if (!audience)
        return;
    if (!audience->stirred)
        *LIST_PUSH(self->scratch, &self->followers->stirred) = audience;
    audience->stirred = true;
    audience->has_news |= has_news;
}

void followers_notify(registry_t *self, const char *session)
{
    stir(self, session, true);
    stir(self, WHOLE_HOST, true);
}

void followers_notify_live(registry_t *self, const char *session)
{
    stir(self, session, false);
}

void followers_serve(registry_t *self)
{
    LIST_EACH (item, &self->followers->stirred) {
        audience_t *audience = *item;
        audience->stirred = false;
        if (audience->has_news)
            serve(self, audience);
        else
            serve_previews(self, audience);
    }
    self->followers->stirred.count = self->followers->stirred.room = 0;
}

static void warn(registry_t *self, credit_t *credit, const char *text)
{
    event_t notice = {EVENT_NOTICE, .time = self->peer->wall_ms, .session = credit->query->session,
                      .notice = {arena_printf(self->scratch,
                                              "%s. The turn goes on once it can be saved.", text)}};
    session_t session;
    if (credit->warned || !credit->query->live || !notice.session ||
        !is_wanted(credit->query, &notice) ||
        catalog_session(self, notice.session, &session) != ROW_FOUND || !session_current(&session))
        return;
    notice.turn = session_current(&session)->turn;
    header_t asked = caller_header(&credit->caller);
    peer_reply(self->peer, &asked,
               &(msg_t){MSG_PREVIEW, .preview = {LIST_ONE(&notice), credit->query->after}}, NULL);
    credit->warned = true;
}

bool followers_exist(const registry_t *self)
{
    return map_count(self->followers->audiences);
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
    MAP_EACH (audience_t, audience, self->followers->audiences, self->scratch) {
        credit_t *credit;
        TAILQ_FOREACH (credit, &audience->credits, link)
            warn(self, credit, text);
    }
}

static void on_due(void *context)
{
    registry_t *self = context;
    MAP_EACH (audience_t, audience, self->followers->audiences, self->scratch)
        stir(self, audience->session, true);
    if (map_count(self->followers->audiences))
        peer_after(self->peer, &self->followers->expiry, CREDIT_LIFE_MS, on_due, self);
}

static credit_t *credit_of(audience_t *audience, const char *from, int64_t id)
{
    credit_t *credit;
    TAILQ_FOREACH (credit, &audience->credits, link)
        if (credit->caller.id == id && text_equal(credit->caller.from, from))
            break;
    return credit;
}

/* It is served after the commit, so that its cursor never passes what may be taken back. */
static void keep_credit(registry_t *self, const envelope_t *in)
{
    const follow_msg_t *query = &in->msg.follow;
    const char *session = query->session ? query->session : WHOLE_HOST;
    audience_t *audience = map_get(self->followers->audiences, session);
    if (!audience) {
        audience = mem_alloc(sizeof *audience);
        audience->registry = self;
        audience->session = mem_strdup(session);
        TAILQ_INIT(&audience->credits);
        map_put(self->followers->audiences, session, audience);
    }
    credit_t *credit = credit_of(audience, in->header.from, in->header.id);
    credit_t *replaced = credit_of(audience, in->header.from, query->replaces);
    if (!credit) {
        credit = mem_alloc(sizeof *credit);
        caller_set(&credit->caller, &in->header);
        TAILQ_INSERT_TAIL(&audience->credits, credit, link);
    }
    if (replaced && replaced != credit)
        credit_drop(audience, replaced);
    /* A repeat that has not seen the last page gets that again. */
    if (!credit->query || credit->query->after != query->after)
        credit->scanned = query->after;
    free(credit->query);
    credit->query = record_clone(kind_msg.variants[MSG_FOLLOW], query);
    credit->renewed_ms = self->peer->alarms.now_ms;
    credit->shown[0] = credit->shown[1] = credit->printed = 0;
    stir(self, session, true);
    if (!alarm_is_set(&self->followers->expiry))
        peer_after(self->peer, &self->followers->expiry, CREDIT_LIFE_MS, on_due, self);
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
        keep_credit(self, in);
    } else {
        msg_t reply = {MSG_PAGE, .page = read_page(self, query, query->after)};
        add_state(self, query, &reply.page);
        peer_reply(self->peer, &in->header, &reply, NULL);
    }
}

void followers_open(registry_t *self)
{
    self->followers = mem_alloc(sizeof *self->followers);
    self->followers->audiences = map_new();
}

void followers_close(registry_t *self)
{
    alarm_cancel(&self->followers->expiry);
    map_destroy(&self->followers->audiences, audience_free);
    free(self->followers);
}
