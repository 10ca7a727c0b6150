/* Telling that a server has cut a request down to its context with no error, as Ollama does. There
 * is no tokeniser here, so sizes are bytes of text. */
#pragma once

#include "actors/executor/transcript/transcript.h"

typedef struct {
    int64_t all;
    int64_t news; /* of the last reply and what follows it, which no cache can hold yet */
} text_size_t;

/* The text that a request for this transcript holds, without images and reasoning. */
text_size_t truncation_measure(const transcript_t *transcript);

/* Whether a server that is known to cut requests, and to have this context, has cut this one. */
bool truncation_is_likely(text_size_t sent, const usage_t *usage, int64_t context);

/* The size of the context, if the count of tokens is so far below what was sent that the request
 * must have been cut; otherwise 0. `before` is the count after the last reply, or 0. */
int64_t truncation_context(text_size_t sent, const usage_t *usage, int64_t before);
