/* Asking a server that people run themselves for the size of a model's context. */
#pragma once

#include "proto/net/http.h"
#include "proto/wire/types.h"

/* The values are stored. The kinds after SERVER_OTHER name a size, and are tried in this order. */
typedef enum {
    SERVER_UNKNOWN,
    SERVER_OTHER,
    SERVER_OLLAMA,
    SERVER_LLAMA_CPP,
    SERVER_LISTING, /* only in its list of models, as vLLM does, or llama.cpp behind a proxy */
} server_kind_t;

typedef struct probe probe_t;

typedef struct {
    server_kind_t kind; /* unknown if it gave no answer */
    int64_t context;    /* 0 if it named none */
} probe_result_t;

/* Called once, within a few seconds, and never from within probe_start. It may destroy the probe.
 */
typedef void probe_fn(void *context, probe_result_t result);

/* Whether the server may be one that people run themselves: it is on this machine or a private
 * network, or has Ollama's port. */
bool probe_is_self_hosted(arena_t *arena, const char *base_url);

/* Asks the base URL's own server, as one of this kind, or else as each in turn. The settings and
 * the secrets are copied. */
NEVER_NULL probe_t *probe_start(http_t *http, alarms_t *alarms, const settings_t *settings,
                                const secrets_t *secrets, server_kind_t kind, probe_fn *on_end,
                                void *context);
void probe_destroy(probe_t **self_p);

/* The size that an answer gives for the model of this name. */
probe_result_t probe_read(arena_t *arena, bytes_t answer, const char *name);
