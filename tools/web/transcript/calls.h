/* What the page shows of a call, as members of an open JSON object. */
#pragma once

#include "tools/client/timeline.h"

/* Appends `input`, `output` and `diff`, each if there is one. `finished` is NULL while the call is
 * open. Unless `is_whole`, what is long is clipped; it gives whether anything was. */
bool call_put_texts(buf_t *out, arena_t *arena, const open_call_t *call, const event_t *finished,
                    bool is_whole);

/* What a command has printed, without its terminal's escapes. NULL for NULL. */
const char *call_plain_output(arena_t *arena, const char *printed);

/* Appends `name`, `subject`, `status` and, once it is finished, `result`. */
void call_put_state(buf_t *out, arena_t *arena, const open_call_t *call, const event_t *finished);
