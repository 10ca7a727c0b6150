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

/* Takes a piece of a thought, which `is_first` of a new one or not. */
void thoughts_add(thoughts_t *self, const char *text, bool is_first);

/* Puts on the page the rows that are complete. False if it had nothing to show. */
bool thoughts_show(thoughts_t *self, page_t *page);

/* The rows that would follow if the thought ended here; and the same for one that has. */
void thoughts_preview(const thoughts_t *self, page_t *page);
void thoughts_end(thoughts_t *self, page_t *page);

void thoughts_free(thoughts_t *self);
