/* The files that usually hold secrets, told by their paths alone. */
#pragma once

#include <stdbool.h>

/* `path` is absolute. */
bool secret_is_at(const char *path);
