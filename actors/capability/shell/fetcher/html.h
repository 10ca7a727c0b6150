/* Gumbo's tree of a page, in bounded memory, and a walk of it that needs no stack. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"

#include <gumbo.h>

/* The <html> element of a page in UTF-8. It borrows the page. */
const GumboNode *html_parse(arena_t *arena, bytes_t page, err_t *err);

/* GUMBO_TAG_LAST for what is no element. */
GumboTag html_tag(const GumboNode *node);

/* NULL if the element has none such. */
const char *html_attribute(const GumboNode *element, const char *name);

/* NULL for what is no text. */
const char *html_text(const GumboNode *node);

/* Each node, from the root on, is entered, and left after its children. Setting `leaves` on
 * entering a node passes over all the rest of it. A <template> has no children here. */
typedef struct {
    const GumboNode *root;
    const GumboNode *node;
    bool leaves;
} html_walk_t;

/* False at the end. */
bool html_step(html_walk_t *self);
