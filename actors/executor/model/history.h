/* The messages from which a request is written. A transcript keeps them as they happened, and
 * history_prepare turns them into a conversation that no API refuses. */
#pragma once

#include "actors/executor/model/quirks.h"
#include "actors/executor/model/replay.h"
#include "actors/executor/model/toolset.h"
#include "actors/executor/model/transcript.h"

/* How many bytes of text take as much of a context as a token does, and as an image does. */
enum { TOKEN_SIZE = 4, IMAGE_SIZE_ESTIMATE = 6000 };

/* A tool call with its result. */
typedef struct {
    const char *call;
    const char *id; /* the provider's; NULL if it gave none, or one that it had used before */
    const char *name;
    const char *input;
    const char *output; /* NULL until it has finished */
    attachment_list_t images;
    bool failed;

    /* These are as in its `tool.called`, whatever words the model used, and are not sent. */
    const char *tool;
    const char *tool_input;
    size_t room;
} tool_call_t;

/* What the user said, or one reply. */
typedef struct {
    bool is_reply;
    const char *text;
    attachment_list_t
        images; /* only in the user's entries; the members below are only in replies */
    const char *model;
    const char *thought; /* only if the replay has a key for it */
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
    size_t replay_from;   /* the first entry since the model or the context last changed */
} history_t;

/* The constraints that an API puts on a conversation. */
typedef struct {
    size_t id_size_max;
    bool plain_ids;      /* letters, digits, - and _ only */
    bool reasoning_ends; /* a reply may end in reasoning */
    bool plain_results;  /* a result holds only text */
    bool plain_errors;   /* likewise, if it is an error */

    /* The API has either all of these limits on images, or none. */
    size_t image_size_max;        /* in base64 */
    uint32_t image_side_max;      /* in pixels */
    size_t few_images_max;        /* a request with more images than this... */
    uint32_t many_image_side_max; /* ...has this limit on every one of them */
} api_limits_t;

/* The model that a conversation is prepared for. */
typedef struct {
    const settings_t *settings;
    const api_limits_t *limits;
    const quirks_t *quirks;
} recipient_t;

NEVER_NULL const history_t *transcript_history(const transcript_t *self);

/* Fills `out`, which borrows from `self`. In it:
 *  - a text is never blank: it is NULL where there is something else, or else a placeholder;
 *  - every use has a legal name, an output, and a legal id that no other has;
 *  - every reply has parts that say something, and no reasoning but this model's own;
 *  - every image is within the API's limits, and in a place where the API takes it;
 *  - the last word is not the model's.
 * An entry comes out the same whatever is appended, until the model, its quirks or the context
 * change. `notices` gets a sentence for the user on what has newly been left out. */
int history_prepare(arena_t *arena, const history_t *self, const recipient_t *recipient,
                    history_t *out, str_list_t *notices, err_t *err);
