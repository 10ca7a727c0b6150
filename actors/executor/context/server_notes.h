/* What the model is told of its MCP servers beside its list of tools: their instructions, and the
 * tools' names once those are deferred.
 *
 * Until the tools are deferred, the system prompt follows each listing, as the list of tools does.
 * From then on it stays as it is until a summary, and each change is a note. So a server that comes
 * or goes costs the provider's cache nothing. */
#pragma once

#include "proto/base/buf.h"
#include "proto/wire/types.h"

typedef struct {
    char *names; /* with spaces between; NULL unless the tools are deferred */
    char *instructions;
} served_t;

/* A function of the log. It starts zeroed. */
typedef struct {
    served_t listed;  /* by the latest `tools.listed` */
    int64_t turn;     /* of that event. A later turn has no servers. */
    served_t opening; /* in the system prompt, if the tools are deferred */
    served_t told;    /* by that and the notes since */
} server_notes_t;

/* Call it with each event that the transcript gets. */
void server_notes_apply(server_notes_t *self, const event_t *event);
void server_notes_clear(server_notes_t *self);

/* The servers' part of this turn's system prompt, which may be empty. */
NEVER_NULL const char *server_notes_opening(const server_notes_t *self, arena_t *arena,
                                            int64_t turn);

/* Appends a line or more for each change that the model has yet to be told of. The next `situation`
 * counts as telling it. */
void server_notes_put_changes(const server_notes_t *self, buf_t *note, arena_t *arena,
                              int64_t turn);
