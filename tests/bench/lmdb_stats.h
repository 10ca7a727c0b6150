/* How far a store has come, read from outside while its actor runs. */
#pragma once

#include "proto/base/err.h"

typedef struct {
    size_t commits;
    size_t size; /* of the pages that it has ever used */
} lmdb_stats_t;

int lmdb_stats_read(const char *folder, lmdb_stats_t *self, err_t *err);
