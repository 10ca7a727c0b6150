/* The session at a terminal: what each key does, and what the live rows show. */
#pragma once

#include "tools/chat/chat.h"

/* Returns when the user leaves, with the terminal as it was. -1 and chat->cli->err if it fails. */
int console_run(chat_t *chat);
