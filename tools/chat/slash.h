/* What a line that the user enters means: a /command, a !command, an answer or a prompt. */
#pragma once

#include "tools/chat/chat.h"
#include "tools/client/slash_commands.h"

void slash_enter(chat_t *chat, const char *line);

/* What the last word of a line that starts with a slash may be. */
str_list_t slash_choices(chat_t *chat, arena_t *arena, const char *line);

/* The project's and the user's commands and skills. A hosted agent has its own instead. */
slash_offer_list_t slash_offers(chat_t *chat, arena_t *arena);

/* Lists troupe's commands that begin with `start`, and at most `count_max` such `offers`. */
void slash_list(page_t *page, const char *start, const slash_offer_list_t *offers,
                size_t count_max);
