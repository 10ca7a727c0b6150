/* All that `troupe` prints: results on stdout, and progress and errors on stderr. */
#pragma once

#include "proto/codec/schema.h"

#include <stdio.h>

/* Results wait in this buffer until out_flush. What is added here is not escaped. */
NEVER_NULL buf_t *out_buffer(void);

/* A model's or a command's text: as it is into a pipe, and escaped at a terminal. */
void out_text(const char *text);

/* A record as one line of JSON. */
void out_json(const kind_t *kind, const void *value);

/* Fails, and goes on failing, once anything could not be written. */
int out_flush(err_t *err);

bool out_is_terminal(void);

/* The width of the terminal on stdout, or SIZE_MAX if there is none. */
size_t out_columns(void);

/* Styles show only at a terminal, and not with NO_COLOR. */
typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_BAD, STYLE_NOTE } style_t;
bool out_has_styles(int fd);

/* Adds text to the results, escaped. */
void out_styled(style_t style, const char *text);

/* For a line of a unified diff. */
style_t style_of_diff(const char *line);

/* For a session's state, a turn's status or a check's verdict. */
style_t style_of_state(const char *state);

/* A line on stderr, escaped, after the results so far. */
PRINTF_LIKE(2) void say(style_t style, const char *format, ...);
void say_warning(const char *text);

/* A question's line, which need not end. It reaches the terminal even if stderr does not. */
PRINTF_LIKE(2) void say_to_terminal(style_t style, const char *format, ...);
