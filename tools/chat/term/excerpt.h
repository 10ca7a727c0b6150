/* A command's output and a diff, as rows under a title. */
#pragma once

#include "tools/chat/term/page.h"

/* The last lines, each cut to a row, after a count of the others. */
void excerpt_tail(page_t *page, const char *output, size_t count_max);

/* All the lines, as they are. */
void excerpt_all(page_t *page, const char *output);

/* The first lines of its hunks. */
void excerpt_diff(page_t *page, const char *diff, size_t count_max);

attrs_t excerpt_attrs_of_diff(const char *line);

/* "… 12 more lines", or nothing for 0. */
void excerpt_count_rest(page_t *page, size_t count);
