/* A session's conversation, as a pure function of its events and in no provider's form. */
#pragma once

#include "proto/wire/types.h"

typedef struct transcript transcript_t;

/* How far the summarising has come since the turn started or the model last replied. */
typedef struct {
    int summary_count;   /* of whole summaries */
    bool needs_text;     /* the next one is to be made from the conversation as plain text */
    const char *summary; /* of that text up to the byte `through`; NULL before the first part */
    size_t through;
} summarising_t;

NEVER_NULL transcript_t *transcript_new(void);

/* A transcript for one request, with the first `count` entries of `self` and then a note. It
 * borrows from `self`, and takes no events. */
NEVER_NULL transcript_t *transcript_with_note(const transcript_t *self, size_t count,
                                              const char *note);
void transcript_destroy(transcript_t **self_p);

/* Takes each logged event of the session in order, from the first or as an `abridged` follow gives
 * them, and copies what it needs. */
void transcript_apply(transcript_t *self, const event_t *event);

/* Keeps the texts that the history has now until `arena` is cleared, whatever becomes of the
 * transcript. */
void transcript_lend(const transcript_t *self, arena_t *arena);

/* About how much memory it holds. */
size_t transcript_size(const transcript_t *self);

bool transcript_has_images(const transcript_t *self);

/* The recap of the latest summary, which is empty before any; and the progress of the next.
 * Borrowed until the next event. */
NEVER_NULL const recap_t *transcript_recap(const transcript_t *self);
NEVER_NULL const summarising_t *transcript_summarising(const transcript_t *self);

/* The latest `context`, and the latest instructions; NULL if there are none. Borrowed, as the next
 * three are, until the next event. */
const context_event_t *transcript_context(const transcript_t *self);
const char *transcript_instructions(const transcript_t *self);

/* The tools that MCP servers last listed, or NULL. */
const char *transcript_listed(const transcript_t *self);

/* The text of the prompt of the turn that started last; NULL before any. */
const char *transcript_prompt(const transcript_t *self);

/* Whether that prompt is a command of the user's. */
bool transcript_is_shell_turn(const transcript_t *self);

/* If that turn is a shell prompt whose call has finished, the result; otherwise NULL. */
const tool_finished_event_t *transcript_shell_result(const transcript_t *self);
