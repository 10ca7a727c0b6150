/* The quirks of particular servers, which a script's "$server" chooses. script.h lists them. */
#pragma once

#include "tools/mock-model/api.h"

/* Fails on a key or a refusal that is not known. */
int quirks_check(json_object *server, err_t *err);

/* Returns the HTTP status with which this server refuses a request that its API takes, and appends
 * the body of the error; or returns 0. It also counts the request's tokens, if it has a context. */
int64_t quirks_refuse(json_object *server, exchange_t *exchange, buf_t *error);

/* Appends the answer to a GET, or returns false if this server has none. `model` is that of
 * the latest request, or NULL. */
bool quirks_describe(json_object *server, const char *path, const char *model, buf_t *out);
