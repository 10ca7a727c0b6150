/* What Tab offers: commands and their operands, and paths after an @ or in a !command. */
#pragma once

#include "tools/chat/chat.h"

typedef struct {
    const char *word;   /* the end of the line, which a choice would replace */
    str_list_t choices; /* in order */
    const char *text;   /* what replaces `word` now; NULL to leave it */
} completion_t;

/* `line` is what stands before the cursor. */
completion_t complete(chat_t *chat, arena_t *arena, const char *line);
