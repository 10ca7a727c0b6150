/* HTTP on libmicrohttpd, inside a client's poll loop. A request is read whole and then given to one
 * handler, which may answer at once, later, or with a stream of server-sent events. Nothing blocks.
 * Every reply has the headers that keep other sites out. */
#pragma once

#include "proto/base/json.h"
#include "proto/bus/peer.h"
#include "proto/os/poller.h"

typedef struct httpd httpd_t;

typedef enum {
    STATUS_OK = 200,
    STATUS_NOT_MODIFIED = 304,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_CONFLICT = 409, /* the host has refused */
    STATUS_TOO_LARGE = 413,
    STATUS_TOO_MANY = 429,
    STATUS_UNAVAILABLE = 503, /* the same request may work later */
} status_t;

/* One request. It lasts until its reply has been sent, or its connection is gone. */
typedef struct httpd_request {
    arena_t *arena;
    const char *method;
    const char *path;
    bytes_t body; /* only during `on_request` */
    void *own;    /* for the handler's use */
    /* Optional. Called once, just before the request is freed, however it has ended. */
    void (*on_end)(struct httpd_request *self);
    /* Optional, for a stream: all that was sent has left, so there is room for more. */
    void (*on_drained)(struct httpd_request *self);
} httpd_request_t;

typedef struct {
    /* The headers have come. Gives the most bytes of body to take, or answers to take none. */
    size_t (*on_headers)(void *context, httpd_request_t *request);
    void (*on_request)(void *context, httpd_request_t *request);
    /* For every request, after its own `on_end`. */
    void (*on_end)(void *context, httpd_request_t *request);
} httpd_ops_t;

/* Serves on a socket that listens already, and takes it over. */
httpd_t *httpd_open(int socket, poller_t *poller, alarms_t *alarms, const httpd_ops_t *ops,
                    void *context, err_t *err);
void httpd_close(httpd_t **self_p);

/* A header, or a parameter of the query; NULL if there is none. */
const char *httpd_header(const httpd_request_t *self, const char *name);
const char *httpd_query(const httpd_request_t *self, const char *name);

/* Each answers, and copies what it is given. The request is not freed before the caller returns. */
void httpd_reply(httpd_request_t *self, status_t status, const char *type, bytes_t content);
void httpd_reply_json(httpd_request_t *self, const char *template, ...); /* as for json_format */
PRINTF_LIKE(3) void httpd_fail(httpd_request_t *self, status_t status, const char *format, ...);

/* Answers with what a browser may keep, and need not be sent again while `version` is the same. */
void httpd_reply_file(httpd_request_t *self, const char *type, bytes_t content,
                      const char *version);

/* Answers with a stream, which is kept alive with a comment every few seconds. */
void httpd_stream(httpd_request_t *self);

/* Sends one event, whose `data` is JSON. An `id` of 0 is none. */
void httpd_send(httpd_request_t *self, const char *event, int64_t id, const char *data);

/* Whether the browser is behind, so that a sender should wait for `on_drained`. */
bool httpd_is_backed_up(const httpd_request_t *self);

/* Cuts the connection. */
void httpd_abort(httpd_request_t *self);
