/* One server's prompts, gathered from the pages of its list; and what goes to and comes from one of
 * them when the user calls it as a slash command. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

enum { PROMPT_LIST_SIZE_MAX = 128 * KIB };

typedef struct {
    const char *name;
    bool is_required;
} prompt_argument_t;

typedef struct {
    const char *name;
    LIST_OF(prompt_argument_t) arguments;
    server_prompt_t offer; /* as clients see it */
} listed_prompt_t;

typedef struct {
    arena_t *arena;
    LIST_OF(listed_prompt_t) prompts;
    str_list_t cursors; /* that have been followed */
    size_t size;
    const char *warning; /* what was left out and why; of many, the last */
} prompt_list_t;

NEVER_NULL prompt_list_t *prompt_list_new(void);
void prompt_list_destroy(prompt_list_t **self_p);

/* Takes a result of `prompts/list`, and gives the cursor of the page to ask for next, or NULL. */
const char *prompt_list_add_page(prompt_list_t *self, const server_t *server, json_object *page);

/* These two accept NULL for a server with no prompts. What they give is borrowed. */
const listed_prompt_t *prompt_list_find(const prompt_list_t *self, const char *command);
void prompt_list_offer(const prompt_list_t *self, server_prompt_list_t *offers, arena_t *arena);

/* The members of the params of a `prompts/get`. The words of `typed` go to the arguments in order,
 * and the last argument takes all the rest. NULL if they do not fit. */
const char *prompt_params(arena_t *arena, const listed_prompt_t *prompt, const char *typed,
                          err_t *err);

/* The messages of its result as one prompt. */
expanded_msg_t prompt_expanded(arena_t *arena, const server_t *server, json_object *result);
