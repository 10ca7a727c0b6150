/* The step in which a turn gets its tools. Each turn asks its servers again, so a list that has
 * changed needs no notification, and a server that has gone is found out. */
#include "actors/capability/mcp/mcp.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"

#include <inttypes.h>

enum {
    LIST_TIMEOUT_MS = 9800, /* so that the turn goes on within 10 s */
    /* For a server whose previous list can be used, and for one that has timed out before. */
    SHORT_TIMEOUT_MS = 2000,
    SLOW_EXPIRY_S = 600,

    /* Limits on the tools of all of a turn's servers together. */
    OFFER_COUNT_MAX = 2 * TOOL_LIST_COUNT_MAX,
    OFFER_SIZE_MAX = 2 * TOOL_LIST_SIZE_MAX,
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
    buf_t tools;
    size_t count;
    size_t size;
    server_prompt_list_t prompts;
} offer_t;

/* Why the turn goes without this server, or NULL. */
static const char *why_unavailable(const connection_t *conn, const offer_t *offer, arena_t *arena)
{
    if (conn->failure)
        return conn->failure;
    if (!conn->tools)
        return arena_printf(arena, "failed to answer in time%s", stdio_stderr_tail(conn, arena));
    if (offer->count + conn->tools->tools.count > OFFER_COUNT_MAX ||
        offer->size + conn->tools->size > OFFER_SIZE_MAX)
        return arena_printf(arena,
                            "would take the tools of all servers past the limit of %d, or %d MiB",
                            OFFER_COUNT_MAX, OFFER_SIZE_MAX / MIB);
    return NULL;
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
    tool_list_put(conn->tools, &offer->tools);
    prompt_list_offer(conn->prompts, &offer->prompts, scratch);
    offer->count += conn->tools->tools.count;
    offer->size += conn->tools->size;
    if (conn->tools->warnings.count)
        add_notice(scratch, warnings,
                   arena_printf(scratch, "Of the tools of the MCP server \"%s\", left out: %s.",
                                name, str_list_join(&conn->tools->warnings, "; ", scratch)));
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
    buf_putc(&offer.tools, '[');
    LIST_EACH (slot, &turn->slots)
        gather(servers, slot, &offer, &events, &warnings);
    buf_t tools = offer.tools;
    buf_putc(&tools, ']');

    tools_listed_event_t listed = {.tools = arena_copy(scratch, tools.data, tools.size),
                                   .prompts = offer.prompts};
    if (listed.prompts.count)
        record_encode(&tools, &kind_server_prompt_list, &listed.prompts);
    record_encode(&tools, &kind_event_list, &warnings);
    listed.hash = hash_bytes(scratch, tools.data, tools.size);
    buf_free(&tools);
    if (text_equal(listed.hash, turn->known)) {
        listed = (tools_listed_event_t){.hash = listed.hash};
        warnings.count = 0;
    }
    LIST_EACH (warning, &warnings)
        *LIST_PUSH(scratch, &events) = *warning;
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

void listing_review(session_servers_t *servers)
{
    turn_state_t *turn = &servers->turn;
    peer_t *peer = servers->mcp->actor->peer;
    if (!turn->listing || turn->listed)
        return;
    int64_t timeout_ms = 0;
    LIST_EACH (slot, &turn->slots) {
        int64_t slot_ms = timeout_for(servers, slot, slot_connection(servers, slot));
        timeout_ms = slot_ms > timeout_ms ? slot_ms : timeout_ms;
    }
    int64_t left_ms = turn->listing_since_ms + timeout_ms - peer->alarms.now_ms;
    if (left_ms > 0) {
        peer_after(peer, &turn->timeout, left_ms, on_due, servers);
        return;
    }
    alarm_cancel(&turn->timeout);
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
