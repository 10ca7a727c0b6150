#include "actors/capability/workspace/session_scan.h"

#include "proto/os/file.h"

static void on_page(void *context, const envelope_t *in);

static void ask(session_scan_t *self, int64_t before)
{
    peer_ask(self->peer, &self->request, NAME_REGISTRY,
             &(msg_t){MSG_LIST_SESSIONS, .list_sessions = {before, .unused = true}}, NULL, on_page,
             self);
}

static void count_folder(session_scan_t *self, const char *folder)
{
    for (; strlen(folder) > 1 && !map_get(self->folders, folder);
         folder = file_parent(self->peer->scratch, folder))
        map_put(self->folders, folder, self);
}

static void count(session_scan_t *self, const session_t *session)
{
    map_put(self->ids, session->id, self);
    count_folder(self, session->cwd);
    count_folder(self, session->root);
}

static void on_page(void *context, const envelope_t *in)
{
    session_scan_t *self = context;
    const sessions_msg_t *page = in->msg.type == MSG_SESSIONS ? &in->msg.sessions : NULL;
    self->complete &= page && !page->damaged.count;
    if (!self->complete) {
        self->done(self->context);
        return;
    }
    /* The list is ordered by revision, so a session that changes during the scan moves to a page
     * that was read already. The scan therefore starts over, down to where the previous round
     * began. */
    bool reached = !page->next;
    LIST_EACH (session, &page->sessions) {
        count(self, session);
        self->newest = session->revision > self->newest ? session->revision : self->newest;
        reached |= session->revision <= self->floor;
    }
    self->page_count++;
    if (!reached) {
        ask(self, page->next);
    } else if (self->page_count > 1) {
        self->floor = self->newest;
        self->page_count = 0;
        ask(self, 0);
    } else {
        self->done(self->context);
    }
}

void session_scan_start(session_scan_t *self, peer_t *peer, void (*done)(void *context),
                        void *context)
{
    *self = (session_scan_t){.complete = true,
                             .ids = map_new(),
                             .folders = map_new(),
                             .peer = peer,
                             .done = done,
                             .context = context};
    ask(self, 0);
}

void session_scan_stop(session_scan_t *self)
{
    request_cancel(&self->request);
    map_destroy(&self->ids, NULL);
    map_destroy(&self->folders, NULL);
}

bool session_scan_has_folder(const session_scan_t *self, const char *folder)
{
    return !self->complete || map_get(self->folders, folder);
}
