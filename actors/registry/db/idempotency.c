#include "actors/registry/db/idempotency.h"

#include "actors/registry/db/catalog.h"
#include "proto/base/text.h"
#include "proto/wire/refusals.h"

FIELDS_FUNCTION(idempotency_record, idempotency_record_t, IDEMPOTENCY_FIELDS(AS_FIELD))
static const kind_t kind_idempotency_record = RECORD_KIND(idempotency_record, idempotency_record_t);

bool idempotency_look_up(registry_t *self, const envelope_t *in, const char *key,
                         idempotency_record_t *record)
{
    idempotency_record_t found;
    row_t row = store_get(self->store, catalog_hashed(self, "key", key), &kind_idempotency_record,
                          &found, self->scratch);
    if (row == ROW_MISSING || (row == ROW_FOUND && catalog_is_gone(self, found.session)))
        return true;
    if (text_equal(found.digest, record->digest)) {
        *record = found;
        return true;
    }
    return REFUSE(self, in, row == ROW_DAMAGED ? REFUSAL_DAMAGED : REFUSAL_INVALID,
                  "the key \"%.100s\" %s; use a new key for a new one", key,
                  row == ROW_DAMAGED ? "has been used for a prompt or fork whose record is damaged"
                                     : REFUSED_KEY_IS_USED);
}

void idempotency_put(registry_t *self, const char *key, const idempotency_record_t *record)
{
    const char *row = catalog_hashed(self, "key", key);
    idempotency_record_t earlier;
    if (store_get(self->store, row, &kind_idempotency_record, &earlier, self->scratch) == ROW_FOUND)
        catalog_disown(self, earlier.session, row);
    store_put(self->store, row, &kind_idempotency_record, record);
    catalog_own(self, record->session, row);
}
