/* Lines and fenced code blocks of Markdown. A line is a pointer into a text, and ends at a newline
 * or at the end of that text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The start of the line after this place, or the end of the text. */
const char *markdown_next_line(const char *at);

bool markdown_is_blank(const char *line);

/* How many times the byte at this place is repeated. */
size_t markdown_run_size(const char *at);

/* Three or more backticks or tildes. */
typedef struct {
    char mark;
    size_t size;      /* 0 if the line has no fence */
    const char *rest; /* of its line */
} code_fence_t;

/* The fence that a line has after any bytes of `margin`. */
code_fence_t markdown_fence(const char *line, const char *margin);

/* The line that closes the block which this fence opens, or else the end of the text. */
const char *markdown_closing_line(code_fence_t opening, const char *margin);
