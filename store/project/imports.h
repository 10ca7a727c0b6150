/* The `@path` imports in a page of Markdown. */
#pragma once

#include "proto/base/list.h"

enum { IMPORT_COUNT_MAX = 256 };

/* The first IMPORT_COUNT_MAX different words that start with an @, without it and the punctuation
 * around them. Code spans, fenced blocks and comments have none. Whether a word names a file, or a
 * package or a person, is for the file system to say. */
str_list_t imports_scan(arena_t *arena, const char *text);
