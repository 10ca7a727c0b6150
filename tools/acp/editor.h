/* The connection to an editor: what the editor can do, and all that is under way for it. */
#pragma once

#include "proto/base/map.h"
#include "store/config/config.h"
#include "tools/acp/acp.h"
#include "tools/acp/transport.h"
#include "tools/client/client.h"

/* The error codes that ACP adds to JSON-RPC's. */
enum { ACP_CANCELLED = -32800, ACP_NOT_FOUND = -32002 };

typedef struct {
    client_t *client;
    peer_t *peer;
    arena_t *scratch; /* for one turn of the loop */
    const home_t *home;
    acp_options_t options;

    transport_t *transport;
    buf_t *out;
    bool congested;

    bool shows_forms;
    bool shows_notices;
    bool shows_plans; /* it can update and remove a plan by its id */
    bool shows_compactions;
    bool shows_subagents;
    bool runs_logins;
    bool is_codecompanion;
    bool knows_troupe; /* the editor has asked for the `_troupe/` notifications */

    map_t *sessions; /* by session */
    map_t *ops;
    map_t *asks;    /* by id */
    int64_t serial; /* names each op and ask */
    char *warned;   /* the config's warnings, as last printed */
} editor_t;

/* Reads the config, and prints its warnings to stderr if they are new. */
int editor_config(editor_t *self, arena_t *arena, config_t *config, err_t *err);

/* Reads the config, with the defaults if it has a mistake. The next prompt reports that mistake. */
config_t editor_lenient_config(editor_t *self);

/* Begins a `session/update` of this kind. The caller appends its other fields, each after a
 * comma. */
NEVER_NULL buf_t *editor_open_update(editor_t *self, const char *session, const char *kind);
void editor_close_update(editor_t *self);

/* Sends a whole `session/update`, from a template for json_format. */
void editor_update(editor_t *self, const char *session, const char *kind, const char *fields, ...);

/* Shows a remark of troupe's own, as a separate message in the conversation. */
void editor_remark(editor_t *self, const char *session, const char *text);

/* Shows the text as a notice if the editor has those, and otherwise as a remark. */
void editor_notice(editor_t *self, const char *session, const char *text);

/* Puts a command or its output in a code block, since editors read all text as Markdown. */
NEVER_NULL const char *editor_verbatim(arena_t *arena, const char *text);

/* Formats a time in ISO 8601, as ACP requires. */
NEVER_NULL const char *editor_time(arena_t *arena, int64_t time_ms);
