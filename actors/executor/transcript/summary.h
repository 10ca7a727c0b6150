/* The message that stands in for a conversation that has been summarised. */
#pragma once

#include "proto/base/buf.h"
#include "proto/wire/types.h"

void summary_put(buf_t *out, const char *summary, const recap_t *recap, bool in_mid_turn);
