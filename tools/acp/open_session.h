/* A session as this connection has it: the ops that wait their turn, the update stream that shows
 * it, and the prompts whose turns have not ended. It is freed once it is neither open nor busy. */
#pragma once

#include "tools/acp/attach.h"
#include "tools/acp/commands.h"
#include "tools/acp/updates.h"

/* A `session/prompt` that the host has accepted. */
typedef struct prompt {
    char *id;
    int64_t turn;
    bool cancelled;
    bool is_placed;  /* a state has had its turn, so any wait has been explained */
    bool has_waited; /* the editor has been told that it is queued */
    outcome_t *end;  /* NULL until the editor has been shown the end of the turn */
    finish_t finish;
    TAILQ_ENTRY(prompt) link;
} prompt_t;

struct open_session {
    editor_t *editor;
    char *id;
    session_t *state; /* the latest that is known; never NULL while it is open */
    attach_t attach;
    commands_t commands;

    updates_t *updates; /* NULL unless it is open */
    /* The stream of a load that is under way. It replaces `updates` at the log's head. */
    updates_t *replay;
    bool prompting; /* a prompt has been sent, and its turn is not yet known */
    TAILQ_HEAD(prompts, prompt) prompts;

    /* What the editor was last told of the session. */
    session_mode_t mode;
    effort_t effort; /* the session's own, without the config's default */
    char *model;
    char *warnings; /* of the latest prompt, a line each */
    char *title;
    int64_t replies;
    int64_t context_size;

    /* If it is open only as a subagent, until that ends: */
    char *parent;
    const char *work; /* its state, as the editor was last told it */

    TAILQ_HEAD(, op) ops;
    size_t op_count;
    alarm_t advancing;
};

/* Finds the entry for a session, or adds one. */
NEVER_NULL open_session_t *open_session_of(editor_t *editor, const char *session);
void open_session_free(void *object);

void open_session_enqueue(open_session_t *self, op_t *op);
void open_session_dequeue(op_t *op);

/* Fails the op unless its session is open on this connection. */
bool open_session_is_open_for(op_t *op);

/* Stores the state unless a later one is known, and tells the editor what has changed. */
void open_session_learn(open_session_t *self, const session_t *state);

/* Opens the session without replaying its history, unless it is open. */
void open_session_resume(open_session_t *self);

/* Replays the session from its first event, and at the log's head answers the running op. */
void open_session_load(open_session_t *self);

/* Undoes the effects of a load or resume that has failed. */
void open_session_revert(open_session_t *self);

/* Answers its prompts as cancelled, withdraws its requests, and shows no more. */
void open_session_close(open_session_t *self);

/* Pauses the followers while the editor lags, a load runs or a prompt awaits its turn number. */
void open_session_pace(open_session_t *self);

/* The prompts: replies.c. */

void open_session_await(open_session_t *self, const char *id, int64_t turn);
prompt_t *open_session_prompt(open_session_t *self, int64_t turn);

/* Says what each prompt that is new in this state waits for, if anything. */
void open_session_explain_waits(open_session_t *self, const session_t *state);

/* Answers each prompt whose turn end has been shown; with a state, also those whose end is lost. */
void open_session_answer_prompts(open_session_t *self, const session_t *state);

/* Answers every prompt: as cancelled if `reason` is NULL, and otherwise with that error. */
void open_session_fail_prompts(open_session_t *self, const char *reason);
