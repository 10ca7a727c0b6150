/* Turns a history into a conversation that no API refuses. */
#pragma once

#include "actors/executor/model/quirks.h"
#include "actors/executor/transcript/history.h"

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
    bool needs_reasoning; /* with any call that it is to go on from, even another model's */
} recipient_t;

/* Fills `out`, which borrows from `self`. In it:
 *  - a text is never blank: it is left out of a message that has other content, and is
 *    otherwise a placeholder;
 *  - every call has a legal name, an output, and a legal id that no other has;
 *  - every reply has parts that say something, and no reasoning but this model's own;
 *  - a model that needs its reasoning to go on from a call gets that, or else a new prompt;
 *  - every image is within the API's limits, and in a place where the API takes it;
 *  - the last message is a prompt or a result.
 * An entry comes out the same whatever is appended, until the model, its quirks or the context
 * change. `notices` gets a sentence for the user on what has newly been left out. */
int history_prepare(arena_t *arena, const history_t *self, const recipient_t *recipient,
                    history_t *out, str_list_t *notices, err_t *err);
