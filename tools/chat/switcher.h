/* Changes the mode by key: with Shift-Tab, or by the offer to carry out a plan.
 *
 * While the session is at work, a mode that Shift-Tab only passes over must not allow any call. So
 * `ask` and `edit` then take effect after a pause, and `auto` after Enter confirms it. The offer is
 * chosen with keys that write no text, so that nothing typed is taken for a choice. */
#pragma once

#include "tools/chat/chat.h"
#include "tools/chat/term/keys.h"

/* Start from a zeroed one. */
typedef struct {
    session_mode_t picked; /* by Shift-Tab, until it takes effect */
    int64_t picked_ms;
    bool skips_auto;    /* the last key tried `auto`, which was refused */
    size_t row;         /* of the offer */
    bool is_pick_told;  /* to a dumb terminal */
    int64_t offer_told; /* likewise: the turn of the last offer */
} switcher_t;

/* True if it has taken the key. `is_empty` says that the user has typed no text. */
bool switcher_press(switcher_t *self, chat_t *chat, key_kind_t key, bool is_empty);

/* Applies the picked mode, if it is due. */
void switcher_serve(switcher_t *self, chat_t *chat);

/* Adds the rows that go above the user's text. A dumb terminal gets only what is new, in its
 * scrollback. */
void switcher_draw(switcher_t *self, const chat_t *chat, page_t *page, bool is_empty);
