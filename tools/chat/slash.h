/* What a line that the user enters means: a /command, a !command, an answer or a prompt. */
#pragma once

#include "tools/chat/chat.h"

void slash_enter(chat_t *chat, const char *line);

/* What the last word of a line that starts with a slash may be. */
str_list_t slash_choices(chat_t *chat, arena_t *arena, const char *line);

/* A row for each command that starts with this. */
void slash_list(page_t *page, const char *start);
