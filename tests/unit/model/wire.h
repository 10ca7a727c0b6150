/* proto/net/http.h with no network: the test is the server, for one exchange at a time. */
#pragma once

#include "proto/net/http.h"

typedef struct {
    exchange_t *open;    /* NULL once the client has hung up */
    const char *url;     /* these are of the latest request */
    const char *headers; /* one a line */
    const char *body;
    const rope_t *long_body; /* the same, if the client has lent it */
    int status;
    const char *reply_headers; /* a JSON object, or NULL */
} wire_t;

extern wire_t wire;

/* Both do nothing if the client has hung up. */
void wire_send(const char *data, size_t size);
void wire_end(const char *failure, bool lasting);
