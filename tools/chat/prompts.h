/* Draws prompts: in the scrollback where the model meets them, and until then in the live rows. */
#pragma once

#include "tools/chat/term/page.h"
#include "tools/client/timeline.h"

void prompts_put(page_t *past, const prompt_event_t *prompt);
void prompts_draw(const timeline_t *timeline, page_t *live);

/* Shows a line that the user has entered. */
void prompts_echo(page_t *past, const char *text);
