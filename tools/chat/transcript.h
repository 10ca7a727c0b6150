/* A session's events as the user reads them. History and live events take the same path. */
#pragma once

#include "proto/base/map.h"
#include "tools/chat/calls.h"
#include "tools/chat/prompts.h"
#include "tools/chat/term/markdown.h"

/* Start from a zeroed one, with `past` set. */
typedef struct {
    page_t *past;

    markdown_t reply;
    bool in_reply;
    calls_t cards;
    bool after_call; /* the past ends with one, so the next needs no gap */
    prompts_t prompts;
    map_t *tasks; /* the command of each that is running */

    int64_t turn; /* whose prompt has been shown, until it ends */
    int64_t turn_ms;
    prompt_kind_t kind;
    bool has_result; /* of a call, or a compaction */
    bool is_thinking;
    bool told_restart; /* and nothing has been shown since */
} transcript_t;

void transcript_on_event(transcript_t *self, const event_t *event);

/* What is under way: the end of the reply, the open calls and the prompts that wait. */
void transcript_draw(const transcript_t *self, page_t *live, int64_t now_ms);

/* The past, after a gap, for something that is no event. */
page_t *transcript_aside(transcript_t *self);

/* "background task t3 (make test)" */
NEVER_NULL const char *transcript_task(const transcript_t *self, arena_t *arena, const char *task);

/* Shows all that it has of a reply. */
void transcript_end_reply(transcript_t *self);

/* The same, and it is then ready for another session. */
void transcript_end(transcript_t *self);
