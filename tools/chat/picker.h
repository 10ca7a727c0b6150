/* Picks another session for /resume, from the latest in a folder or from the results of a search.
 * Only keys that write no text can pick, so typing never picks by accident. */
#pragma once

#include "tools/chat/term/keys.h"
#include "tools/chat/term/screen.h"
#include "tools/client/listing.h"
#include "tools/client/sessions/search.h"

/* Gets the chosen session, or else NULL and the reason. */
typedef void picked_fn(void *context, const session_t *session, const char *failure);

/* A zeroed one is closed. The first four are its owner's to set, before it is opened. */
typedef struct {
    client_t *client;
    screen_t *screen;
    picked_fn *on_picked;
    void *context;

    arena_t *arena;      /* NULL while it is closed */
    const char *current; /* the session that is not offered */
    str_list_t words;
    hit_list_t rows; /* one for each session */
    size_t row;
    listing_t listing;
    search_t search;
    exchange_t lookup;
} picker_t;

/* With no words it offers the sessions of `folder`. One word may be the number of a row on offer,
 * or a session's name or id, and then picks that at once. `current` may be NULL. */
void picker_open(picker_t *self, const str_list_t *words, const char *folder, const char *current);
void picker_close(picker_t *self);

/* Whether it is waiting for the host. */
bool picker_is_busy(const picker_t *self);

/* For a key that is pressed with no text typed. True if it has taken the key. */
bool picker_press(picker_t *self, key_kind_t key);

/* Adds its rows, if it is open. A screen with no live rows has had them once, in its scrollback. */
void picker_draw(const picker_t *self, page_t *page);
