/* This connection's hold on a session, and the MCP servers that it brings. The registry keeps holds
 * in memory alone, so each is said again whenever the host may have forgotten it. */
#pragma once

#include "tools/acp/op.h"

typedef struct {
    editor_t *editor;
    const char *session;
    secrets_t *list; /* NULL unless the session is held */
    bool asked;      /* the registry may count us as a holder */
    bool taking;     /* a list is on its way, which a renewal of the old one must not overtake */
    request_t renewal;
} hold_t;

/* From the `mcpServers` of a request; NULL is none. */
int hold_read_servers(arena_t *arena, json_object *servers, secrets_t *list, err_t *err);

/* A step of the op. `then` calls hold_keep with the same list, and a failure hold_revert. */
void hold_take(hold_t *self, op_t *op, const secrets_t *list, op_reply_fn *then);
void hold_keep(hold_t *self, const secrets_t *list);
void hold_revert(hold_t *self);

/* Whether this news from the bus calls for hold_renew. */
bool hold_is_forgotten(const msg_t *news);
void hold_renew(hold_t *self);

/* A step of the op, for a release that must be known to have arrived. */
void hold_give_back(hold_t *self, op_t *op, op_reply_fn *then);

/* Says so once, and waits for nothing. */
void hold_release(hold_t *self);
