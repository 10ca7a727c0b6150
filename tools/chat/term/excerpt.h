/* A command's output and a diff, as rows under a title. */
#pragma once

#include "tools/chat/term/page.h"

/* The lines that glance_at picks, with counts of the others. True if nothing is left out. */
bool excerpt_output(page_t *page, const char *output, size_t tail_count, bool has_failed);

/* The first lines of its hunks. True if nothing is left out. */
bool excerpt_diff(page_t *page, const char *diff, size_t count_max);

/* All the lines, as they are. */
void excerpt_all(page_t *page, const char *output, bool is_diff);

attrs_t excerpt_attrs_of_diff(const char *line);

/* "… 12 more lines", or nothing for 0. */
void excerpt_count_rest(page_t *page, size_t count);
