/* Codes and tokens. Each is an id followed by a secret, and is kept as web/KIND/ID in the home,
 * with only a hash of its text. The files are the whole state, so every `troupe web` of a home
 * agrees on them, and removing one revokes it. */
#pragma once

#include "proto/base/clock.h"
#include "store/home/home.h"

typedef enum {
    PASS_CODE,   /* in a link; it is exchanged for one device's token */
    PASS_DEVICE, /* a paired browser's token */
} pass_kind_t;

enum { PASS_ID_SIZE = 8, PASS_SECRET_SIZE = 28 /* 140 bits */, CODE_LIFE_MS = 300 * SECOND_MS };

typedef struct {
    pass_kind_t kind;
    const char *id;
    const char *hash;
    const char *label; /* of a device: "Firefox on Android" */
    /* it was made by a `troupe web --read-only`, and is read-only at every server */
    bool read_only;
    int64_t made_ms;
    int64_t used_ms;
} pass_t;

typedef LIST_OF(pass_t) pass_list_t;

NEVER_NULL char *passes_folder(arena_t *arena, const home_t *home, pass_kind_t kind);

/* Stores a pass with this `kind`, `label` and `read_only`. Returns its text once it is on disk. */
const char *pass_make(arena_t *arena, const home_t *home, pass_t pass, err_t *err);

/* The pass whose id `text` starts with. `text` may be anything, or NULL. If there is none, or it
 * has expired or is damaged, err->number is ENOENT. This proves nothing: pass_matches does. */
const pass_t *pass_find(arena_t *arena, const home_t *home, pass_kind_t kind, const char *text,
                        err_t *err);
bool pass_matches(arena_t *arena, const pass_t *self, const char *text);

/* Notes that it has been used, to within a minute. */
void pass_touch(arena_t *arena, const home_t *home, const pass_t *self);

/* Of several processes that try, one succeeds. For the others err->number is ENOENT. */
int pass_remove(arena_t *arena, const home_t *home, const pass_t *self, err_t *err);

/* All of a kind, oldest first. It removes those that have expired or are damaged. */
int passes_list(arena_t *arena, const home_t *home, pass_kind_t kind, pass_list_t *all, err_t *err);
