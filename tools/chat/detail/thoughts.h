/* What the model thinks before it replies: dim and plain, as it streams. The latest thought is
 * kept, so that a user who asks to see thoughts gets that one too. */
#pragma once

#include "tools/chat/term/page.h"

/* A zeroed one is empty. */
typedef struct {
    buf_t unshown;  /* of the latest thought */
    line_t line;    /* that is being written */
    bool has_begun; /* some of the thought is on the page */
} thoughts_t;

/* Adds a piece of a thought. With `is_first`, the piece starts a new thought. */
void thoughts_add(thoughts_t *self, const char *text, bool is_first);

/* Puts on the page the rows that are complete. False if it had nothing to show. */
bool thoughts_show(thoughts_t *self, page_t *page);

/* thoughts_preview draws the rows that would follow if the thought ended here. thoughts_end ends
 * it, and draws them for good. */
void thoughts_preview(const thoughts_t *self, page_t *page);
void thoughts_end(thoughts_t *self, page_t *page);

void thoughts_free(thoughts_t *self);
