/* What differs between the model APIs. Each row of proto/wire/apis.def has a file that defines
 * dialect_NAME. */
#pragma once

#include "actors/executor/model/prepare.h"
#include "actors/executor/model/reply.h"

typedef struct {
    const char *session;
    const settings_t *settings;
    const secrets_t *secrets;
    quirks_t quirks;

    /* dialect_write fills in the rest. */
    const char *name;     /* the model's, without its provider */
    history_t history;    /* as history_prepare gives it */
    json_object *options; /* as they are sent */
    const char *notice;   /* for the user, if something has newly been left out */
} model_request_t;

typedef struct {
    const char *version; /* goes before the path, unless the base URL ends in it */
    const char *path;
    const char *key_header; /* up to the key */
    const char *header;     /* a further header, or NULL */
    api_limits_t limits;

    /* Each appends members of the body. The user's `body` may change the options. */
    void (*put_options)(buf_t *out, const model_request_t *request);
    void (*put_conversation)(rope_t *out, const model_request_t *request);

    /* Reads the data of one event, which it may change. */
    void (*read)(reply_t *reply, json_object *event);
    const char *last_data; /* ends the stream, and is not JSON; or NULL */
} dialect_t;

NEVER_NULL const dialect_t *dialect_of(api_t api);

/* Writes the body of a request, with the conversation last. It borrows the texts of the
 * transcript that `history` is from. */
int dialect_write(arena_t *arena, model_request_t *request, const history_t *history, rope_t *out,
                  err_t *err);

/* Whether the request goes to OpenAI's or Azure's own address. */
bool dialect_is_openai(const model_request_t *request);

/* The version, in tenths, that a model's name gives after its family: 45 for claude-opus-4-5,
 * claude-4.5-opus or gpt-4.5, and 40 for claude-opus-4-20250514. 0 if it gives none. */
long dialect_version(const char *name, const char *family);

/* The most tokens to ask for: `wanted`, within what the server allows. 0 stands for no limit. */
int64_t dialect_output_max(const model_request_t *request, int64_t wanted);

/* Whether the name is that of one of OpenAI's reasoning models, or of one of its others. */
typedef enum { REASONS_MAYBE, REASONS_NEVER, REASONS_ALWAYS } reasons_t;
reasons_t dialect_reasons(const char *name);

/* The chosen effort, as the nearest that the model takes in OpenAI's APIs; NULL to send none. */
const char *dialect_effort(const model_request_t *request);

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

/* Appends a text in quotes, between two json_format templates that take no arguments. */
void dialect_put_text(rope_t *out, const char *before, quoted_t text, const char *after);

/* Appends the image as a data: URL, in quotes. */
void dialect_put_image_url(rope_t *out, const image_t *image);

/* Reads usage as OpenAI gives it, where the input includes what was cached, and any cost in it. */
void dialect_read_usage(reply_t *reply, json_object *usage, const char *input, const char *details,
                        const char *output);
