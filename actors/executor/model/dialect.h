/* What differs between the model APIs. Each row of proto/wire/apis.def has a file that defines
 * dialect_NAME. */
#pragma once

#include "actors/executor/model/history.h"
#include "actors/executor/model/reply.h"

typedef struct {
    const char *session;
    const char *name; /* the model's, without its provider */
    const char *base_url;
    const settings_t *settings;
    history_t history; /* as history_prepare gives it */
} model_request_t;

typedef struct {
    const char *version; /* goes before the path, unless the base URL ends in it */
    const char *path;
    const char *key_header; /* up to the key */
    const char *header;     /* a further header, or NULL */
    api_limits_t limits;

    /* Writes the body, with the conversation last. */
    void (*write)(buf_t *out, const model_request_t *request);

    /* Reads the data of one event, which it may change. */
    void (*read)(reply_t *reply, json_object *event);
    const char *last_data; /* ends the stream, and is no JSON; or NULL */
} dialect_t;

NEVER_NULL const dialect_t *dialect_of(api_t api);

/* A row of the table of handlers for an API whose events have a `type`. The last row's is NULL. */
typedef struct {
    const char *type;
    void (*read)(reply_t *reply, json_object *event);
} reader_t;

/* Ignores an event of a type that has no row. */
void dialect_dispatch(const reader_t *readers, const char *type, reply_t *reply,
                      json_object *event);

/* Appends the member "tools", if there are any. The json_format template gets each one's name,
 * description and parameters. */
void dialect_put_tools(buf_t *out, const history_t *history, const char *template);

/* Appends the image as a data: URL, in quotes. */
void dialect_put_image_url(buf_t *out, const attachment_t *image);

/* Reads usage as OpenAI gives it, where the input includes what was cached. */
void dialect_read_usage(reply_t *reply, json_object *usage, const char *input, const char *details,
                        const char *output);
