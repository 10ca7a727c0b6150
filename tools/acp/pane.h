/* A session as this connection has it: the ops that wait their turn, the feed that shows it, and
 * the prompts whose turns have not ended. It is freed once it is neither open nor busy. */
#pragma once

#include "tools/acp/feed.h"
#include "tools/acp/hold.h"

/* A `session/prompt` that the host has accepted. */
typedef struct prompt {
    char *id;
    int64_t turn;
    bool cancelled;
    outcome_t *end; /* once the feed has shown it */
    finish_t finish;
    TAILQ_ENTRY(prompt) link;
} prompt_t;

struct pane {
    editor_t *editor;
    char *id;
    session_t *state; /* the latest that is known; never NULL while it is open */
    hold_t hold;

    feed_t *feed;   /* NULL unless it is open */
    feed_t *replay; /* of the load under way; it takes the feed's place at the head */
    bool prompting; /* the host may have a prompt of ours whose turn we do not know */
    TAILQ_HEAD(prompts, prompt) prompts;

    /* As the editor has been told. */
    session_mode_t mode;
    char *model;
    bool titled;
    int64_t replies;
    int64_t context_size;

    TAILQ_HEAD(, op) ops;
    size_t op_count;
    alarm_t advancing;
};

/* Makes one if there is none. */
NEVER_NULL pane_t *pane_of(editor_t *editor, const char *session);
void pane_free(void *object);

void pane_enqueue(pane_t *self, op_t *op);
void pane_dequeue(op_t *op);

/* Fails the op unless its session is open on this connection. */
bool pane_is_open_for(op_t *op);

/* Takes the state unless it has a later one, and tells the editor what has changed. */
void pane_learn(pane_t *self, const session_t *state);

/* Opens it from now on, unless it is open. */
void pane_resume(pane_t *self);

/* Opens it anew from its first event, and at the head answers the op that is running. */
void pane_load(pane_t *self);

/* For an op that was to open it, and has failed: all is as it was before. */
void pane_revert(pane_t *self);

/* Answers its prompts as cancelled, withdraws its requests, and shows no more. */
void pane_close(pane_t *self);

/* Lets its feeds go on, or holds them, by what the editor and the pane can take now. */
void pane_pace(pane_t *self);

/* The prompts: replies.c. */

void pane_await(pane_t *self, const char *id, int64_t turn);
prompt_t *pane_prompt(pane_t *self, int64_t turn);

/* Answers those whose end has been shown; and with a state, those whose end never will be. */
void pane_answer_prompts(pane_t *self, const session_t *state);

/* Answers them all: as cancelled if `reason` is NULL, and otherwise with that error. */
void pane_fail_prompts(pane_t *self, const char *reason);
