/* An op is one request of the editor's, from its line to its answer. It runs as a chain of steps.
 * Each step ends by calling one of the functions below, or by handing the op to an open session.
 * The ops of one session run one at a time, in the order sent. */
#pragma once

#include "tools/acp/editor.h"
#include "tools/client/offload.h"
#include "tools/client/operation.h"

typedef struct op op_t;
typedef struct open_session open_session_t;
typedef void op_fn(op_t *op);
typedef void op_reply_fn(op_t *op, const msg_t *reply);

struct op {
    editor_t *editor;
    open_session_t *open; /* NULL if it is about no session */
    arena_t *arena;       /* lasts as long as the op */
    const char *id;       /* NULL if nobody awaits an answer */
    json_object *params;
    void *own;   /* for its method's use */
    op_fn *undo; /* optional: called if it fails */
    bool may_be_cancelled;
    refusal_t harmless; /* a refusal with this code is a reply like any other */
    /* The session's current turn when the op arrived, or when the session's state was first known;
     * or 0. */
    int64_t seen_turn;

    const char *key;
    op_fn *run;     /* NULL once it has begun */
    op_fn *dequeue; /* takes it out of the queue of `open` */
    op_reply_fn *then;
    client_op_t operation;
    TAILQ_ENTRY(op) link;

    op_fn *work;
    op_fn *done; /* NULL if the op was dropped while `work` ran */
    offload_t offload;
};

/* Takes the arena over. The caller fills in what it has, and then calls op_start. */
NEVER_NULL op_t *op_new(editor_t *editor, arena_t **arena_p, op_fn *run);

/* Runs the op now. An op that is about a session goes to open_session_enqueue instead. */
void op_start(op_t *self);

/* Sends a request with operation_send. If that fails, so does the op. */
void op_ask(op_t *self, const msg_t *msg, const secrets_t *secrets, op_reply_fn *then);

/* Looks a session up, and gives `then` the `found`. */
void op_find_session(op_t *self, const char *session, op_reply_fn *then);

/* Calls `work` on a thread, where it may block and may touch only the op's arena. Then calls `done`
 * on the loop. */
void op_offload(op_t *self, op_fn *work, op_fn *done);

/* Each of these ends the op and frees it. `result` is a template for json_format. */
void op_reply(op_t *self, const char *result, ...);
PRINTF_LIKE(3) void op_fail(op_t *self, int code, const char *format, ...);
void op_drop(void *object);

/* The op that answers this id, or NULL. */
op_t *op_with_id(editor_t *editor, const char *id);
