/* What a server is known to refuse of one model's requests, so that they are written without it.
 * It is a stored record: add to it, and change nothing. All zeros is a server that refuses nothing.
 */
#pragma once

#include "proto/codec/schema.h"

#define QUIRKS_FIELDS(F)                                                                           \
    F(flag, no_summary, OPTIONAL)               /* of reasoning, in Responses */                   \
    F(flag, no_effort, OPTIONAL)                /* the field, whatever its value */                \
    F(flag, no_max_effort, OPTIONAL)            /* any effort above high */                        \
    F(flag, no_eager_input, OPTIONAL)           /* a tool's `eager_input_streaming` */             \
    F(flag, no_stream_options, OPTIONAL)        /* in Chat Completions, as are the next two */     \
    F(flag, no_max_tokens, OPTIONAL)            /* it wants `max_completion_tokens` */             \
    F(flag, no_max_completion_tokens, OPTIONAL) /* it wants `max_tokens` */                        \
    F(flag, alternates, OPTIONAL)               /* a reply must come between two prompts */        \
    F(flag, short_ids, OPTIONAL)                /* a call's id is nine letters or digits */        \
    F(int64, output_max, OPTIONAL)              /* the most tokens that may be asked for */        \
    F(int64, tool_count_max, OPTIONAL)
PRIVATE_RECORD(quirks, QUIRKS_FIELDS);
