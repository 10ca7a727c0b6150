/* Keeps outside text from passing for a note or for the user. Every event goes through here on its
 * way to the transcript, so the log holds the text as it was, and the model gets it escaped. */
#pragma once

#include "proto/wire/types.h"

/* The event with troupe's tags escaped in all its text that reaches the model, and with a wake-up
 * inside <task_result>. It borrows from `event`. `is_shell` is true in a shell prompt's turn. */
event_t outside_fence(arena_t *arena, event_t event, bool is_shell);
