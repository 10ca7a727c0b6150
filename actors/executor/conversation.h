/* One session on this executor: its transcript, and its turn while this executor holds it. */
#pragma once

#include "actors/executor/model/attempt.h"
#include "actors/runtime/actor.h"
#include "proto/bus/follower.h"

typedef struct {
    int64_t thought;
    int64_t text;
} extent_t;

/* What lasts from an offer until the turn is let go. Zeroed in between. */
typedef struct {
    request_t claim;
    claimed_msg_t *claimed; /* NULL until the claim is granted */
    bool follows_early;     /* it asked for the log along with the claim */
    secrets_t *secrets;
    session_t *state; /* as of the last page that reached the head */
    int64_t position; /* the last at which it has acted */
    request_t step;
    attempt_t *attempt;
    char message[sizeof "m9223372036854775807"]; /* the attempt's */
    bool summarising;  /* the attempt is for a summary, whose text is no reply */
    extent_t sent;     /* of the attempt's pieces */
    extent_t expected; /* what the log should have of them by the next check */
    alarm_t checking;
} hold_t;

typedef struct conversation {
    actor_t *actor;
    http_t *http;
    arena_t *attempt_scratch;
    char *session;
    transcript_t *transcript;
    range_list_t *rewound; /* the turns that it leaves out; NULL for none */
    char *damage;          /* what the log said of an event that it could not read */
    follower_t follower;
    int64_t offered_epoch; /* the latest */
    hold_t hold;

    /* Called when it has let its turn go, or failed to claim one. */
    void (*on_idle)(void *context, struct conversation *self);
    void *context;
    size_t idle_size; /* the executor's: 0 unless it is on the list */
    TAILQ_ENTRY(conversation) link;
} conversation_t;

NEVER_NULL conversation_t *conversation_new(actor_t *actor, http_t *http, arena_t *attempt_scratch,
                                            const char *session);
void conversation_free(void *object);

/* Claims the turn. False if the offer is stale or a repeat. */
bool conversation_take(conversation_t *self, const offer_msg_t *offer);

bool conversation_is_busy(const conversation_t *self);

/* Does what is next, if anything is. An executor that is leaving releases the turn instead. */
void conversation_advance(conversation_t *self);

/* The registry may have lost pieces: sends again all that the log is not known to have. */
void conversation_resend(conversation_t *self);
