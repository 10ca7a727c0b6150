/* A claim: the file, in home_keepers(), by which one command is run at most once. Its keeper holds
 * an OFD lock on it, which it is handed with the open file, until it dies, so:
 *
 *   held                  the keeper is alive
 *   free, CLAIM_BLANK     nothing has begun, and whoever takes the lock may begin
 *   free, CLAIM_OVER      the record has the outcome
 *   free, otherwise       the keeper was killed: see claim_settle
 *
 * All but the two keepers_ functions need only libc. docs/internals/keepers.md gives the format. */
#pragma once

#include "store/home/home.h"

/* The number changes whenever a keeper's arguments do, so that after an install over an older one
 * the running actors still find a keeper that they can start. */
#define KEEPER_PROGRAM "keeper-3"

enum { CLAIM_FORMAT = 1, BOOT_ID_SIZE = 40, CLAIM_FAILURE_SIZE = 256 };

/* These numbers reach the disk: add to them, and never change one. */
typedef enum {
    CLAIM_BLANK,
    CLAIM_RUNNING,
    CLAIM_STRAYS, /* the command has ended, and some of its descendants have not */
    CLAIM_OVER,
} claim_phase_t;

typedef enum {
    ENDING_LOST,       /* none was recorded */
    ENDING_EXITED,     /* `code` is its exit status */
    ENDING_SIGNALLED,  /* `code` is the signal */
    ENDING_NO_FOLDER,  /* it never started, and `code` is the errno */
    ENDING_NO_PROGRAM, /* likewise */
    ENDING_NO_SANDBOX, /* it never started, and `failure` says why */
} ending_t;

/* Why the keeper set about ending the command. */
typedef enum { CUT_NONE, CUT_STOPPED, CUT_TIMED_OUT, CUT_MEMORY } cut_t;

/* Written whole before the keeper has it, so that no later write needs room on the disk. A later
 * format may only add to its end. */
typedef struct {
    int32_t format;
    int32_t keeper; /* its pid, which is also the id of its session */
    int64_t keeper_born;
    int64_t init_born; /* with `boot`, identifies the pids' namespace */
    char boot[BOOT_ID_SIZE];
    int64_t output_size;  /* all that the command printed, once it has ended */
    int32_t output_error; /* the errno, if some of that could not be saved */
    int32_t child;
    int32_t cut;
    int32_t ending;
    int32_t code;
    int32_t phase;
    char failure[CLAIM_FAILURE_SIZE]; /* what bubblewrap said; an older record ends before it */
    int64_t memory_passed; /* the limit, if its processes were killed for passing it; likewise */
} claim_t;

_Static_assert(sizeof(claim_t) == 360, "the record is a format on disk");

/* A blank record for this boot. */
claim_t claim_blank(void);

/* An empty file reads as blank, and a record that makes no sense as lost. */
claim_t claim_read(int fd);
int claim_write(int fd, const claim_t *self);

/* Takes the lock. It belongs to the open file, and so passes to a child that inherits `fd`. */
bool claim_lock(int fd);
bool claim_is_held(int fd);

/* Asks the keeper of a held claim to end its tree, waking it if it has been suspended. */
void claim_stop(const claim_t *self);

/* For a free claim: if its keeper was killed, kills the processes that it left and closes the
 * record. Returns false if one outlives `timeout_ms`. If any was alive, the command counts as
 * `cut`. */
bool claim_settle(int fd, claim_t *self, cut_t cut, int64_t timeout_ms);

/* How many keepers of the home are running. */
size_t keepers_count(arena_t *arena, const home_t *home);

/* Ends every keeper of the home and its tree, and returns when none is left. Their records say that
 * they were stopped. No actor may be running. */
int keepers_end_all(arena_t *arena, const home_t *home, err_t *err);
