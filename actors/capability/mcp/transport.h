/* The interface between a connection and its transport, stdio.c or remote.c. */
#pragma once

#include "actors/capability/mcp/connection.h"

/* One message on its way out. It lives in its own arena. */
struct outgoing {
    arena_t *arena;
    int64_t number;
    bool is_request;
    bool answers_form;  /* the server cannot go on with the open call without it */
    const char *method; /* NULL for a response */
    const char *text;
    connection_call_t call; /* zero unless the message is a tool call */
    bool again;             /* an earlier instance may have sent it */
    STAILQ_ENTRY(outgoing) next;
};

typedef struct transport {
    /* Optional: creates `transport_state`, for a new or an adopted connection. */
    void (*open)(connection_t *conn, bool is_new);
    /* Returns false if the message must wait for a later batch. */
    bool (*send)(connection_t *conn, const outgoing_t *message);
    /* Optional: the row has been committed. */
    void (*on_saved)(connection_t *conn);
    /* Optional: nobody awaits the answer to this request any more. */
    void (*abandon)(connection_t *conn, int64_t id);
    /* Frees `transport_state`. With `for_good`, also stops the server or ends the HTTP session. */
    void (*close)(connection_t *conn, bool for_good);
} transport_t;

extern const transport_t stdio_transport, remote_transport;

keeper_fn stdio_on_change; /* its context is the pool */
void remote_close_all(pool_t *pool);
void remote_on_logout(void *pool, const char *login);

#define METHOD_INITIALIZED "notifications/initialized"

/* For transports. */
void connection_receive(connection_t *self, const jsonrpc_t *message);
void connection_save(connection_t *self);
PRINTF_LIKE(2) void connection_fail(connection_t *self, const char *format, ...);

/* For protocol.c and pool.c. */
#define PREFIX_CONNECTION "link/"
extern const kind_t kind_connection_row;
NEVER_NULL const char *connection_key(const connection_t *self);
void connection_discard(connection_t *self, outgoing_t *message);
NEVER_NULL outgoing_t *connection_write(connection_t *self, int64_t number, const char *method,
                                        buf_t *text);
void connection_abandon(connection_t *self, int64_t id);
void connection_handshake(connection_t *self);
