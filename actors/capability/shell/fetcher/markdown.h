/* A page's tree as Markdown, for a model to read: its title, headings, lists, quotations, links,
 * tables and code. The text between is not escaped. */
#pragma once

#include "actors/capability/shell/fetcher/html.h"

/* Links are made absolute from `url`. NULL if the text would be too long. */
const char *markdown_of_html(arena_t *arena, const GumboNode *root, const char *url, err_t *err);
