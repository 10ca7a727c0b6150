/* What a user does to work that is under way: stops and pauses. */
#include "actors/registry/db/log.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/session/save.h"

/* A longer pause has no end. */
#define PAUSE_MS_MAX (INT64_C(1) << 48)

void on_stop(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const stop_msg_t *stop = &in->msg.stop;
    txn_t txn;
    if (!txn_open(&txn, self, in, stop->session))
        return;
    if (txn_stop(&txn, (stop_event_t){stop->first, stop->last, stop->tasks, NULL}))
        txn_save(&txn);
    peer_done(self->peer, &in->header);
}

void on_kill_task(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const kill_task_msg_t *kill = &in->msg.kill_task;
    txn_t txn;
    task_row_t row;
    if (!txn_open(&txn, self, in, kill->session))
        return;
    const background_t *running = session_task(&txn.session, kill->task);
    if (!running && !log_need_task(self, in, kill->session, kill->task, &row))
        return;
    if (running && !running->stopping) {
        txn_add(&txn, (event_t){EVENT_STOP, .stop = {.task = kill->task}});
        txn_save(&txn);
    }
    peer_done(self->peer, &in->header);
}

void on_pause(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const pause_msg_t *pause = &in->msg.pause;
    txn_t txn;
    if (!txn_open(&txn, self, in, pause->session))
        return;
    int64_t for_ms = pause->for_ms < PAUSE_MS_MAX ? pause->for_ms : 0;
    int64_t until = for_ms > 0 ? self->peer->wall_ms + for_ms : 0;
    if (!txn.session.paused || until != txn.session.pause_ends)
        txn_try(&txn, (event_t){EVENT_SESSION_PAUSED, .session_paused = {until}});
    txn_save(&txn);
    peer_done(self->peer, &in->header);
}

void on_unpause(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const unpause_msg_t *unpause = &in->msg.unpause;
    txn_t txn;
    if (!txn_open(&txn, self, in, unpause->session))
        return;
    if (!unpause->until || unpause->until == txn.session.pause_ends)
        txn_try(&txn, (event_t){.type = EVENT_SESSION_UNPAUSED});
    txn_save(&txn);
    peer_done(self->peer, &in->header);
}
