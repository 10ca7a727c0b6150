/* /NAME ARGS in a prompt, for every client: the slash commands and skills of a project and its
 * user, and the prompts of MCP servers. These functions block, and may run on any thread. */
#pragma once

#include "tools/client/draft.h"

typedef struct {
    const char *name; /* without its slash */
    const char *description;
    const char *hint; /* what its arguments are, or NULL */
} slash_offer_t;

typedef LIST_OF(slash_offer_t) slash_offer_list_t;

/* Those that a session which was started in this folder can call. */
slash_offer_list_t slash_commands_offer(arena_t *arena, const config_t *config, const char *folder);

/* Adds the prompts of a `tools.listed`, which it borrows. */
void slash_commands_add_prompts(arena_t *arena, const server_prompt_list_t *prompts,
                                slash_offer_list_t *offers);

/* If a complete draft calls one, puts its text in place of the user's, which becomes `typed`. That
 * runs its trusted !`…` and attaches its @paths, or asks its server. Any other draft stays as it
 * is, and so does one for a hosted agent. `session` is NULL for a new one. */
int slash_commands_expand(draft_t *draft, arena_t *arena, const config_t *config,
                          const session_t *session, err_t *err);

/* Whether the text has the form of a call. A path such as /usr/bin/cc does not, nor does a C
 * comment. */
bool slash_commands_is_call(const char *text);

/* Whether a session in this folder has a command for this text. Any call of an MCP server's prompt
 * counts, since only the server can tell. */
bool slash_commands_know(arena_t *arena, const config_t *config, const char *folder,
                         const char *text);
