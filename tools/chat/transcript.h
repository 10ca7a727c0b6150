/* A session's events as the user reads them. History and live events take the same path. */
#pragma once

#include "tools/chat/cards.h"
#include "tools/chat/markdown.h"
#include "tools/chat/prompts.h"

/* Start from a zeroed one, with `past` set. */
typedef struct {
    page_t *past;

    markdown_t reply;
    bool in_reply;
    cards_t cards;
    bool after_card; /* the past ends with one, so the next needs no gap */
    prompts_t prompts;

    int64_t turn; /* whose prompt has been shown, until it ends */
    int64_t turn_ms;
    bool is_shell;
    bool has_result; /* of a call */
    bool is_thinking;
    bool told_restart; /* and nothing has been shown since */
} transcript_t;

void transcript_hear(transcript_t *self, const event_t *event);

/* What is under way: the end of the reply, the open calls and the prompts that wait. */
void transcript_draw(const transcript_t *self, page_t *live, int64_t now_ms);

/* The past, after a gap, for something that is no event. */
page_t *transcript_aside(transcript_t *self);

/* Shows what it has of a reply, and is then ready for another session. */
void transcript_end(transcript_t *self);
