#include "store/home/logins.h"

#include "proto/base/hash.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/wire/limits.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DRAFT ".new"
#define CLIENT "client-"

enum { FILE_SIZE_MAX = MIB, SECRET_COUNT_MAX = 16 };

FIELDS_FUNCTION(grant, grant_t, GRANT_FIELDS(AS_FIELD))
static const kind_t kind_grant = RECORD_KIND(grant, grant_t);
FIELDS_FUNCTION(login, login_t, LOGIN_FIELDS(AS_FIELD))
static const kind_t kind_login = RECORD_KIND(login, login_t);

typedef struct {
    char *name;
    login_t *login;
    bool is_unsaved;
    char *secrets[SECRET_COUNT_MAX]; /* a ring */
    size_t secret_count;
} entry_t;

struct logins {
    const home_t *home;
    map_t *entries; /* by name */
    arena_t *scratch;
};

/* Files. */

static const char *path_in(arena_t *arena, const home_t *home, const char *name)
{
    return arena_printf(arena, "%s/logins/%s", home->folder, name);
}

static const char *path_of(logins_t *self, const char *name)
{
    arena_clear(self->scratch);
    return path_in(self->scratch, self->home, name);
}

static bool read_record(arena_t *arena, const char *path, const kind_t *kind, void *value,
                        err_t *err)
{
    bytes_t bytes;
    return file_read(arena, path, FILE_SIZE_MAX, &bytes, err) == 0 &&
           record_decode(arena, bytes, kind, value, err) == 0;
}

static bool load(logins_t *self, arena_t *arena, const char *name, const kind_t *kind, void *value)
{
    const char *path = path_of(self, name);
    err_t err = {0};
    if (read_record(arena, path, kind, value, &err))
        return true;
    if (err.number != ENOENT)
        log_line("the login %s cannot be read, and counts as none", path);
    return false;
}

static int save(logins_t *self, const char *name, const kind_t *kind, const void *value, err_t *err)
{
    const char *path = path_of(self, name), *folder = file_parent(self->scratch, path);
    if (!file_exists(folder) &&
        (file_make_folder(folder, 0700, err) != 0 || file_sync_entry(folder, err) != 0))
        return -1;
    return file_save(path, record_bytes(self->scratch, kind, value), err);
}

const char *logins_lock(arena_t *arena, const home_t *home)
{
    return ARENA_CONCAT(arena, home_store(arena, home, NAME_MCP), "/tokens-lock");
}

void logins_remove_all(arena_t *arena, const home_t *home)
{
    file_remove_tree(path_in(arena, home, ""));
}

/* Entries. */

static void note_secret(entry_t *entry, const char *secret)
{
    for (size_t i = 0; i < SECRET_COUNT_MAX; i++)
        if (!secret || text_equal(entry->secrets[i], secret))
            return;
    mem_assign(&entry->secrets[entry->secret_count++ % SECRET_COUNT_MAX], secret);
}

static void entry_set(entry_t *entry, const login_t *login)
{
    if (entry->login) {
        note_secret(entry, entry->login->grant.access_token);
        note_secret(entry, entry->login->grant.refresh_token);
    }
    free(entry->login);
    entry->login = record_clone(&kind_login, login);
}

static void entry_free(void *object)
{
    entry_t *entry = object;
    for (size_t i = 0; i < SECRET_COUNT_MAX; i++)
        free(entry->secrets[i]);
    free(entry->login);
    free(entry->name);
    free(entry);
}

/* A kill while file_save waits for the disk leaves a whole draft, whose refresh token is the only
 * one that still works. */
static bool adopt_draft(logins_t *self, const char *name)
{
    arena_t *arena = arena_new();
    const char *draft = ARENA_CONCAT(arena, name, DRAFT);
    const char *path = arena_strdup(arena, path_of(self, name));
    bool is_adopted = load(self, arena, draft, &kind_login, &(login_t){0}) &&
                      rename(path_of(self, draft), path) == 0;
    arena_destroy(&arena);
    return is_adopted;
}

static entry_t *entry_of(logins_t *self, const char *name)
{
    entry_t *entry = map_get(self->entries, name);
    if (!entry) {
        login_t login;
        entry = mem_alloc(sizeof *entry);
        entry->name = mem_strdup(name);
        entry->is_unsaved = adopt_draft(self, name);
        bool is_there = load(self, self->scratch, name, &kind_login, &login);
        entry_set(entry, is_there ? &login : &(login_t){0});
        map_put(self->entries, name, entry);
    }
    return entry;
}

logins_t *logins_new(const home_t *home)
{
    logins_t *self = mem_alloc(sizeof *self);
    *self = (logins_t){home, map_new(), arena_new()};
    return self;
}

void logins_destroy(logins_t **self_p)
{
    logins_t *self = *self_p;
    if (!self)
        return;
    /* The disk may have room by now for tokens that are only in memory. */
    arena_t *arena = arena_new();
    MAP_EACH (entry_t, entry, self->entries, arena)
        logins_sync(self, entry->name, &(err_t){0});
    arena_destroy(&arena);
    map_destroy(&self->entries, entry_free);
    arena_destroy(&self->scratch);
    free(self);
    *self_p = NULL;
}

const char *login_name(arena_t *arena, const server_t *server)
{
    const char *client = server->oauth.client_id;
    return hash_text(arena, ARENA_CONCAT(arena, server->url, "\n", client ? client : ""));
}

login_t logins_get(logins_t *self, arena_t *arena, const char *name)
{
    return *(login_t *)record_copy(arena, &kind_login, entry_of(self, name)->login);
}

int logins_sync(logins_t *self, const char *name, err_t *err)
{
    entry_t *entry = entry_of(self, name);
    if (entry->is_unsaved && save(self, name, &kind_login, entry->login, err) != 0)
        return err_wrap(err, "the login cannot be saved");
    entry->is_unsaved = false;
    return 0;
}

int logins_put(logins_t *self, const char *name, const login_t *login, err_t *err)
{
    entry_t *entry = entry_of(self, name);
    entry->is_unsaved |= !record_equal(&kind_login, entry->login, login);
    entry_set(entry, login);
    return logins_sync(self, name, err);
}

int logins_rewrite(logins_t *self, const char *name, err_t *err)
{
    entry_t *entry = entry_of(self, name);
    bool was_unsaved = entry->is_unsaved;
    entry->is_unsaved = true;
    int result = logins_sync(self, name, err);
    entry->is_unsaved &= was_unsaved;
    return result;
}

int logins_remove(logins_t *self, const char *name, err_t *err)
{
    entry_t *entry = entry_of(self, name);
    const char *path = path_of(self, name);
    unlink(ARENA_CONCAT(self->scratch, path, DRAFT));
    bool was_there = unlink(path) == 0;
    if (!was_there && errno != ENOENT)
        return err_errno(err, "cannot remove %s", path);
    entry_set(entry, &(login_t){0});
    entry->is_unsaved = false;
    return was_there ? file_sync_entry(path, err) : 0;
}

/* Secrets. */

static void list_secrets(arena_t *arena, const grant_t *grant, str_list_t *secrets)
{
    const char *const held[] = {grant->access_token, grant->refresh_token, grant->client_secret,
                                grant->verifier};
    for (size_t i = 0; i < ARRAY_COUNT(held); i++)
        if (held[i])
            *LIST_PUSH(arena, secrets) = held[i];
}

str_list_t logins_secrets(logins_t *self, arena_t *arena, const char *name)
{
    const entry_t *entry = entry_of(self, name);
    str_list_t secrets = {0};
    list_secrets(arena, &entry->login->grant, &secrets);
    for (size_t i = 0; i < SECRET_COUNT_MAX && entry->secrets[i]; i++)
        *LIST_PUSH(arena, &secrets) = entry->secrets[i];
    return secrets;
}

static str_list_t secrets_on_disk(arena_t *arena, const home_t *home)
{
    str_list_t secrets = {0}, names = file_list(arena, path_in(arena, home, ""));
    LIST_EACH (name, &names) {
        const char *path = path_in(arena, home, *name);
        login_t login = {0};
        err_t err;
        if (text_starts(*name, CLIENT) ? read_record(arena, path, &kind_grant, &login.grant, &err)
                                       : read_record(arena, path, &kind_login, &login, &err)) {
            list_secrets(arena, &login.grant, &secrets);
            list_secrets(arena, &login.begun, &secrets);
        }
    }
    return secrets;
}

void logins_mask(arena_t *arena, const home_t *home, secrets_t *secrets)
{
    arena_t *scratch = arena_new();
    str_list_t found = secrets_on_disk(scratch, home);
    LIST_EACH (server, &secrets->servers)
        if (server->oauth.client_secret)
            *LIST_PUSH(scratch, &found) = server->oauth.client_secret;
    /* A prompt that an earlier version stored has no `keys`, and this one stands for them. */
    if (found.count && secrets->key)
        *LIST_PUSH(scratch, &found) = secrets->key;
    LIST_EACH (secret, &found)
        if (text_is_secret(*secret) && !str_list_has(&secrets->keys, *secret))
            *LIST_PUSH(arena, &secrets->keys) = arena_strdup(arena, *secret);
    str_list_sort_longest_first(&secrets->keys);
    arena_destroy(&scratch);
}

/* Registered clients. */

/* The endpoint counts too, so that claiming another's issuer does not get its client's secret. */
static const char *client_name(arena_t *arena, const grant_t *grant)
{
    const char *identity = ARENA_CONCAT(arena, grant->issuer, "\n", grant->token_url);
    return ARENA_CONCAT(arena, CLIENT, hash_text(arena, identity));
}

bool logins_take_client(logins_t *self, arena_t *arena, grant_t *grant)
{
    const char *name = client_name(arena, grant);
    grant_t kept;
    if (!load(self, arena, name, &kind_grant, &kept) || !kept.client_id ||
        !text_equal(kept.redirect, grant->redirect))
        return false;
    LIST_EACH (scope, &grant->scopes)
        if (kept.client_scopes.count && !str_list_has(&kept.client_scopes, *scope))
            return false;
    unlink(path_of(self, name));
    grant->client_scopes = kept.client_scopes;
    grant->client_id = kept.client_id;
    grant->client_secret = kept.client_secret;
    grant->auth_method = kept.auth_method;
    return true;
}

void logins_keep_client(logins_t *self, const grant_t *grant)
{
    arena_t *arena = arena_new();
    grant_t client = {.client_id = grant->client_id,
                      .client_secret = grant->client_secret,
                      .auth_method = grant->auth_method,
                      .client_scopes = grant->client_scopes,
                      .redirect = grant->redirect};
    err_t err;
    if (save(self, client_name(arena, grant), &kind_grant, &client, &err) != 0)
        log_line("%s", err.text);
    arena_destroy(&arena);
}
