/* A commit message from what a model has said of its work. That is Markdown, and written for a
 * reader in a chat: it greets, reports on tests and offers more. The subject is the first sentence
 * that tells of a change, in the imperative, and the body is the rest as plain, wrapped text. Words
 * are known in English only; any other account gives its first sentence. */
#pragma once

#include "proto/base/arena.h"

enum { MESSAGE_WIDTH = 72 };

/* `account` may be NULL. `title` is the subject if the account has none. */
NEVER_NULL const char *message_from_account(arena_t *arena, const char *account, const char *title);
