/* The edit tool's search and replace, on bytes in memory. It touches no file. */
#pragma once

#include "proto/wire/types.h"

typedef struct {
    bytes_t old; /* not empty */
    bytes_t new;
    bool all;
    bool may_quote; /* an error may show the file's text */
    size_t size_max;
    const secrets_t *secrets; /* to mask in an error; may be NULL */
} edit_t;

typedef struct {
    bytes_t content;
    const char *places; /* in words: how many, and their lines in that content */
} edited_t;

/* Every byte outside the matches stays. A newline in `old` also matches CRLF, and one in `new` ends
 * as the lines around it do. */
int edit_apply(arena_t *arena, const edit_t *edit, bytes_t content, edited_t *result, err_t *err);
