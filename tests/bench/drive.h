/* Turns, as a client runs them: it sends a prompt, and follows the session live. */
#pragma once

#include "proto/bus/follower.h"
#include "tests/bench/gauge.h"
#include "tools/client/draft.h"

/* A lane sends one prompt after another, each when its last turn is done. */
typedef struct lane lane_t;

/* The caller sets the fields above the gap. For 0 or NULL, each has the default that is named. */
typedef struct {
    int64_t turns;
    const char *model; /* by default MODEL_SAYS */
    int64_t width;     /* how many turns run at once; by default 1 */
    int64_t
        session_length; /* the turns after which a lane starts a new session; by default no limit */
    const char *session; /* the one to continue; afterwards, the one started last */
    session_mode_t mode;
    bool sandboxed;
    const char *folder; /* by default rig.work */
    bool compact;
    event_type_t until; /* at which a turn counts as done; by default its end */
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

/* Calls drive_start and drive_stop, and gives the plan back with its results. */
drive_t drive(drive_t plan);

/* The median time of some turns, each of which has a new session unless one is given. */
double drive_median_ms(int64_t turns, const char *session);

/* Fills the host with this many forks of a session. */
void drive_forks(const char *session, int64_t count);
