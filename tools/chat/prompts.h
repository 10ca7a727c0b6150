/* Prompts, each shown where the model meets it. Until then it waits among the live rows. */
#pragma once

#include "proto/wire/types.h"
#include "tools/chat/term/page.h"

#include <sys/queue.h>

/* Those that wait, in order. A zeroed one is empty. */
typedef SLIST_HEAD(prompts, waiter) prompts_t;

void prompts_add(prompts_t *self, const event_t *event);

typedef enum { PROMPT_TALK, PROMPT_SHELL, PROMPT_COMPACT } prompt_kind_t;

/* Shows a turn's own prompt. */
prompt_kind_t prompts_begin_turn(prompts_t *self, int64_t turn, page_t *past);

/* Shows all that still wait for a turn, and gives whether there were any. */
bool prompts_release(prompts_t *self, int64_t turn, page_t *past);

void prompts_draw(const prompts_t *self, page_t *live);
void prompts_free(prompts_t *self);

/* Shows a line that the user has entered. */
void prompts_echo(page_t *past, const char *text);
