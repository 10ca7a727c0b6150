/* Search: the log is read from its end back, for a millisecond or two in each request. There is no
 * index, so a turn pays nothing for it, and a deleted session leaves no word behind.
 *
 * Rows are sifted where they lie, and only a hit is decoded. A reply is logged in pieces, which may
 * cut a word and lie among other sessions' events, so it is matched as a whole at its first piece.
 * The registry keeps nothing between two pages. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/handlers/handlers.h"
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/map.h"
#include "proto/base/search/words.h"
#include "proto/base/text.h"
#include "proto/codec/unpack.h"
#include "proto/session/session.h"

#include <sys/param.h>

enum {
    PAGE_MS = 2, /* the clock counts whole milliseconds, so a page takes one or two */
    PAGE_HIT_COUNT_MAX = 64,
    QUERY_SIZE_MAX = 1000,
    EXCERPT_SIZE_MAX = 240,
    TAIL_COUNT = 256,
};

/* The later pieces of a reply, the last first, gathered on the way back from the reply's end. This
 * is only a cache: a reply that is not in it is read forwards from its first piece. */
typedef struct {
    bytes_t session;
    LIST_OF(bytes_t) pieces;
} tail_t;

typedef struct {
    registry_t *registry;
    arena_t *arena;
    const char *cwd;
    words_t *words;
    bool has_escapes; /* a word is spelt otherwise in JSON */
    int64_t deadline_ms;
    map_t *sessions; /* those that have had a match; one that is not searched has no id */
    tail_t tails[TAIL_COUNT];
    buf_t text; /* that is being matched */
    hits_msg_t page;
} search_t;

static bool is_named(bytes_t name, const char *text)
{
    return bytes_equal(name, (bytes_t){text, strlen(text)});
}

static bool is_type(bytes_t name, event_type_t type)
{
    return is_named(name, kind_event_type.names[type]);
}

static void add_text(search_t *self, bytes_t text)
{
    buf_add(&self->text, text.data, text.size);
}

/* Sets the text to two members of a row, a line each. */
static void take_members(search_t *self, bytes_t row, const char *first, const char *second)
{
    buf_truncate(&self->text, 0);
    add_text(self, unpack_peek_text(row, first));
    if (self->text.size)
        buf_putc(&self->text, '\n');
    add_text(self, unpack_peek_text(row, second));
}

static bool matches(search_t *self)
{
    return words_match(self->words, (bytes_t){self->text.data, self->text.size});
}

/* Hits. */

/* A subagent is in the folders of the session that it works for. */
static bool is_in_folder(search_t *self, session_t session)
{
    if (session.ancestor)
        catalog_session(self->registry, session.ancestor, &session);
    return text_equal(self->cwd, session.cwd) || text_equal(self->cwd, session_origin(&session));
}

/* The session of an event, or NULL if that is not searched. One that is deleted, or is a copy that
 * is not whole, has events in the log all the same. */
static const session_t *session_of(search_t *self, bytes_t row)
{
    bytes_t name = unpack_peek_text(row, "session");
    const char *id = text_repaired(self->arena, name.data ? name.data : "", name.size);
    session_t *session = map_get(self->sessions, id);
    if (!session) {
        session = arena_alloc(self->arena, sizeof *session);
        if (catalog_session(self->registry, id, session) != ROW_FOUND || session->deleted ||
            (self->cwd && !is_in_folder(self, *session)))
            session->id = NULL;
        map_put(self->sessions, id, session);
    }
    return session->id ? session : NULL;
}

/* Adds a hit for the text that has just matched. A fork's copy is as recent as the fork. */
static void add_hit(search_t *self, bytes_t row, int64_t seq, const char *kind)
{
    const session_t *session = session_of(self, row);
    if (!session)
        return;
    event_t event = catalog_event(self->registry, seq, session->id);
    /* A shell prompt is found as the command that it becomes. */
    if (event.type == EVENT_DAMAGED || (event.type == EVENT_PROMPT && event.prompt.shell))
        return;
    const char *text = text_repaired(self->arena, buf_text(&self->text), self->text.size);
    *LIST_PUSH(self->arena, &self->page.hits) = (hit_t){
        .session = session->id,
        .turn = event.turn,
        .seq = seq,
        .time = event.copied ? MAX(event.time, session->created) : event.time,
        .kind = kind,
        .text = words_excerpt(self->words, self->arena, text, EXCERPT_SIZE_MAX),
        .name = session->name,
        .title = session->title,
        .cwd = session_origin(session),
    };
}

/* Replies. */

static tail_t *tail_for(search_t *self, bytes_t session)
{
    size_t hash = 0;
    for (size_t i = 0; i < session.size; i++)
        hash = hash * 31 + (unsigned char)session.data[i];
    return &self->tails[hash % TAIL_COUNT];
}

static void begin_tail(search_t *self, bytes_t session)
{
    tail_t *tail = tail_for(self, session);
    tail->session = session;
    tail->pieces.count = 0;
}

/* Adds the pieces that follow a reply's first one, by the session's own list of events. */
static void add_rest(search_t *self, bytes_t session, int64_t seq)
{
    store_t *store = self->registry->store;
    const char *prefix = catalog_prefix(self->registry, TABLE_EVENTS,
                                        arena_copy(self->arena, session.data, session.size));
    const char *key = store_key(self->arena, prefix, seq);
    while ((key = store_next(store, prefix, key, self->arena))) {
        bytes_t row = store_peek(store, store_key(self->arena, PREFIX_LOG, store_key_number(key)));
        bytes_t type = unpack_peek_text(row, "type");
        if (is_type(type, EVENT_MESSAGE_ENDED) || is_type(type, EVENT_TURN_ENDED) ||
            (is_type(type, EVENT_TEXT) && unpack_peek_is_zero(row, "offset")))
            return;
        if (is_type(type, EVENT_TEXT))
            add_text(self, unpack_peek_text(row, "text"));
    }
}

static void visit_piece(search_t *self, bytes_t row, int64_t seq)
{
    bytes_t session = unpack_peek_text(row, "session");
    if (!session.size)
        return;
    tail_t *tail = tail_for(self, session);
    bool has_tail = bytes_equal(tail->session, session);
    if (!unpack_peek_is_zero(row, "offset")) {
        if (has_tail)
            *LIST_PUSH(self->arena, &tail->pieces) = unpack_peek_text(row, "text");
        return;
    }
    buf_truncate(&self->text, 0);
    add_text(self, unpack_peek_text(row, "text"));
    if (has_tail)
        for (size_t i = tail->pieces.count; i-- > 0;)
            add_text(self, tail->pieces.items[i]);
    else
        add_rest(self, session, seq);
    begin_tail(self, session);
    if (matches(self))
        add_hit(self, row, seq, "reply");
}

/* Commands. */

/* A hosted agent may give its command as a list of arguments, or only in the call's title. */
static void take_command(search_t *self, const tool_called_event_t *called)
{
    json_object *command = json_get(json_parse_object(self->arena, called->input), "command");
    buf_truncate(&self->text, 0);
    if (json_is(command, json_type_string))
        buf_puts(&self->text, json_object_get_string(command));
    for (size_t i = 0; i < json_count(command); i++)
        if (json_is(json_at(command, i), json_type_string))
            buf_printf(&self->text, "%s ", json_object_get_string(json_at(command, i)));
    if (!self->text.size && called->title)
        buf_puts(&self->text, called->title);
}

static void visit_call(search_t *self, bytes_t row, int64_t seq)
{
    bytes_t name = unpack_peek_text(row, "name");
    if (!is_named(name, "bash") && !is_named(name, "execute"))
        return;
    take_members(self, row, "title", "input");
    if (!self->has_escapes && !matches(self))
        return;
    event_t event = catalog_event(self->registry, seq, NULL);
    if (event.type != EVENT_TOOL_CALLED)
        return;
    take_command(self, &event.tool_called);
    if (matches(self))
        add_hit(self, row, seq, "command");
}

/* Pages. */

static void visit_prompt(search_t *self, bytes_t row, int64_t seq)
{
    take_members(self, row, "typed", "text");
    if (matches(self))
        add_hit(self, row, seq, "prompt");
}

static bool visit(void *context, bytes_t row, int64_t seq)
{
    search_t *self = context;
    bytes_t type = unpack_peek_text(row, "type");
    if (is_type(type, EVENT_TEXT))
        visit_piece(self, row, seq);
    else if (is_type(type, EVENT_MESSAGE_ENDED))
        begin_tail(self, unpack_peek_text(row, "session"));
    else if (is_type(type, EVENT_TOOL_CALLED))
        visit_call(self, row, seq);
    else if (is_type(type, EVENT_PROMPT))
        visit_prompt(self, row, seq);
    if (self->page.hits.count >= PAGE_HIT_COUNT_MAX || clock_steady_ms() >= self->deadline_ms)
        self->page.next = seq;
    return !self->page.next;
}

void on_search(void *context, const envelope_t *in)
{
    registry_t *registry = context;
    arena_t *arena = registry->scratch;
    const search_msg_t *query = &in->msg.search;
    const char *typed = str_list_join(&query->words, " ", arena);
    words_t *words = strlen(typed) <= QUERY_SIZE_MAX ? words_new(arena, &query->words) : NULL;
    if (!words) {
        peer_refuse(registry->peer, &in->header, REFUSAL_INVALID,
                    "a search needs one word or more, in at most %d bytes", QUERY_SIZE_MAX);
        return;
    }
    search_t self = {.registry = registry,
                     .arena = arena,
                     .cwd = query->cwd,
                     .words = words,
                     .has_escapes = strpbrk(typed, "\"\\") != NULL,
                     .deadline_ms = clock_steady_ms() + PAGE_MS,
                     .sessions = map_new()};
    int64_t before = query->before ? query->before : registry->head + 1;
    store_peek_back(registry->store, PREFIX_LOG, store_key(arena, PREFIX_LOG, before), visit,
                    &self);
    peer_reply(registry->peer, &in->header, &(msg_t){MSG_HITS, .hits = self.page}, NULL);
    map_destroy(&self.sessions, NULL);
    buf_free(&self.text);
}
