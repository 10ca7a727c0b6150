/* How long a session's servers last: they stop when they are idle, or belong to nobody. */
#include "actors/capability/mcp/parts.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

enum { IDLE_S = 600, DESERTED_COUNT_MAX = 8 };

/* A link that has failed stays to say why. The answer to a call may still be in its stream. */
static void review(void *context)
{
    crew_t *self = context;
    listing_review(self);
    call_review(self);
    MAP_EACH (link_t, link, self->links, self->mcp->actor->scratch)
        if (link->failure && link != call_link(self))
            link_shut(link);
}

static crew_t *crew_for(mcp_t *mcp, const char *session)
{
    crew_t *self = map_get(mcp->crews, session);
    if (!self) {
        self = mem_alloc(sizeof *self);
        *self = (crew_t){
            .mcp = mcp, .session = mem_strdup(session), .links = map_new(), .review = review};
        map_put(mcp->crews, session, self);
    }
    return self;
}

/* Between turns. */

static void wake(crew_t *self)
{
    alarm_cancel(&self->idling);
    request_cancel(&self->vacancy);
    if (self->is_deserted) {
        TAILQ_REMOVE(&self->mcp->deserted, self, next);
        self->mcp->deserted_count--;
    }
    self->is_deserted = false;
}

static void end_shift(crew_t *self)
{
    alarm_cancel(&self->shift.patience);
    request_cancel(&self->shift.report);
    arena_destroy(&self->shift.arena);
    self->shift = (struct shift){0};
}

void crew_free(void *object)
{
    crew_t *self = object;
    wake(self);
    call_free(self);
    end_shift(self);
    alarm_cancel(&self->reviewing);
    map_destroy(&self->links, NULL);
    map_remove(self->mcp->crews, self->session);
    free(self->session);
    free(self);
}

static void dismiss(void *context)
{
    crew_t *self = context;
    MAP_EACH (link_t, link, self->links, self->mcp->actor->scratch)
        crew_close_link(self, link);
    crew_free(self);
}

/* Stops the servers that came from clients, but for those of this list. */
static void keep_list(crew_t *self, const char *list)
{
    MAP_EACH (link_t, link, self->links, self->mcp->actor->scratch)
        if (link->row.list && !text_equal(link->row.list, list))
            crew_close_link(self, link);
}

/* A script may make sessions by the hundred, and come back to none. */
static void on_vacant(void *context, const envelope_t *in)
{
    crew_t *self = context;
    mcp_t *mcp = self->mcp;
    keep_list(self, NULL);
    if (in->msg.type != MSG_DONE || !map_count(self->links)) {
        dismiss(self);
        return;
    }
    self->is_deserted = true;
    TAILQ_INSERT_TAIL(&mcp->deserted, self, next);
    if (++mcp->deserted_count > DESERTED_COUNT_MAX)
        dismiss(TAILQ_FIRST(&mcp->deserted));
}

static void rest(crew_t *self)
{
    peer_t *peer = self->mcp->actor->peer;
    peer_after(peer, &self->idling, IDLE_S * SECOND_MS, dismiss, self);
    peer_ask(peer, &self->vacancy, NAME_REGISTRY,
             &(msg_t){MSG_AWAIT_VACANCY, .await_vacancy = {self->session}}, NULL, on_vacant, self);
}

/* A turn. */

void crew_consider(mcp_t *mcp, const work_t *work)
{
    const session_t *session = &work->session;
    const turn_t *turn = session_current(session);
    int64_t number = turn && turn->servers ? turn->turn : 0;
    if (!number && !map_get(mcp->crews, session->id))
        return;
    crew_t *self = crew_for(mcp, session->id);
    call_reconcile(self, session);
    if (session->deleted && !number) {
        dismiss(self);
        return;
    }
    keep_list(self, session->servers);
    if (number != self->shift.turn) {
        end_shift(self);
        if (number) {
            wake(self);
            crew_begin_shift(self, work, number);
        } else {
            rest(self);
        }
    }
    /* The folder comes first, since the servers start in it. */
    if (number && turn->needs_tools && !turn->prepare && !session_is_ending(session))
        listing_begin(self, session->listed);
}

void crews_adopt(mcp_t *mcp)
{
    links_adopt(mcp->links);
    MAP_EACH (link_t, link, mcp->links->all, mcp->actor->scratch) {
        crew_t *self = crew_for(mcp, link->row.session);
        /* The deletion of its row was lost to a full disk. */
        link_t *twin = map_get(self->links, link->row.name);
        if (twin)
            link_close(link);
        else
            crew_add_link(self, link);
    }
}

/* When the whole host was gone, nobody knows for how long these have been idle. */
void crews_on_caught_up(mcp_t *mcp)
{
    MAP_EACH (crew_t, self, mcp->crews, mcp->actor->scratch) {
        if (self->shift.turn)
            continue;
        if (mcp->actor->host_start)
            dismiss(self);
        else if (!alarm_is_set(&self->idling))
            rest(self);
    }
}
