/* Tool calls. Each is a live line until it has its result, and then a line of the past, with the
 * end of its output or its diff. */
#pragma once

#include "proto/wire/types.h"
#include "tools/chat/term/page.h"

#include <sys/queue.h>

/* Those that have no result yet, in order. A zeroed one is empty. */
typedef SLIST_HEAD(cards, card) calls_t;

/* Any event. With `is_shell` the user gave the command, and gets all of its output. */
void calls_on_event(calls_t *self, const event_t *event, bool is_shell, page_t *past);

/* But for a call that waits for an answer, which has its request in its place. */
void calls_draw(const calls_t *self, page_t *live, int64_t now_ms);

void calls_free(calls_t *self);
