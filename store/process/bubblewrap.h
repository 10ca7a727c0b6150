/* The system's bubblewrap, on which the sandbox stands. */
#pragma once

#include "proto/base/err.h"
#include "store/home/home.h"

/* Runs a command that does nothing in a sandbox such as the model's get. A failure names the cause,
 * the cure and --no-sandbox. It blocks for some milliseconds. */
int bubblewrap_check(arena_t *arena, const home_t *home, err_t *err);

/* Whether the kernel's Landlock keeps a command from the sockets in folders that are not hidden. */
bool bubblewrap_blocks_sockets(const str_list_t *env);

/* Whether it can mount overlays, as it can from 0.11 on. It may block. */
bool bubblewrap_has_overlays(void);
