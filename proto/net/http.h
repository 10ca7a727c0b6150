/* Concurrent HTTP exchanges on one event loop. Only http.c calls libcurl, only the programs that
 * speak HTTP link it, and the simulation replaces it. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/list.h"
#include "proto/net/rope.h"
#include "proto/os/alarm.h"
#include "proto/os/poller.h"

enum { HTTP_SLICE_COUNT = 64 };

typedef struct http http_t;
typedef struct exchange exchange_t;

typedef struct {
    const char *method; /* NULL for POST */
    const char *url;
    str_list_t headers; /* "Name: value" */
    bytes_t body;
    const char *proxy; /* these three may be NULL; the environment is never read */
    const char *no_proxy;
    const char *ca_file;
    bool once; /* it must not be repeated, and so gets a connection of its own */
    /* HOST:PORT:ADDRESS,... in place of a lookup of that host, from now on; may be NULL. */
    const char *resolved;
    /* If not 0, the body may come compressed. The exchange fails once it has given more than this
     * many bytes. */
    size_t inflated_size_max;
    /* If not NULL, the body. It is not copied, and must outlast the exchange. */
    const rope_t *long_body;
} http_request_t;

/* None is called from within exchange_start, and only on_end may destroy the exchange. */
typedef struct {
    /* Receives part of the body. Returning false disconnects, and on_end follows with no
     * failure. */
    bool (*on_data)(void *context, bytes_t data);
    /* `failure` is NULL unless the transport failed; `lasting` if a repeat would fail too. */
    void (*on_end)(void *context, const char *failure, bool lasting);
} exchange_ops_t;

NEVER_NULL http_t *http_new(poller_t *poller, alarms_t *alarms);

/* Destroy all exchanges before calling this. */
void http_destroy(http_t **self_p);

/* The number of open exchanges. */
size_t http_count(const http_t *self);

/* Paces reading: when all sockets are busy, each is served about once in `round_ms`, and at most
 * HTTP_SLICE_COUNT in one run of the poller. 0, the default, turns pacing off. */
void http_set_round(http_t *self, int64_t round_ms);

/* Copies the request. */
NEVER_NULL exchange_t *exchange_start(http_t *http, const http_request_t *request,
                                      const exchange_ops_t *ops, void *context);
void exchange_destroy(exchange_t **self_p);

/* 0 and NULL until the response's head has come. */
int exchange_status(const exchange_t *self);
const char *exchange_header(const exchange_t *self, const char *name);

/* The values of a header that may come more than once, with commas between them. */
NEVER_NULL const char *exchange_header_list(const exchange_t *self, const char *name,
                                            arena_t *arena);
