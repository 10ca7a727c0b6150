/* Changing the mode with keys: Shift-Tab, and the offer to carry a plan out.
 *
 * While the session is at work, a mode that Shift-Tab only passes over must free nothing. So `ask`
 * and `edit` then hold once the key has rested, and `auto` once Enter confirms it. The offer is
 * chosen with keys that write no text, so that nothing typed is ever taken for a choice. */
#pragma once

#include "tools/chat/chat.h"
#include "tools/chat/term/keys.h"

/* Start from a zeroed one. */
typedef struct {
    session_mode_t picked; /* by Shift-Tab, until it holds */
    int64_t picked_ms;
    bool skips_auto;    /* the last key found that it is refused */
    size_t row;         /* of the offer */
    bool is_pick_told;  /* to a dumb terminal */
    int64_t offer_told; /* likewise: the turn of the last offer */
} switcher_t;

/* True if it has taken the key. `is_empty` is of the user's text. */
bool switcher_press(switcher_t *self, chat_t *chat, key_kind_t key, bool is_empty);

/* Makes the picked mode hold, if its time has come. */
void switcher_serve(switcher_t *self, chat_t *chat);

/* Adds the rows that go above the user's text; or for a dumb terminal, what is new, to its past. */
void switcher_draw(switcher_t *self, const chat_t *chat, page_t *page, bool is_empty);
