#include "actors/registry/db/idempotency.h"

#include "actors/registry/db/catalog.h"
#include "proto/base/text.h"

FIELDS_FUNCTION(receipt, idempotency_record_t, RECEIPT_FIELDS(AS_FIELD))
static const kind_t kind_receipt = RECORD_KIND(receipt, idempotency_record_t);

bool idempotency_look_up(registry_t *self, const envelope_t *in, const char *key,
                         idempotency_record_t *receipt)
{
    idempotency_record_t found;
    row_t row = store_get(self->store, catalog_hashed(self, "key", key), &kind_receipt, &found,
                          self->scratch);
    if (row == ROW_MISSING || (row == ROW_FOUND && catalog_is_gone(self, found.session)))
        return true;
    if (text_equal(found.digest, receipt->digest)) {
        *receipt = found;
        return true;
    }
    peer_refuse(self->peer, &in->header, row == ROW_DAMAGED ? REFUSAL_DAMAGED : REFUSAL_INVALID,
                "the key \"%.100s\" has been used for %s; use a new key for a new one", key,
                row == ROW_DAMAGED ? "a prompt or fork whose receipt is damaged"
                                   : "another prompt or fork");
    return false;
}

void idempotency_put(registry_t *self, const char *key, const idempotency_record_t *receipt)
{
    const char *row = catalog_hashed(self, "key", key);
    idempotency_record_t earlier;
    if (store_get(self->store, row, &kind_receipt, &earlier, self->scratch) == ROW_FOUND)
        catalog_disown(self, earlier.session, row);
    store_put(self->store, row, &kind_receipt, receipt);
    catalog_own(self, receipt->session, row);
}
