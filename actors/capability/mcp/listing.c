/* The step in which a turn gets its tools. Each turn asks its servers again, so a list that has
 * changed needs no notification, and a server that has gone is found out. */
#include "actors/capability/mcp/parts.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"

#include <inttypes.h>

enum {
    PATIENCE_MS = 9800, /* so that the turn goes on within 10 s */
    /* For a server whose last list will do, and for one that has been waited for in vain. */
    SHORT_PATIENCE_MS = 2000,
    SLOW_EXPIRY_S = 600,

    /* Of all of a turn's servers together. */
    OFFER_COUNT_MAX = 2 * TOOLBOX_COUNT_MAX,
    OFFER_SIZE_MAX = 2 * TOOLBOX_SIZE_MAX,
};

/* It is the same server in any session, whatever the prompt's environment. */
static const char *slow_key(mcp_t *mcp, const server_t *server)
{
    bytes_t bytes = record_bytes(mcp->actor->scratch, &kind_server, server);
    return hash_bytes(mcp->actor->scratch, bytes.data, bytes.size);
}

static int64_t patience_for(crew_t *crew, const seat_t *seat, const link_t *link)
{
    if (!link_is_listing(link))
        return 0;
    if (link->tools)
        return SHORT_PATIENCE_MS;
    if (!map_get(crew->mcp->slow, slow_key(crew->mcp, link->server)))
        return PATIENCE_MS;
    return seat->renewed ? SHORT_PATIENCE_MS : 0;
}

static void forget_slow(void *context)
{
    mcp_t *mcp = context;
    map_destroy(&mcp->slow, NULL);
    mcp->slow = map_new();
}

static void note_slow(mcp_t *mcp, const link_t *link)
{
    map_put(mcp->slow, slow_key(mcp, link->server), mcp);
    if (!alarm_is_set(&mcp->slow_expiry))
        peer_after(mcp->actor->peer, &mcp->slow_expiry, SLOW_EXPIRY_S * SECOND_MS, forget_slow,
                   mcp);
}

/* One that fails as it starts has no crew yet, and that is about to look at it anyway. */
void listing_on_change(link_t *link)
{
    crew_t *crew = link->owner;
    if (!crew)
        return;
    if (link->tools)
        map_remove(crew->mcp->slow, slow_key(crew->mcp, link->server));
    crew_review_soon(crew);
}

static void add_notice(arena_t *arena, event_list_t *events, const char *text)
{
    *LIST_PUSH(arena, events) = (event_t){EVENT_NOTICE, .notice = {text}};
}

typedef struct {
    buf_t tools;
    size_t count;
    size_t size;
} offer_t;

/* Why the turn goes without this server, or NULL. */
static const char *lack_of(const link_t *link, const offer_t *offer, arena_t *arena)
{
    if (link->failure)
        return link->failure;
    if (!link->tools)
        return arena_printf(arena, "failed to answer in time%s", stdio_last_words(link, arena));
    if (offer->count + link->tools->tools.count > OFFER_COUNT_MAX ||
        offer->size + link->tools->size > OFFER_SIZE_MAX)
        return arena_printf(arena,
                            "would take the tools of all servers past the limit of %d, or %d MiB",
                            OFFER_COUNT_MAX, OFFER_SIZE_MAX / MIB);
    return NULL;
}

/* Failures are told in each turn, and `flaws` only with a list that is new. */
static void gather(crew_t *crew, seat_t *seat, offer_t *offer, event_list_t *failures,
                   event_list_t *flaws)
{
    arena_t *scratch = crew->mcp->actor->scratch;
    const link_t *link = crew_link(crew, seat);
    const char *name = text_line(scratch, seat->server.name, NAME_SIZE_MAX);
    if (!link->failure && !link->tools)
        note_slow(crew->mcp, link);
    const char *cause = lack_of(link, offer, scratch);
    if (cause) {
        add_notice(scratch, failures,
                   arena_printf(scratch, "This turn goes without the MCP server \"%s\", which %s",
                                name, cause));
        return;
    }
    toolbox_put(link->tools, &offer->tools);
    offer->count += link->tools->tools.count;
    offer->size += link->tools->size;
    if (link->tools->complaints.count)
        add_notice(scratch, flaws,
                   arena_printf(scratch, "Of the tools of the MCP server \"%s\", left out: %s.",
                                name, str_list_join(&link->tools->complaints, "; ", scratch)));
}

static void report(crew_t *crew)
{
    struct shift *shift = &crew->shift;
    arena_t *scratch = crew->mcp->actor->scratch;
    event_list_t events = {0};
    event_list_t flaws = {0};
    if (shift->trouble)
        add_notice(scratch, &events,
                   arena_printf(scratch, "This turn lacks MCP servers: %s.", shift->trouble));
    offer_t offer = {0};
    buf_putc(&offer.tools, '[');
    LIST_EACH (seat, &shift->seats)
        gather(crew, seat, &offer, &events, &flaws);
    buf_t tools = offer.tools;
    buf_putc(&tools, ']');

    tools_listed_event_t listed = {.tools = arena_copy(scratch, tools.data, tools.size)};
    record_encode(&tools, &kind_event_list, &flaws);
    listed.hash = hash_bytes(scratch, tools.data, tools.size);
    buf_free(&tools);
    if (text_equal(listed.hash, shift->known)) {
        listed.tools = NULL;
        flaws.count = 0;
    }
    LIST_EACH (flaw, &flaws)
        *LIST_PUSH(scratch, &events) = *flaw;
    *LIST_PUSH(scratch, &events) = (event_t){EVENT_TOOLS_LISTED, .tools_listed = listed};
    LIST_EACH (event, &events)
        event->turn = shift->turn;
    watcher_report(crew->mcp->actor->peer, &shift->report, crew->session, events);
}

static void on_due(void *context)
{
    crew_review_soon(context);
}

void listing_review(crew_t *crew)
{
    struct shift *shift = &crew->shift;
    peer_t *peer = crew->mcp->actor->peer;
    if (!shift->listing || shift->listed)
        return;
    int64_t patience_ms = 0;
    LIST_EACH (seat, &shift->seats) {
        int64_t its_ms = patience_for(crew, seat, crew_link(crew, seat));
        patience_ms = its_ms > patience_ms ? its_ms : patience_ms;
    }
    int64_t left_ms = shift->listing_since_ms + patience_ms - peer->alarms.now_ms;
    if (left_ms > 0) {
        peer_after(peer, &shift->patience, left_ms, on_due, crew);
        return;
    }
    alarm_cancel(&shift->patience);
    shift->listed = true;
    report(crew);
}

void listing_begin(crew_t *crew, const char *known)
{
    struct shift *shift = &crew->shift;
    if (shift->listing)
        return;
    shift->listing = true;
    shift->known = arena_strdup(shift->arena, known);
    shift->listing_since_ms = crew->mcp->actor->peer->alarms.now_ms;
    LIST_EACH (seat, &shift->seats)
        link_refresh(crew_link(crew, seat));
    crew_review_soon(crew);
}
