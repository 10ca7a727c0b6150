/* The step in which a turn gets its tools. Each turn asks its servers again, so a list that has
 * changed needs no notification, and a server that has gone is found out. */
#include "actors/capability/mcp/mcp.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/session/kinds/agent_kind.h"
#include "proto/session/tools.h"

#include <inttypes.h>

enum {
    LIST_TIMEOUT_MS = 9800, /* so that the turn goes on within 10 s */
    /* For a server whose previous list can be used, and for one that has timed out before. */
    SHORT_TIMEOUT_MS = 2000,
    SLOW_EXPIRY_S = 600,

    /* Limits on the tools of all of a turn's servers together. */
    OFFER_COUNT_MAX = 2 * TOOL_LIST_COUNT_MAX,
    OFFER_SIZE_MAX = 2 * TOOL_LIST_SIZE_MAX,
    INSTRUCTIONS_SIZE_MAX = 32 * KIB,

    /* Past either of these, the model gets only the tools' names. The count is the most that
     * OpenAI takes in a request, and includes the built-in tools. */
    DIRECT_SIZE_MAX = 16 * KIB,
    DIRECT_COUNT_MAX = 128,
};

/* A server's key in `slow`. It depends on the config alone, and so is shared by all sessions. */
static const char *slow_key(mcp_t *mcp, const server_t *server)
{
    bytes_t bytes = record_bytes(mcp->actor->scratch, &kind_server, server);
    return hash_bytes(mcp->actor->scratch, bytes.data, bytes.size);
}

static int64_t timeout_for(session_servers_t *servers, const server_slot_t *slot,
                           const connection_t *conn)
{
    if (!connection_is_listing(conn))
        return 0;
    if (conn->tools)
        return SHORT_TIMEOUT_MS;
    if (!map_get(servers->mcp->slow, slow_key(servers->mcp, conn->server)))
        return LIST_TIMEOUT_MS;
    return slot->restarted ? SHORT_TIMEOUT_MS : 0;
}

static void forget_slow(void *context)
{
    mcp_t *mcp = context;
    map_destroy(&mcp->slow, NULL);
    mcp->slow = map_new();
}

static void note_slow(mcp_t *mcp, const connection_t *conn)
{
    map_put(mcp->slow, slow_key(mcp, conn->server), mcp);
    if (!alarm_is_set(&mcp->slow_expiry))
        peer_after(mcp->actor->peer, &mcp->slow_expiry, SLOW_EXPIRY_S * SECOND_MS, forget_slow,
                   mcp);
}

/* A connection that fails as it starts has no owner yet. Whoever started it checks it next. */
void listing_on_change(connection_t *conn)
{
    session_servers_t *servers = conn->owner;
    if (!servers)
        return;
    if (conn->tools)
        map_remove(servers->mcp->slow, slow_key(servers->mcp, conn->server));
    session_servers_review_soon(servers);
}

static void add_notice(arena_t *arena, event_list_t *events, const char *text)
{
    *LIST_PUSH(arena, events) = (event_t){EVENT_NOTICE, .notice = {text}};
}

typedef struct {
    LIST_OF(server_tool_t) tools; /* those that the session's kind has */
    buf_t instructions;
    size_t count; /* these two are of all the tools */
    size_t size;
    server_prompt_list_t prompts;
} offer_t;

/* Why the turn goes without this server, or NULL. */
static const char *why_unavailable(const connection_t *conn, const offer_t *offer, arena_t *arena)
{
    if (conn->failure || !conn->tools)
        return connection_why_unready(conn, arena);
    if (offer->count + conn->tools->tools.count > OFFER_COUNT_MAX ||
        offer->size + conn->tools->size > OFFER_SIZE_MAX)
        return arena_printf(arena,
                            "would take the tools of all servers past the limit of %d, or %d MiB",
                            OFFER_COUNT_MAX, OFFER_SIZE_MAX / MIB);
    return NULL;
}

/* False if they do not fit beside those of the servers before. */
static bool add_instructions(offer_t *offer, arena_t *arena, const char *name, const char *text)
{
    if (offer->instructions.size + strlen(text) > INSTRUCTIONS_SIZE_MAX)
        return false;
    buf_printf(&offer->instructions, "%sFor %s*:\n%s", offer->instructions.size ? "\n\n" : "",
               name_prefix(arena, name), text);
    return true;
}

/* Adds one server's tools to the offer. `failures` are reported in every turn, and `warnings` only
 * when the list has changed. */
static void gather(session_servers_t *servers, server_slot_t *slot, offer_t *offer,
                   event_list_t *failures, event_list_t *warnings)
{
    arena_t *scratch = servers->mcp->actor->scratch;
    const connection_t *conn = slot_connection(servers, slot);
    const char *name = text_line(scratch, slot->server.name, NAME_SIZE_MAX);
    if (!conn->failure && !conn->tools)
        note_slow(servers->mcp, conn);
    const char *cause = why_unavailable(conn, offer, scratch);
    if (cause) {
        add_notice(scratch, failures,
                   arena_printf(scratch, "This turn goes without the MCP server \"%s\", which %s",
                                name, cause));
        return;
    }
    size_t earlier_count = offer->tools.count;
    LIST_EACH (tool, &conn->tools->tools)
        if (agent_kind_has_tool(&servers->turn.kind, tool->alias))
            *LIST_PUSH(scratch, &offer->tools) = *tool;
    bool is_withheld = conn->tools->tools.count && offer->tools.count == earlier_count;
    if (conn->row.instructions && !is_withheld &&
        !add_instructions(offer, scratch, slot->server.name, conn->row.instructions))
        add_notice(scratch, warnings,
                   arena_printf(scratch,
                                "The instructions of the MCP server \"%s\" are left out, since all "
                                "servers together may have %d KiB.",
                                name, INSTRUCTIONS_SIZE_MAX / KIB));
    prompt_list_offer(conn->prompts, &offer->prompts, scratch);
    offer->count += conn->tools->tools.count;
    offer->size += conn->tools->size;
    if (conn->tools->warnings.count)
        add_notice(scratch, warnings,
                   arena_printf(scratch, "Of the tools of the MCP server \"%s\", left out: %s.",
                                name, str_list_join(&conn->tools->warnings, "; ", scratch)));
}

static const char *catalog_of(const offer_t *offer, arena_t *arena, bool names_only)
{
    buf_t out = {0};
    buf_putc(&out, '[');
    LIST_EACH (tool, &offer->tools) {
        json_put_comma(&out);
        if (names_only)
            json_format(&out, "{'name':%s}", tool->alias);
        else
            server_tool_put(tool, &out);
    }
    buf_putc(&out, ']');
    return buf_finish(&out, arena);
}

/* The event for an offer, which this empties, with an empty `hash`. */
static tools_listed_event_t event_of(offer_t *offer, arena_t *arena, bool was_deferred)
{
    tools_listed_event_t listed = {.hash = "", .prompts = offer->prompts};
    listed.deferred = was_deferred ||
                      offer->tools.count + tool_names(arena).count > DIRECT_COUNT_MAX ||
                      strlen(catalog_of(offer, arena, false)) > DIRECT_SIZE_MAX;
    listed.tools = catalog_of(offer, arena, listed.deferred);
    if (offer->instructions.size)
        listed.instructions = buf_finish(&offer->instructions, arena);
    return listed;
}

static void report(session_servers_t *servers)
{
    turn_state_t *turn = &servers->turn;
    arena_t *scratch = servers->mcp->actor->scratch;
    event_list_t events = {0};
    event_list_t warnings = {0};
    if (turn->trouble)
        add_notice(scratch, &events,
                   arena_printf(scratch, "This turn lacks MCP servers: %s.", turn->trouble));
    offer_t offer = {0};
    LIST_EACH (slot, &turn->slots)
        gather(servers, slot, &offer, &events, &warnings);
    tools_listed_event_t listed = event_of(&offer, scratch, turn->deferred);

    buf_t hashed = {0};
    record_encode(&hashed, &kind_event, &(event_t){EVENT_TOOLS_LISTED, .tools_listed = listed});
    record_encode(&hashed, &kind_event_list, &warnings);
    listed.hash = hash_bytes(scratch, hashed.data, hashed.size);
    buf_free(&hashed);
    if (text_equal(listed.hash, turn->known)) {
        listed = (tools_listed_event_t){.hash = listed.hash};
        warnings.count = 0;
    }
    LIST_PUSH_ALL(scratch, &events, &warnings);
    *LIST_PUSH(scratch, &events) = (event_t){EVENT_TOOLS_LISTED, .tools_listed = listed};
    LIST_EACH (event, &events)
        event->turn = turn->number;
    watcher_report(servers->mcp->actor->peer, &turn->report,
                   (report_msg_t){servers->session, .events = events});
}

static void on_due(void *context)
{
    session_servers_review_soon(context);
}

bool listing_waits(session_servers_t *servers, int64_t since_ms, bool wants_fresh)
{
    turn_state_t *turn = &servers->turn;
    peer_t *peer = servers->mcp->actor->peer;
    int64_t timeout_ms = 0;
    LIST_EACH (slot, &turn->slots) {
        const connection_t *conn = map_get(servers->connections, slot->server.name);
        if (!wants_fresh && conn && conn->tools)
            continue;
        int64_t slot_ms = timeout_for(servers, slot, slot_connection(servers, slot));
        timeout_ms = slot_ms > timeout_ms ? slot_ms : timeout_ms;
    }
    int64_t left_ms = since_ms + timeout_ms - peer->alarms.now_ms;
    if (left_ms > 0)
        peer_after(peer, &turn->timeout, left_ms, on_due, servers);
    else
        alarm_cancel(&turn->timeout);
    return left_ms > 0;
}

void listing_review(session_servers_t *servers)
{
    turn_state_t *turn = &servers->turn;
    if (!turn->listing || turn->listed || listing_waits(servers, turn->listing_since_ms, true))
        return;
    turn->listed = true;
    report(servers);
}

void listing_begin(session_servers_t *servers, const char *known)
{
    turn_state_t *turn = &servers->turn;
    if (turn->listing)
        return;
    turn->listing = true;
    turn->known = arena_strdup(turn->arena, known);
    turn->listing_since_ms = servers->mcp->actor->peer->alarms.now_ms;
    LIST_EACH (slot, &turn->slots)
        connection_refresh(slot_connection(servers, slot));
    session_servers_review_soon(servers);
}
