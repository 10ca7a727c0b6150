/* A table of Markdown, in aligned columns whose cells wrap. */
#pragma once

#include "tools/chat/term/page.h"

/* `source` is lines that start with a bar. Those that make no table, or none that fits, are shown
 * as they are. */
void table_put(page_t *page, const char *source);
