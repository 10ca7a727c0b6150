/* Turns, as a client runs them: it sends a prompt, and follows the session live. */
#pragma once

#include "proto/bus/follower.h"
#include "tests/bench/gauge.h"
#include "tools/client/draft.h"

typedef struct lane lane_t;

/* The caller sets the first part, in which 0 or NULL is the default. */
typedef struct {
    int64_t turns;
    const char *model;      /* MODEL_SAYS */
    int64_t width;          /* how many run at once: 1 */
    int64_t session_length; /* in turns, after which a new session is started: no limit */
    const char *session;    /* to go on with; and afterwards, the one that was started last */
    session_mode_t mode;
    bool sandboxed;
    const char *folder; /* rig.work */
    bool compact;
    event_type_t until; /* with which a turn counts as done: EVENT_TURN_ENDED */
    samples_t *delays;  /* gets the age of each streamed token */

    samples_t times; /* of each turn, in milliseconds */
    int64_t unsent;
    int64_t left;
    draft_t draft;
    lane_t *lanes;
} drive_t;

/* Returns when the turns are done. The last of each lane is followed until drive_stop. */
void drive_start(drive_t *self);
void drive_stop(drive_t *self);

/* Both in one. */
drive_t drive(drive_t plan);

/* The median time of some turns, each of which has a new session unless one is given. */
double drive_median_ms(int64_t turns, const char *session);

/* Fills the host with this many forks of a session. */
void drive_forks(const char *session, int64_t count);
