/* How far a store has come, read from outside while its actor runs. */
#pragma once

#include "proto/base/err.h"

typedef struct {
    size_t commits;
    size_t size; /* of the pages that it has ever used */
} odometer_t;

int odometer_read(const char *folder, odometer_t *self, err_t *err);
