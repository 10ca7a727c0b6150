/* One session on this executor: its cached transcript, and the model loop of its turn while that
 * turn is leased to this executor. */
#pragma once

#include "actors/executor/context/compaction.h"
#include "actors/executor/context/notes.h"
#include "actors/executor/model/attempt.h"
#include "actors/executor/server/learner.h"
#include "actors/runtime/actor.h"
#include "proto/bus/follower.h"

/* Sizes of the two parts of a reply, in bytes. */
typedef struct {
    int64_t thought;
    int64_t text;
} extent_t;

/* The state of one lease on a turn, from the offer until the turn is released. Zero otherwise. */
typedef struct {
    request_t request;
    claimed_msg_t *grant; /* NULL until the registry has granted the lease */
    bool follows_early;   /* the log was requested before the lease was granted */
    secrets_t *granted_secrets;
    /* Those in force for the latest request: the grant's or a fallback's, with what is learnt. */
    settings_t *settings;
    secrets_t *secrets;
    session_t *state; /* as of the last page that reached the head */
    int64_t position; /* the session's position when this executor last acted */
    request_t step;
    learner_t *learner;
    attempt_t *attempt;
    char message[sizeof "m9223372036854775807"]; /* the id of the attempt's reply */
    bool summarising;        /* the attempt is for a summary, whose text is no reply */
    compaction_t compaction; /* what that attempt was made of */
    extent_t sent;           /* how much of the reply has been sent to the registry */
    extent_t expected;       /* how much of it the log should have by the next check */
    alarm_t checking;
} lease_t;

typedef struct conversation {
    actor_t *actor;
    http_t *http;
    arena_t *attempt_scratch;
    char *session;
    transcript_t *transcript;
    notes_t *notes;
    buf_t from_hooks;      /* what the model has yet to be told */
    range_list_t *rewound; /* the turns left out, rewound or refused; NULL for none */
    size_t refused_count;  /* how many of those ranges, the last ones, were refused */
    char *damage;          /* the registry's report of a damaged event, or NULL */
    follower_t follower;
    int64_t offered_epoch; /* of the latest offer */
    lease_t lease;

    /* Called when a lease has ended or was refused. */
    void (*on_idle)(void *context, struct conversation *self);
    void *context;
    size_t idle_size; /* memory counted against the executor's cache; 0 unless idle */
    TAILQ_ENTRY(conversation) link;
} conversation_t;

NEVER_NULL conversation_t *conversation_new(actor_t *actor, http_t *http, arena_t *attempt_scratch,
                                            const char *session);
void conversation_free(void *object);

/* Asks the registry for a lease on the offered turn. False if the offer is stale or a repeat. */
bool conversation_take(conversation_t *self, const offer_msg_t *offer);

bool conversation_is_busy(const conversation_t *self);

/* Takes the turn's next step, if one is due. An executor that is leaving releases the turn instead.
 */
void conversation_advance(conversation_t *self);

/* The registry may have lost pieces: sends again all that the log is not known to have. */
void conversation_resend(conversation_t *self);
