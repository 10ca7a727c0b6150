/* What a client asks about MCP servers outside a turn. To list them without blocking, give
 * operation_send a `list_servers`. */
#pragma once

#include "store/config/config.h"
#include "tools/client/client.h"

/* The servers of a folder. */
typedef struct {
    const char *cwd;        /* where they run */
    secrets_t secrets;      /* for `mcp`: those that a turn would have, and the environment */
    server_row_list_t idle; /* those that are disabled, skipped or not trusted */
} servers_t;

/* Reads them for a session, or with NULL for a new one in `folder`. It starts nothing. */
int servers_read(arena_t *arena, const home_t *home, const session_t *session, const char *folder,
                 servers_t *servers, err_t *err);

/* The `list_servers` for them, which borrows from both. */
query_t servers_query(const servers_t *self, const session_t *session);

/* The rows of the reply and the idle ones, by name. */
server_row_list_t servers_rows(const servers_t *self, arena_t *arena, const servers_msg_t *reply);

/* Each server's state, tools and prompts, as lines that are safe for a terminal. */
NEVER_NULL const char *servers_describe(arena_t *arena, const server_row_list_t *rows);

/* Asks a server what its prompt stands for. `secrets` are those of the prompt that calls it. It
 * blocks, on a connection of its own, and so may run on any thread. */
int servers_expand_prompt(arena_t *arena, const expand_prompt_msg_t *request,
                          const secrets_t *secrets, expanded_msg_t *expanded, err_t *err);
