#include "actors/registry/db/writers.h"

#include "actors/registry/db/catalog.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

/* A session has a row from its turn's first restore point until its last. While it has one, its
 * state says when it wrote. As it finishes, it puts its id in `shared` in the others' rows. */
#define WRITER_FIELDS(F) F(int64, since, ALWAYS) F(str, shared, OPTIONAL)
PRIVATE_RECORD(writer, WRITER_FIELDS);

static const char *prefix_of(registry_t *self, const char *checkout)
{
    return catalog_prefix(self, "writer",
                          home_checkout_key(self->scratch, self->actor->home, checkout));
}

static const char *key_of(registry_t *self, const session_t *session)
{
    return ARENA_CONCAT(self->scratch, prefix_of(self, session_top(session)), session->id);
}

static void tell_others(registry_t *self, const char *checkout, const char *id, int64_t wrote)
{
    const char *prefix = prefix_of(self, checkout);
    STORE_EACH (key, self->store, prefix, self->scratch) {
        writer_t other;
        store_get(self->store, key, &kind_writer, &other, self->scratch);
        if (!other.shared && other.since < wrote && !text_equal(key + strlen(prefix), id))
            store_put(self->store, key, &kind_writer, &(writer_t){other.since, id});
    }
}

void writers_update(registry_t *self, const event_list_t *events, const session_t *session)
{
    const recording_t *recording = &session->recording;
    LIST_EACH (event, events) {
        if (event->type == EVENT_TURN_SAVED && event->turn_saved.paired) {
            store_put(self->store, key_of(self, session), &kind_writer,
                      &(writer_t){.since = recording->since});
        } else if (event->type == EVENT_TURN_RECORDED) {
            if (session->wrote > recording->since)
                tell_others(self, session_top(session), session->id, session->wrote);
            if (!session->subagents.count)
                store_delete(self->store, key_of(self, session));
        } else if (event->type == EVENT_REWIND_ENDED && event->rewind_ended.saved) {
            tell_others(self, session_top(session), session->id, event->seq);
        } else if (event->type == EVENT_MERGE_ENDED && event->merge_ended.commit) {
            tell_others(self, session->root, session->id, event->seq);
        }
    }
}

/* The first other session with a row in the checkout that passes the test. */
static const char *find(registry_t *self, const session_t *session,
                        bool (*passes)(const session_t *other, const session_t *session))
{
    const char *prefix = prefix_of(self, session_top(session));
    STORE_EACH (key, self->store, prefix, self->scratch) {
        const char *id = key + strlen(prefix);
        session_t other;
        if (!text_equal(id, session->id) && catalog_session(self, id, &other) == ROW_FOUND &&
            passes(&other, session))
            return id;
    }
    return NULL;
}

static bool has_written(const session_t *other, const session_t *session)
{
    return session_is_writing(other) || other->wrote > session->recording.since;
}

const char *writers_during(registry_t *self, const session_t *session)
{
    writer_t own;
    store_get(self->store, key_of(self, session), &kind_writer, &own, self->scratch);
    return own.shared ? own.shared : find(self, session, has_written);
}

static bool may_write(const session_t *other, const session_t *session)
{
    (void)session;
    return session_is_writing(other) || session_awaits_recording(other) ||
           (session_has_executor(other) && other->mode != MODE_PLAN);
}

const char *writers_now(registry_t *self, const session_t *session)
{
    return find(self, session, may_write);
}
