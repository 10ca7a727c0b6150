/* The session's status in words: the status line, the activity row, and what is said on leaving. */
#pragma once

#include "tools/chat/chat.h"

/* The model, the mode, the context used and the cost, in one row. */
void status_draw(const chat_t *chat, page_t *page);

/* A row for what the turn is doing, if there is one. Gives whether it changes as time passes. */
bool status_draw_activity(const chat_t *chat, page_t *page, int64_t now_ms);

/* Lines on what is still running, and how to come back. "" if there is no session. */
NEVER_NULL const char *status_farewell(const chat_t *chat, arena_t *arena);

enum { STATUS_SPIN_MS = 125 };
