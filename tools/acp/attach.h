/* Attaches this connection to a session, with the MCP servers that the editor brings. The registry
 * keeps attachments only in memory, so the request is repeated whenever the host may have lost it.
 */
#pragma once

#include "tools/acp/op.h"

typedef struct {
    editor_t *editor;
    const char *session;
    secrets_t *list; /* the MCP servers; NULL unless attached */
    bool asked;      /* the registry may count this client as attached */
    /* A new list has been sent, and a renewal of the old one must not follow it. */
    bool is_replacing;
    request_t renewal;
} attach_t;

/* Reads the `mcpServers` of a request. NULL gives an empty list. */
int attach_read_servers(arena_t *arena, json_object *servers, secrets_t *list, err_t *err);

/* Attaches, as a step of the op. `then` must call attach_keep with the same list. If the op fails,
 * it must call attach_revert. */
void attach_request(attach_t *self, op_t *op, const secrets_t *list, op_reply_fn *then);
void attach_keep(attach_t *self, const secrets_t *list);
void attach_revert(attach_t *self);

/* Whether this message from the bus means that attach_renew must be called. */
bool attach_may_be_lost(const msg_t *news);
void attach_renew(attach_t *self);

/* Detaches, as a step of the op, which waits for the registry to confirm. */
void attach_end(attach_t *self, op_t *op, op_reply_fn *then);

/* Detaches with one message, and waits for no reply. */
void attach_release(attach_t *self);
