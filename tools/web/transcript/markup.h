/* Markdown as the JSON tree from which the page makes elements. Its tags and attributes are a fixed
 * few. HTML stays text, only http, https and mailto make links, and an image is a link to itself,
 * so nothing that a model writes makes a browser run or fetch anything. */
#pragma once

#include "proto/base/buf.h"

/* Appends the top-level nodes with commas between them, and gives how many there are. */
size_t markup_put(buf_t *out, bytes_t markdown);

/* A text that arrives in pieces. A zeroed one is empty. */
typedef struct {
    buf_t text;
    size_t given_size; /* of the text, at the latest change */
    size_t scanned;    /* the start of the first line that has not been looked at */
    bool after_blank;
    char fence; /* of the code block that the scan is in, or 0 */
    size_t fence_size;
    size_t settled_size; /* of the text whose nodes later pieces should not change */
    size_t settled_count;
    buf_t settled; /* those nodes */
} prose_t;

/* Each appends nodes as markup_put does, and gives the index from which they replace those given
 * before. A change costs as much as the text that is not settled. After the last, the nodes are
 * exactly those of the whole text. */
size_t prose_put_change(prose_t *self, buf_t *out);
size_t prose_put_last(prose_t *self, buf_t *out);

void prose_free(prose_t *self);
