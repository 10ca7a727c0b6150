/* Markdown within a line: `code`, *italics* and **bold**. A mark with no partner is only text. */
#pragma once

#include "tools/chat/term/page.h"

/* How far it searches for the end of a span. */
enum { AHEAD_SIZE_MAX = 400 };

/* The rest of a line, as far as it has come and may be looked at. */
typedef struct {
    char text[AHEAD_SIZE_MAX + 1];
    bool is_final; /* more of the reply would not add to it */
} ahead_t;

void spans_look_ahead(ahead_t *ahead, const char *text, bool at_end);

/* How often the first byte is there in a row. */
size_t spans_run(const char *text);

/* A line that is being written. */
typedef struct {
    line_t line;
    attrs_t attrs;
    bool has_spans; /* or else its marks are only text */
    char before;    /* the last byte so far */
} inline_state_t;

/* Adds the span or the character with which the text starts, and gives its size. 0 if that depends
 * on what is yet to come, which `at_end` rules out. */
size_t spans_add_next(inline_state_t *state, const char *text, bool at_end);

/* Adds a whole text. */
void spans_add(inline_state_t *state, const char *text);
