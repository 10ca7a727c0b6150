/* The events of a stream are alike but for their strings and counts, and building the tree of one
 * costs more than all else that is done for a token. So the latest trees are kept as molds, and an
 * event that fits one is poured into it. */
#pragma once

#include "proto/base/json.h"

enum { MOLD_COUNT_MAX = 8 };

/* Zeroed, it is empty. */
typedef struct {
    json_object *trees[MOLD_COUNT_MAX]; /* the last used first */
} molds_t;

/* As json_parse, but the value lasts only until the next call, and must be copied to be kept. The
 * text has a NUL after it. */
int molds_parse(molds_t *self, arena_t *arena, bytes_t text, json_object **value, err_t *err);

void molds_free(molds_t *self);
