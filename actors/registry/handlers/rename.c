/* Giving a session another name. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/handlers/setup.h"
#include "actors/registry/session/save.h"
#include "proto/base/text.h"

static bool is_free(registry_t *self, const envelope_t *in, const char *name)
{
    err_t err;
    if (setup_check_label(self->scratch, name, &err) != 0)
        return REFUSE(self, in, REFUSAL_INVALID, "%s", err.text);
    const char *holder = catalog_named(self, name);
    return !holder || REFUSE(self, in, REFUSAL_INVALID,
                             "session %s is named \"%s\" already; choose another name, or rename "
                             "that one first",
                             holder, name);
}

void on_rename(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const rename_msg_t *asked = &in->msg.rename;
    txn_t txn;
    if (!txn_open(&txn, self, in, asked->session))
        return;
    const char *old = txn.session.name;
    if (!text_equal(old, asked->name)) {
        if (!is_free(self, in, asked->name))
            return;
        txn_add(&txn, (event_t){EVENT_SESSION_UPDATED, .session_updated.name = asked->name});
        if (old)
            catalog_delete_owned(self, catalog_hashed(self, TABLE_NAME, old), asked->session);
    }
    txn_save(&txn);
    peer_done(self->peer, &in->header);
}
