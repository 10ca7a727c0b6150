/* A reply's Markdown, lightly styled as it streams. The rows do not depend on how the text was
 * split: what cannot be judged yet is held back. Where there are no styles, the marks stay. */
#pragma once

#include "tools/chat/term/page.h"

/* A line that is being written. */
typedef struct {
    line_t line;
    attrs_t attrs;
    bool has_spans; /* or else its marks are only text */
    char before;    /* the last byte so far */
} inline_state_t;

typedef enum {
    BLOCK_NONE,     /* at the start of a line */
    BLOCK_PROSE,    /* has spans, and is wrapped */
    BLOCK_VERBATIM, /* is neither styled within nor wrapped */
    BLOCK_TABLE,    /* is held until all of the table has come */
} block_t;

/* A zeroed one is ready for a reply. */
typedef struct {
    buf_t held;
    buf_t table;
    inline_state_t state;
    block_t block;
    char fence; /* inside a block of code: the mark that opened it, and how many */
    size_t fence_size;
} markdown_t;

void markdown_feed(markdown_t *self, page_t *page, const char *text);

/* The rows that would follow if the reply ended here. Each fits the page. */
void markdown_preview(const markdown_t *self, page_t *page);

/* Leaves it zeroed. */
void markdown_end(markdown_t *self, page_t *page);
