/* The prompts that are in the log and have yet to enter the conversation, in the log's order: those
 * of turns that have not started, and steers. A prompt is `screened` until hooks have passed it. */
#pragma once

#include "proto/wire/types.h"

/* A zeroed queue is empty. */
typedef struct {
    struct queued_prompt *first;
} prompt_queue_t;

typedef enum { PROMPT_ANY, PROMPT_SCREENED, PROMPT_PASSED } prompt_choice_t;

/* Copies the event. */
void prompt_queue_add(prompt_queue_t *self, const event_t *prompt);

/* Takes out the turn's first prompt of this choice, which the caller frees; NULL if it has none. */
event_t *prompt_queue_take(prompt_queue_t *self, int64_t turn, prompt_choice_t choice);

/* Applies the hooks' verdict to the turn's first screened prompt, which is dropped if blocked. */
void prompt_queue_judge(prompt_queue_t *self, int64_t turn, bool passes);

void prompt_queue_clear(prompt_queue_t *self);
