/* Deleting a session: one small write that hides it and stops its work, so that it can be made on
 * a full disk. The purger does the rest. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/feed/purger.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/session/save.h"
#include "proto/base/text.h"
#include "store/home/vault.h"

/* Begins a transaction on a stand-in for a session that cannot be read. Every role hears of the
 * deletion, and so ends what it runs for that session. */
static void begin_damaged(txn_t *txn, registry_t *self, const char *id)
{
    const char *last =
        store_previous(self->store, catalog_prefix(self, TABLE_EVENTS, id), NULL, self->scratch);
    int64_t revision = last ? store_key_number(last) : 0;
    txn_begin(
        txn, self,
        &(session_t){.id = id, .cwd = "", .root = "", .mode = MODE_ASK, .revision = revision});
    txn->roles = ~0U;
    STORE_EACH (key, self->store, TABLE_OPEN_WORK "/", self->scratch)
        if (text_equal(catalog_indexed_session(self, key), id))
            store_delete(self->store, key);
}

/* The work that keeps a session from being deleted without `force`, or NULL. */
static const char *work_of(registry_t *self, const char *id)
{
    session_t session;
    if (catalog_session(self, id, &session) != ROW_FOUND || session.deleted)
        return NULL;
    if (session.turns.count)
        return "an open turn";
    if (session_is_busy(&session))
        return "a check or a set-up that has not ended";
    if (session_task_count(&session))
        return "a task running";
    const char *prefix = catalog_prefix(self, TABLE_CHILD, id);
    STORE_EACH (key, self->store, prefix, self->scratch)
        if (work_of(self, key + strlen(prefix)))
            return "a subagent at work";
    return NULL;
}

/* Keeps the client's environment for the git that removes the worktree, which must ignore the same
 * files as the client's git. On a full disk it gets the host's environment instead, and at worst
 * keeps the worktree. */
static void keep_environment(registry_t *self, const session_t *session, const secrets_t *secrets)
{
    if (!session->worktree.branch || session->operation.key || !secrets->env.count)
        return;
    const char *name = vault_put(self->scratch, self->actor->home, store_identity(self->store),
                                 secrets, &(err_t){0});
    if (name)
        vault_refs_hold(self, session->id, VAULT_REF_OF_OPERATION, name);
}

static void delete_with_subagents(registry_t *self, const char *id, bool force)
{
    session_t session;
    txn_t txn;
    row_t row = catalog_session(self, id, &session);
    if (row == ROW_MISSING || session.deleted)
        return;
    if (row == ROW_DAMAGED)
        begin_damaged(&txn, self, id);
    else
        txn_begin(&txn, self, &session);
    txn_add(&txn, (event_t){EVENT_SESSION_DELETED,
                            .session_deleted = {txn.session.cwd, txn.session.name, force}});
    /* Its name is free at once. */
    const char *owned = catalog_prefix(self, TABLE_OWNS, id);
    const char *names = ARENA_CONCAT(self->scratch, owned, TABLE_NAME "/");
    STORE_EACH (key, self->store, names, self->scratch) {
        store_delete(self->store, key + strlen(owned));
        store_delete(self->store, key);
    }
    purger_add(self, id);
    txn_save(&txn);

    const char *prefix = catalog_prefix(self, TABLE_CHILD, id);
    STORE_EACH (key, self->store, prefix, self->scratch)
        delete_with_subagents(self, key + strlen(prefix), force);
}

void on_delete_session(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const delete_session_msg_t *asked = &in->msg.delete_session;
    const char *id = catalog_resolve(self, in, asked->session);
    session_t session;
    if (!id || (catalog_session(self, id, &session) != ROW_DAMAGED &&
                !catalog_need_session(self, in, id, &session)))
        return;
    const char *work = asked->force ? NULL : work_of(self, id);
    if (work) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "session %s has %s; wait for that to end, or stop it and delete the session "
                    "with `troupe rm --force`",
                    id, work);
        return;
    }
    keep_environment(self, &session, &in->secrets);
    delete_with_subagents(self, id, asked->force);
    peer_done(self->peer, &in->header);
}
