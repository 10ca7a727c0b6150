/* The interactive session where stdin or stdout is no terminal. It reads whole lines, and prints no
 * live rows. */
#pragma once

#include "tools/chat/chat.h"

/* Runs until the input ends. From a pipe or a file, each line waits for the previous line's turn,
 * no line answers a request, and the exit code is that of `run` for the last line. On failure it
 * returns -1 and sets chat->cli->err. */
int batch_run(chat_t *chat);
