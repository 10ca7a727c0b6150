/* The interactive session where stdin or stdout is no terminal. It reads whole lines, and prints no
 * live rows. */
#pragma once

#include "tools/chat/chat.h"

/* From a pipe or a file, each line waits for the turn of the one before, and none is an answer. The
 * exit code is then that of `run` for the last. -1 and chat->cli->err if it fails. */
int batch_run(chat_t *chat);
