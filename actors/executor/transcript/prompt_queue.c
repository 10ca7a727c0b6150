#include "actors/executor/transcript/prompt_queue.h"

#include <stdlib.h>

typedef struct queued_prompt {
    event_t *event;
    struct queued_prompt *next;
} queued_t;

static bool is_chosen(const event_t *event, int64_t turn, prompt_choice_t choice)
{
    return event->turn == turn &&
           (choice == PROMPT_ANY || event->prompt.screened == (choice == PROMPT_SCREENED));
}

/* The link to the first such prompt, or else the NULL that ends the queue. */
static queued_t **find(prompt_queue_t *self, int64_t turn, prompt_choice_t choice)
{
    queued_t **link = &self->first;
    while (*link && !is_chosen((*link)->event, turn, choice))
        link = &(*link)->next;
    return link;
}

static event_t *take(queued_t **link)
{
    queued_t *queued = *link;
    event_t *event = queued->event;
    *link = queued->next;
    free(queued);
    return event;
}

void prompt_queue_add(prompt_queue_t *self, const event_t *prompt)
{
    queued_t **link = &self->first;
    while (*link)
        link = &(*link)->next;
    *link = mem_alloc(sizeof **link);
    (*link)->event = record_clone(&kind_event, prompt);
}

event_t *prompt_queue_take(prompt_queue_t *self, int64_t turn, prompt_choice_t choice)
{
    queued_t **link = find(self, turn, choice);
    return *link ? take(link) : NULL;
}

void prompt_queue_judge(prompt_queue_t *self, int64_t turn, bool passes)
{
    queued_t **link = find(self, turn, PROMPT_SCREENED);
    if (*link && passes)
        (*link)->event->prompt.screened = false;
    else if (*link)
        free(take(link));
}

void prompt_queue_clear(prompt_queue_t *self)
{
    while (self->first)
        free(take(&self->first));
}
