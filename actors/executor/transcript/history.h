/* The messages from which a request is written. A transcript keeps them as they happened. */
#pragma once

#include "actors/executor/transcript/quoted.h"
#include "actors/executor/transcript/replay.h"
#include "actors/executor/transcript/toolset.h"
#include "actors/executor/transcript/transcript.h"
#include "proto/wire/estimate.h"

typedef struct {
    const char *type;
    quoted_t data; /* in base64 */
} image_t;

typedef LIST_OF(image_t) image_list_t;

/* A tool call with its result. */
typedef struct {
    const char *call;
    const char *id; /* the provider's; NULL if it gave none, or one that it had used before */
    const char *name;
    const char *input;
    quoted_t output; /* none until it has finished */
    image_list_t images;
    bool failed;

    /* These are as in its `tool.called`, whatever words the model used, and are not sent. */
    const char *tool;
    const char *tool_input;
    size_t room;
} tool_call_t;

/* What the user said, or one reply. */
typedef struct {
    bool is_reply;
    quoted_t text;
    image_list_t images; /* only in the user's entries; the members below are only in replies */
    const char *model;
    quoted_t thought; /* only if the replay has a key for it */
    replay_t replay;
    LIST_OF(tool_call_t) calls;

    /* These are for a recap, and are not sent. */
    int64_t turn;
    str_list_t said; /* by a person: the prompt, or the answers to the reply's requests */
} history_entry_t;

typedef struct {
    const char *system;
    tool_spec_list_t tools;
    LIST_OF(history_entry_t) entries;
    size_t past_count;    /* how many entries precede the user's unanswered input in this turn */
    size_t summary_count; /* 1 if the first entry is a summary, and otherwise 0 */
    size_t replay_from;   /* the first entry since a summary, or a change of model or context */

    /* For a recap: the files that ended turns have changed since the last summary, by their restore
     * points. The paths are from the top of the checkout. */
    recalled_list_t changed;
} history_t;

/* How many entries there are up to and including the last reply. */
static inline size_t history_replied_count(const history_t *self)
{
    size_t count = self->entries.count;
    while (count && !self->entries.items[count - 1].is_reply)
        count--;
    return count;
}

NEVER_NULL const history_t *transcript_history(const transcript_t *self);
