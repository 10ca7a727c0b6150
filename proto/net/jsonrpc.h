/* JSON-RPC 2.0 with one message a line, as ACP and MCP speak it. It does no I/O. */
#pragma once

#include "proto/base/json.h"

enum {
    JSONRPC_PARSE_ERROR = -32700,
    JSONRPC_INVALID_REQUEST = -32600,
    JSONRPC_UNKNOWN_METHOD = -32601,
    JSONRPC_INVALID_PARAMS = -32602,
    JSONRPC_INTERNAL_ERROR = -32603,
};

typedef enum {
    JSONRPC_REQUEST,
    JSONRPC_NOTIFICATION,
    JSONRPC_RESPONSE,  /* one past a limit or of a wrong shape comes as one with an error */
    JSONRPC_MALFORMED, /* to be answered with `id`, `code` and `error` */
} jsonrpc_kind_t;

/* All of it lives in the arena that it was parsed into. */
typedef struct {
    jsonrpc_kind_t kind;
    const char *id; /* as JSON, to be echoed; "null" if there is none or it cannot be told */
    int64_t number; /* the id if it is an integer, as our own are, and otherwise -1 */
    const char *method;
    json_object *params;

    json_object *result;
    const char *error; /* the error's message; NULL if there is no error */
    int64_t code;
    json_object *data;
    bool is_past_limit; /* the error is troupe's, not the sender's */
} jsonrpc_t;

/* The top level of a message that is past a limit, which still tells its id. */
typedef struct {
    buf_t text;
    size_t depth;
    bool in_string;
    bool escaped;
} jsonrpc_outline_t;

/* Splits a stream into messages. A zeroed reader is at the start of a stream. */
typedef struct {
    buf_t line;
    size_t skipped;     /* of a line that is past the limit */
    size_t parsed_size; /* of its outline, when that was last searched for the id */
    bool is_refused;    /* an error has been returned for that line */
    jsonrpc_outline_t outline;
} jsonrpc_reader_t;

/* Reads up to the end of the next line that is not blank, and moves `input` past what it has read.
 * False once the input is used up. A line past CONTENT_SIZE_MAX is not kept, and is malformed: as
 * soon as its id is known, at its end, or once it is endless. */
bool jsonrpc_next(jsonrpc_reader_t *self, bytes_t *input, jsonrpc_t *message, arena_t *arena);

/* Whether the current line has passed FRAME_SIZE_MAX, so that the stream should be given up. */
bool jsonrpc_is_endless(const jsonrpc_reader_t *self);

void jsonrpc_reader_free(jsonrpc_reader_t *self);

/* One whole message, such as the body of an HTTP response. */
jsonrpc_t jsonrpc_parse(const char *data, size_t size, arena_t *arena);

/* Each writer appends one line. `params` and `result` are templates for json_format. */
void jsonrpc_put_request(buf_t *out, int64_t id, const char *method, const char *params, ...);
void jsonrpc_put_notification(buf_t *out, const char *method, const char *params, ...);
void jsonrpc_put_result(buf_t *out, const char *id, const char *result, ...);
void jsonrpc_put_error(buf_t *out, const char *id, int64_t code, const char *message);

/* A notification whose params the caller appends between these two, with no copy. */
void jsonrpc_open_notification(buf_t *out, const char *method);
void jsonrpc_close(buf_t *out);
