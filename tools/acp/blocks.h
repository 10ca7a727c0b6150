/* ACP's content blocks: from the editor into a prompt, and from the log back to an editor. */
#pragma once

#include "proto/base/json.h"
#include "tools/client/draft.h"

int blocks_read(arena_t *arena, json_object *blocks, draft_t *draft, err_t *err);

/* A name that is a relative path is taken from `cwd`. */
void blocks_put_attachment(buf_t *out, const attachment_t *attachment, const char *cwd,
                           arena_t *arena);

NEVER_NULL const char *blocks_absolute(arena_t *arena, const char *cwd, const char *path);
