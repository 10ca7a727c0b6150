/* How much of a model's context a conversation takes, and how much a tool's result may. With no
 * tokeniser, sizes are in bytes, at TOKEN_SIZE a token. */
#pragma once

#include "actors/executor/transcript/history.h"

/* The size of the system prompt and the tools; and of the entries from `first` to just before
 * `end`. */
size_t room_fixed_size(const transcript_t *transcript);
size_t room_entries_size(const transcript_t *transcript, size_t first, size_t end);

/* The size of a request with the first `count` entries: by the provider's count for the last reply
 * and what has been added since, or by its text if that gives more. */
size_t room_request_size(const transcript_t *transcript, const session_t *state, size_t count);

/* What a context of this many tokens has left after the system prompt and the tools. */
size_t room_left(const transcript_t *transcript, int64_t context);

/* Gives each `tool.called` among a reply's events its `room`. */
void room_share(event_list_t *events, const transcript_t *transcript, int64_t context);
