/* A response's body as text, by its media type and its charset. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"

typedef struct {
    const char *url;
    const char *type; /* the Content-Type; may be NULL */
    bytes_t body;
} document_t;

/* Whether the Content-Type alone says that it is neither text nor an image for a model. */
bool document_is_binary(arena_t *arena, const char *type);

/* HTML becomes Markdown, and other text stays as it is. NULL for what is no text. */
const char *document_text(arena_t *arena, const document_t *self, err_t *err);
