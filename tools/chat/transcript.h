/* Draws the items of a session's timeline. */
#pragma once

#include "proto/base/map.h"
#include "tools/chat/calls.h"
#include "tools/chat/detail/outputs.h"
#include "tools/chat/detail/thoughts.h"
#include "tools/chat/term/markdown.h"

/* Start from a zeroed one, with the first four set. */
typedef struct {
    page_t *past;
    const timeline_t *timeline;
    const subagents_t *subagents;
    bool shows_thoughts;

    markdown_t reply;
    thoughts_t thoughts;
    outputs_t outputs;
    bool in_reply;
    bool after_call; /* the scrollback ends with a call, so the next needs no gap */
    map_t *tasks;    /* the command of each that is running */
    bool is_thinking;
    bool told_restart; /* a restart has been shown, and nothing since */
} transcript_t;

void transcript_put(transcript_t *self, const item_t *item);

/* What is under way: the end of the reply, the open calls and the prompts that wait. */
void transcript_draw(const transcript_t *self, page_t *live, int64_t now_ms);

/* Returns the scrollback, after a blank row, for a message that is not part of a reply or a
 * call. */
page_t *transcript_aside(transcript_t *self);

/* Shows a line that the user has entered. */
void transcript_echo(transcript_t *self, const char *text);

/* "background task t3 (make test)" */
NEVER_NULL const char *transcript_task(const transcript_t *self, arena_t *arena, const char *task);

/* Shows thoughts from now on, the latest included; or hides them. */
void transcript_show_thoughts(transcript_t *self, bool shows);

/* Ends the reply that is streaming, and shows what was held back of it. */
void transcript_end_reply(transcript_t *self);

/* Ends the reply, and resets the transcript for another session. */
void transcript_end(transcript_t *self);
