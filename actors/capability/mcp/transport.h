/* Between a link and what carries its messages: stdio.c or remote.c. */
#pragma once

#include "actors/capability/mcp/link.h"

/* One message on its way out. It lives in its own arena. */
struct letter {
    arena_t *arena;
    int64_t number;
    bool is_request;
    const char *method; /* NULL for a response */
    const char *text;
    link_call_t call; /* zero unless it is one */
    bool again;       /* an earlier instance may have sent it */
    STAILQ_ENTRY(letter) next;
};

typedef struct transport {
    /* Optional: makes `wire`, for a new link or one that is adopted. */
    void (*open)(link_t *link, bool is_new);
    /* False if the letter must wait for a later batch. */
    bool (*send)(link_t *link, const letter_t *letter);
    /* Optional: the row has been committed. */
    void (*on_saved)(link_t *link);
    /* Optional: nobody awaits the answer to this request any more. */
    void (*abandon)(link_t *link, int64_t id);
    /* Frees `wire`, and if `for_good`, ends the other side. */
    void (*close)(link_t *link, bool for_good);
} transport_t;

extern const transport_t stdio_transport, remote_transport;

keeper_fn stdio_on_change; /* with the links as its context */
void remote_close_all(links_t *links);

#define METHOD_INITIALIZED "notifications/initialized"

/* For transports. */
void link_receive(link_t *self, const jsonrpc_t *message);
void link_save(link_t *self);
PRINTF_LIKE(2) void link_fail(link_t *self, const char *format, ...);

/* For dialogue.c and links.c. */
#define PREFIX_LINK "link/"
extern const kind_t kind_link_row;
NEVER_NULL const char *link_key(const link_t *self);
void link_discard(link_t *self, letter_t *letter);
NEVER_NULL letter_t *link_write(link_t *self, int64_t number, const char *method, buf_t *text);
void link_abandon(link_t *self, int64_t id);
void link_greet(link_t *self);
