/* What the files of this capability share. A crew is one session's servers. Links only note what
 * has happened; their crew then reviews what it waits for. */
#pragma once

#include "actors/capability/lib/job/capability.h"
#include "actors/capability/mcp/link.h"

typedef struct {
    actor_t *actor;
    capability_t *capability;
    links_t *links;
    map_t *crews; /* by session */
    map_t *slow;  /* by the hash of their config: servers that a turn has waited for in vain */
    alarm_t slow_expiry;
    TAILQ_HEAD(, crew) deserted; /* those with no turn and no client, the oldest first */
    size_t deserted_count;
} mcp_t;

/* One of the servers of a turn. */
typedef struct {
    server_t server;
    const char *list; /* the hash of the clients' list that it is from; NULL for the config */
    const char *fingerprint;
    bool renewed; /* it has been started for what the crew waits for now */
} seat_t;

typedef struct crew {
    mcp_t *mcp;
    char *session;
    map_t *links; /* by the server's name */
    alarm_t reviewing;
    alarm_fn *review; /* looks at all that it waits for */

    /* The open turn. All zero while there is none. */
    struct shift {
        arena_t *arena;
        int64_t turn;
        const char *cwd;
        secrets_t secrets;
        LIST_OF(seat_t) seats;
        const char *trouble; /* why it has no servers */

        bool listing;
        bool listed;
        const char *known; /* the hash of the tools that the log has */
        int64_t listing_since_ms;
        alarm_t patience;
        request_t report;
    } shift;
    struct open_call *call;

    alarm_t idling;
    request_t vacancy;
    bool is_deserted;
    TAILQ_ENTRY(crew) next;
} crew_t;

/* crew.c */

/* Brings the session's crew, which it makes if need be, into line with this state. */
void crew_consider(mcp_t *mcp, const work_t *work);

/* Gives the adopted links their crews; and later, lets those rest that have no turn. */
void crews_adopt(mcp_t *mcp);
void crews_on_caught_up(mcp_t *mcp);

/* Its servers go on. */
void crew_free(void *object);

/* servers.c */

/* Reads the turn's servers, and closes each link that is not to one of them. */
void crew_begin_shift(crew_t *self, const work_t *work, int64_t turn);

void crew_add_link(crew_t *self, link_t *link);
void crew_close_link(crew_t *self, link_t *link);
void crew_review_soon(crew_t *self);

/* The seat's link. One that is missing or has failed is started, unless the seat is `renewed`. */
NEVER_NULL link_t *crew_link(crew_t *self, seat_t *seat);

/* listing.c: the step in which a turn gets its tools. */

void listing_begin(crew_t *crew, const char *known);
void listing_review(crew_t *crew);
void listing_on_change(link_t *link);

/* call.c */

/* Why the call cannot work, or NULL. */
const char *call_objection(mcp_t *mcp, const job_t *job);

void call_run(void *state, job_t *job);
void call_cancel(void *state, job_t *job);
void call_review(crew_t *crew);

/* Forgets the crew's call, unless the session still waits for its result. */
void call_reconcile(crew_t *crew, const session_t *session);
void calls_on_caught_up(mcp_t *mcp);

/* The link of the crew's call, or NULL. */
link_t *call_link(const crew_t *crew);
void call_free(crew_t *crew);

void call_on_answer(link_t *link, const jsonrpc_t *answer);
void call_on_progress(link_t *link);
void call_on_resumable(link_t *link, const char *cursor);
