/* What a model is told beside a summary: what people said, its plan, its skills, what still runs,
 * and the files that it changed. It is taken from the log, so no summariser can lose it. */
#pragma once

#include "actors/executor/transcript/history.h"

/* The `earlier` recap, brought up to date with the history's first `count` entries and cut to about
 * `size_max` bytes, with `request_size` more if it has the current turn's prompt. It borrows from
 * its arguments. */
recap_t recap_make(arena_t *arena, const recap_t *earlier, const history_t *history, size_t count,
                   const session_t *state, size_t size_max, size_t request_size);
