/* Finding out whether a program or a server is there. */
#pragma once

#include "proto/net/address.h"
#include "proto/wire/types.h"

/* Finds a command on this PATH, which may be NULL, or else on the host's. NULL if on neither. */
const char *probe_program(arena_t *arena, const char *command, const char *path);

/* Starts a stdio server or agent from `program`, with `env` behind its own, and ends it once it has
 * answered this JSON-RPC request. Silence fails with err->number ETIMEDOUT. */
int probe_dialogue(arena_t *arena, const char *program, const server_t *server,
                   const str_list_t *env, const char *request, int64_t timeout_ms, err_t *err);

/* Connects, sends nothing, and hangs up. */
int probe_connect(address_t address, err_t *err);
