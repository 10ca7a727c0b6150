/* One HTTP/1 request on its way through the proxy, and its response. Nothing here does any I/O.
 *
 * A connection carries one request. Both ends are told so, and what the client sends after it is
 * dropped, so no request can ride on another's permission. The request is written anew, head and
 * chunks, so that the next hop cannot read it differently. After CONNECT, or an upgrade that the
 * server has accepted, bytes pass as they are. */
#pragma once

#include "proto/base/buf.h"
#include "proto/net/destination.h"

enum { HEAD_SIZE_MAX = 64 * KIB };

typedef enum {
    READING_HEAD,
    READING_BODY,
    READING_CHUNK_SIZE,
    READING_CHUNK,
    READING_CHUNK_END,
    READING_TRAILER,
    READING_HELD, /* until the server has answered an upgrade */
    READING_RAW,
    READING_NOTHING,
} reading_t;

/* One direction. */
typedef struct {
    reading_t reading;
    buf_t unread; /* received, and not yet enough to act on */
    buf_t out;    /* to be sent on; the owner consumes it */
    int64_t left; /* of a body or a chunk */
} flow_t;

/* A zeroed exchange with an arena is ready for use. */
typedef struct {
    arena_t *arena;
    flow_t up;   /* from the client */
    flow_t down; /* from the server */

    /* Once `up` is past its head. */
    destination_t destination;
    bool is_connect;
    bool is_upgrade;
    const char *method;
    const char *authority;
    const char *path;
    const char *version;
    const char *fields;
} exchange_t;

/* Each takes the next bytes, and fails if they are not HTTP that can be passed on. */
int exchange_from_client(exchange_t *self, bytes_t bytes, err_t *err);
int exchange_from_server(exchange_t *self, bytes_t bytes, err_t *err);

/* The next hop is connected. `proxy_fields` is NULL if that is the server itself, and otherwise the
 * lines that the user's proxy needs, which may be none. */
void exchange_begin(exchange_t *self, const char *proxy_fields);

/* Answers in place of the server, and drops the request. `status` is a code and its phrase. */
void exchange_answer(exchange_t *self, const char *status, const char *text);

void exchange_free(exchange_t *self);
