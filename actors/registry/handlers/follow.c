/* A request for a page of the log. It changes nothing, unless its sender has seen a job end. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/feed/followers.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/session/save.h"
#include "proto/session/occasions.h"

/* On a full disk the page matters more than a needless notification. */
static void withdraw_notification(registry_t *self, const follow_msg_t *query)
{
    session_t session;
    if (disk_is_full(self) || catalog_session(self, query->session, &session) != ROW_FOUND)
        return;
    const notification_t *unsent = session_notification(&session, query->seen);
    if (!unsent || unsent->request)
        return;
    txn_t txn;
    txn_begin(&txn, self, &session);
    txn_add(&txn, (event_t){EVENT_NOTIFICATION_ENDED,
                            .notification_ended = {query->seen, .followed = true}});
    txn_save(&txn);
}

void on_follow_request(void *context, const envelope_t *in)
{
    if (in->msg.follow.session && in->msg.follow.seen)
        withdraw_notification(context, &in->msg.follow);
    on_follow(context, in);
}
