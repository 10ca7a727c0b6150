/* Gets the attention of a user who is looking elsewhere. The terminal's title shows the session's
 * status, and its bell rings when a request opens or a job ends. */
#pragma once

#include "tools/chat/chat.h"

/* The session as it was last seen. A zeroed one has seen none. */
typedef struct {
    int64_t created; /* identifies the session */
    int64_t asked;   /* the seq of its latest request */
    int64_t ended;   /* the last turn of its latest job that is over */
} attention_t;

/* Call it before each frame is drawn. */
void attention_update(attention_t *self, const chat_t *chat);
