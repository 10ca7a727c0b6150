/* Logins to MCP servers: files of mode 0600 in the home, outside the store, since LMDB would keep
 * their bytes in its free pages after a logout. Only the `mcp` actor writes them. */
#pragma once

#include "proto/wire/types.h"
#include "store/home/home.h"

/* Where a login gets its tokens, and as which client. A `client_secret` is here only if a
 * registration gave it: a configured one stays in the config. */
#define GRANT_FIELDS(F)                                                                            \
    F(str, issuer, OPTIONAL)                                                                       \
    F(str, token_url, OPTIONAL)                                                                    \
    F(str, revocation_url, OPTIONAL)                                                               \
    F(str, resource, OPTIONAL)                                                                     \
    F(str, client_id, OPTIONAL)                                                                    \
    F(str, client_secret, OPTIONAL)                                                                \
    F(str, auth_method, OPTIONAL)                                                                  \
    F(str_list, client_scopes, OPTIONAL) /* to which its registration limits it, if any */         \
    F(str, redirect, OPTIONAL)                                                                     \
    F(flag, is_machine, OPTIONAL) /* it uses client_credentials, and needs no person */            \
    F(str_list, scopes, OPTIONAL)                                                                  \
    F(str, key, OPTIONAL) /* of the `begin_login` that it came from */                             \
    /* While the user is in the browser: */                                                        \
    F(str, address, OPTIONAL)                                                                      \
    F(str, state, OPTIONAL)                                                                        \
    F(str, verifier, OPTIONAL)                                                                     \
    F(flag, promises_issuer, OPTIONAL)                                                             \
    /* And afterwards: */                                                                          \
    F(str, access_token, OPTIONAL)                                                                 \
    F(str, refresh_token, OPTIONAL)                                                                \
    F(int64, renew_ms, OPTIONAL) /* Unix time, a little before the access token expires */

typedef struct {
    GRANT_FIELDS(AS_MEMBER)
} grant_t;

/* All that is kept for one server. */
#define LOGIN_FIELDS(F)                                                                            \
    F(grant, grant, OPTIONAL)                                                                      \
    F(grant, begun, OPTIONAL)        /* it takes the place of `grant` once the user is back */     \
    F(flag, is_challenged, OPTIONAL) /* the server has answered 401, with these two: */            \
    F(str, metadata_url, OPTIONAL)                                                                 \
    F(str_list, hinted, OPTIONAL)                                                                  \
    F(str_list, wanted, OPTIONAL) /* the scopes that a 403 asked for, and those held then */

typedef struct {
    LOGIN_FIELDS(AS_MEMBER)
} login_t;

typedef struct logins logins_t;

NEVER_NULL logins_t *logins_new(const home_t *home);
void logins_destroy(logins_t **self_p);

/* A login's name depends on the server's URL and configured client, and so is the same in every
 * session and project. */
NEVER_NULL const char *login_name(arena_t *arena, const server_t *server);

/* A copy of the login. It is empty if there is none, or its file is damaged. */
login_t logins_get(logins_t *self, arena_t *arena, const char *name);

/* Returns once it is on disk. If the disk fails, the login is still held in memory, since the
 * refresh token that it replaces may be spent; its tokens wait for logins_sync to succeed. */
int logins_put(logins_t *self, const char *name, const login_t *login, err_t *err);
int logins_sync(logins_t *self, const char *name, err_t *err);

/* Writes the login as it is, to learn whether the disk would take the next one. */
int logins_rewrite(logins_t *self, const char *name, err_t *err);

int logins_remove(logins_t *self, const char *name, err_t *err);

/* The secrets that the login has, and those that it has had lately. They are borrowed. */
str_list_t logins_secrets(logins_t *self, arena_t *arena, const char *name);

/* A request for tokens may take this long. Meanwhile `mcp` holds the lock at this path, so that
 * `down` and `restart` do not kill it with a refresh token spent and the next one unsaved. */
enum { LOGIN_TIMEOUT_S = 30 };
NEVER_NULL const char *logins_lock(arena_t *arena, const home_t *home);

/* For a copy of a home: an issuer that sees a refresh token twice may end the original's login. */
void logins_remove_all(arena_t *arena, const home_t *home);

/* Adds the secrets of all logins on disk, and those of the prompt's configured clients, to the keys
 * that are masked. It is for any actor whose work may come across them. */
void logins_mask(arena_t *arena, const home_t *home, secrets_t *secrets);

/* A client that troupe has registered serves the logins with its issuer, redirect and scopes. It is
 * taken out for a login and kept again when that works, so one that the issuer has forgotten fails
 * only once. logins_take_client fills in the grant's client, if there is one. */
bool logins_take_client(logins_t *self, arena_t *arena, grant_t *grant);
void logins_keep_client(logins_t *self, const grant_t *grant);
