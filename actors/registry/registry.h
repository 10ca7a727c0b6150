/* The registry says what is true of every session, and is the only writer of the log.
 *
 * All that it knows is in its store, so a batch that fails to commit leaves nothing to undo. In
 * memory it has only what its peers send again: their credits, who is attached, and the last
 * moment of each reply. */
#pragma once

#include "actors/registry/db/uptime.h"
#include "actors/runtime/actor.h"
#include "proto/base/map.h"

#include <limits.h>

extern const behaviour_t registry_behaviour;

typedef struct attendance attendance_t;
typedef struct purger purger_t;
typedef struct recovery recovery_t;

typedef struct {
    actor_t *actor;
    peer_t *peer;
    store_t *store;
    arena_t *scratch;
    int64_t head; /* the seq of the last event */
    uptime_t uptime;

    map_t *drafts;                   /* by session */
    TAILQ_HEAD(, draft) draft_queue; /* the oldest first */
    alarm_t drafts_due;
    map_t *glimpses; /* by session */

    map_t *audiences; /* the followers that wait, by session */
    alarm_t audiences_due;
    LIST_OF(void *) stirred;                      /* the audiences with news in this batch */
    map_t *watchers;                              /* those that wait, by name */
    int64_t watched[sizeof(unsigned) * CHAR_BIT]; /* by role: it has had its work up to this seq */
    unsigned marked; /* a bit for each role whose work has changed in this batch */
    bool recalling;  /* each of them is to say how far it has got */
    map_t *chores;   /* who waits for a rewind or a merge to end */
    struct {
        maybe_t owed_after; /* the last seq before a host's start, until its plugins are known */
        bool closing;       /* this batch has made them known */
    } enlistment;
    attendance_t *attendance;
    purger_t *purger;
    recovery_t *recovery;

    map_t *hold_counts; /* by file of the vault; NULL until a sweep needs them */
    alarm_t sweep_due;
    bool sweep_now;
    bool full; /* the disk has refused a write, and the reserve has been spent */
    err_t fullness;
    int64_t next_look_ms; /* at how much room the disk has */
} registry_t;

/* What a standing credit has carried. */
typedef struct {
    int count;
    size_t size;
} spending_t;

/* Counts a page, all of which has been read since `bytes_read`. False if it is the credit's last.
 */
bool spending_add(spending_t *self, const registry_t *registry, size_t bytes_read);

/* Refuses the request if the disk is full. Stops do not ask: the reserve is for them. */
bool registry_has_room(registry_t *self, const envelope_t *in);

/* The `away_ms` of the session's next event. Call it for each event that is made. */
int64_t registry_away_ms(registry_t *self, const session_t *session);

/* The handlers, by file. */

/* prompts.c */
receive_fn on_prompt;

/* control.c */
receive_fn on_stop, on_kill_task, on_pause, on_unpause, on_answer, on_list_granted;

/* turns.c */
receive_fn on_claim, on_step, on_report, on_revoke, on_expire;

/* copies.c */
receive_fn on_fork, on_import, on_abandon;

/* deletion.c */
receive_fn on_delete_session;

/* queries.c */
receive_fn on_find, on_list_sessions, on_list_turns, on_list_tasks;
