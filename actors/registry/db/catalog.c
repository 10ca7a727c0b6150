#include "actors/registry/db/catalog.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/review/review.h"
#include "proto/session/session.h"

#include <inttypes.h>
#include <sys/param.h>

#define KEY_REVIEWS "reviews"

/* A session's row. `marks` has the keys of its index rows, so that they can be moved or deleted. */
#define ENTRY_FIELDS(F) F(session, session, REQUIRED) F(str_list, marks, ALWAYS)
PRIVATE_RECORD(entry, ENTRY_FIELDS);

/* The same row, read without decoding the state. */
#define MARKS_FIELDS(F) F(str_list, marks, ALWAYS)
PRIVATE_RECORD(marks, MARKS_FIELDS);

int64_t catalog_last_seq(registry_t *self)
{
    const char *last = store_previous(self->store, PREFIX_LOG, NULL, self->scratch);
    int64_t logged = last ? store_key_number(last) : 0;
    int64_t purged = 0;
    store_get(self->store, KEY_HEAD, &kind_int64, &purged, self->scratch);
    return MAX(logged, purged);
}

static int by_seq(const void *one, const void *other, void *offset)
{
    int64_t first = *(const int64_t *)((const char *)one + *(size_t *)offset);
    int64_t second = *(const int64_t *)((const char *)other + *(size_t *)offset);
    return (first > second) - (first < second);
}

void catalog_sort(void *items, size_t count, size_t size, size_t seq_offset)
{
    if (count)
        qsort_r(items, count, size, by_seq, &seq_offset);
}

char *catalog_prefix(registry_t *self, const char *table, const char *name)
{
    return ARENA_CONCAT(self->scratch, table, "/", name, "/");
}

char *catalog_hashed(registry_t *self, const char *table, const char *text)
{
    return ARENA_CONCAT(self->scratch, table, "/", hash_text(self->scratch, text));
}

char *catalog_numbered(registry_t *self, const char *table, const char *name, int64_t number)
{
    return store_key(self->scratch, catalog_prefix(self, table, name), number);
}

void catalog_put_flag(registry_t *self, const char *key)
{
    store_put(self->store, key, &kind_flag, &(bool){true});
}

static char *listed_key(registry_t *self, const char *id)
{
    return ARENA_CONCAT(self->scratch, PREFIX_SESSION, id);
}

/* The key of a session's state. It sorts just after the session's events, so that a commit changes
 * one page for both. */
static char *entry_key(registry_t *self, const char *id)
{
    return ARENA_CONCAT(self->scratch, TABLE_EVENTS "/", id, ":");
}

/* Format 1 keeps a session's state in session/, where it stays until the session next changes. */
static row_t get_entry(registry_t *self, const char *id, const kind_t *kind, void *entry)
{
    row_t row = store_get(self->store, entry_key(self, id), kind, entry, self->scratch);
    return row != ROW_MISSING
               ? row
               : store_get(self->store, listed_key(self, id), kind, entry, self->scratch);
}

static void put_entry(registry_t *self, const entry_t *entry)
{
    const char *key = entry_key(self, entry->session.id);
    if (!store_has(self->store, key))
        catalog_put_flag(self, listed_key(self, entry->session.id));
    store_put(self->store, key, &kind_entry, entry);
}

const char *catalog_text(registry_t *self, const char *key)
{
    str_t text;
    store_get(self->store, key, &kind_str, &text, self->scratch);
    return text;
}

const char *catalog_named(registry_t *self, const char *name)
{
    return catalog_text(self, catalog_hashed(self, TABLE_NAME, name));
}

bool catalog_has_open_work(registry_t *self, const char *role)
{
    const char *prefix = catalog_prefix(self, TABLE_OPEN_WORK, role);
    return store_next(self->store, prefix, NULL, self->scratch);
}

const char *catalog_indexed_session(registry_t *self, const char *key)
{
    const char *id = catalog_text(self, key);
    return id ? id : catalog_event(self, store_key_number(key), NULL).session;
}

event_t catalog_event(registry_t *self, int64_t seq, const char *session)
{
    event_t event;
    const char *key = store_key(self->scratch, PREFIX_LOG, seq);
    if (store_get(self->store, key, &kind_event, &event, self->scratch) == ROW_FOUND)
        return event;
    const char *text = arena_printf(
        self->scratch,
        "event %" PRId64 " is damaged in %s; restore that folder from a backup, or go on in a new "
        "session",
        seq, home_store(self->scratch, self->actor->home, NAME_REGISTRY));
    return (event_t){EVENT_DAMAGED, .seq = seq, .session = session, .damaged = {text}};
}

bool catalog_event_before(registry_t *self, const char *session, event_t *event)
{
    const char *prefix = catalog_prefix(self, TABLE_EVENTS, session);
    const char *from = event->seq ? store_key(self->scratch, prefix, event->seq) : NULL;
    const char *key = store_previous(self->store, prefix, from, self->scratch);
    if (key)
        *event = catalog_event(self, store_key_number(key), session);
    return key;
}

bool catalog_settings(registry_t *self, int64_t seq, settings_t *settings)
{
    event_t event = catalog_event(self, seq, NULL);
    *settings = event.type == EVENT_SETTINGS ? event.settings.settings : (settings_t){0};
    return event.type == EVENT_SETTINGS;
}

static row_t refold(registry_t *self, const char *id, session_t *session)
{
    *session = (session_t){0};
    const char *prefix = catalog_prefix(self, TABLE_EVENTS, id);
    STORE_EACH (key, self->store, prefix, self->scratch) {
        event_t event = catalog_event(self, store_key_number(key), id);
        if (session_validate(session, &event) || event.seq <= session->revision)
            return ROW_DAMAGED;
        session_apply(session, &event, self->scratch);
    }
    return session->id ? ROW_FOUND : ROW_DAMAGED;
}

row_t catalog_session(registry_t *self, const char *id, session_t *session)
{
    entry_t entry;
    row_t row = get_entry(self, id, &kind_entry, &entry);
    *session = entry.session;
    return row == ROW_DAMAGED ? refold(self, id, session) : row;
}

char *catalog_damage(registry_t *self, const char *id)
{
    return arena_printf(self->scratch,
                        "session %s is damaged in %s; restore that folder from a backup, or go on "
                        "in a new session",
                        id, home_store(self->scratch, self->actor->home, NAME_REGISTRY));
}

bool catalog_need_session(registry_t *self, const envelope_t *in, const char *id,
                          session_t *session)
{
    msg_type_t type = in->msg.type;
    bool finishes_work = type == MSG_REPORT || type == MSG_RELAY || type == MSG_EXPIRE;
    row_t row = catalog_session(self, id, session);
    if (row == ROW_DAMAGED)
        return REFUSE(self, in, REFUSAL_DAMAGED, "%s", catalog_damage(self, id));
    if (row == ROW_MISSING)
        return REFUSE(self, in, REFUSAL_UNKNOWN,
                      "there is no session \"%.100s\"; `troupe ls` lists them", id);
    if (session->deleted && !finishes_work)
        return REFUSE(self, in, REFUSAL_UNKNOWN, SESSION_DELETED, id);
    return true;
}

static const char *next_kept(registry_t *self, const char *prefix, const char *key)
{
    while ((key = store_next(self->store, prefix, key, self->scratch)) &&
           catalog_is_gone(self, key + strlen(PREFIX_SESSION)))
        continue;
    return key;
}

const char *catalog_resolve(registry_t *self, const envelope_t *in, const char *given)
{
    const char *prefix = listed_key(self, given);
    const char *first = *given ? next_kept(self, prefix, NULL) : NULL;
    if (text_equal(first, prefix))
        return given;
    const char *named = catalog_named(self, given);
    if (named || !first)
        return named ? named : given;
    if (!next_kept(self, prefix, first))
        return first + strlen(PREFIX_SESSION);
    peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                "the ids of several sessions start with \"%s\"; give more of it", given);
    return NULL;
}

const char *catalog_folder_prefix(registry_t *self, const char *cwd)
{
    return catalog_prefix(self, "folder", hash_text(self->scratch, cwd));
}

const char *catalog_latest(registry_t *self, const char *cwd)
{
    const char *prefix = catalog_folder_prefix(self, cwd);
    /* A session whose state was damaged may have left stale rows in this index. */
    for (const char *key = NULL; (key = store_previous(self->store, prefix, key, self->scratch));) {
        const char *id = catalog_indexed_session(self, key);
        session_t session;
        row_t row = id ? catalog_session(self, id, &session) : ROW_MISSING;
        if (row != ROW_MISSING && !session.deleted &&
            !(row == ROW_FOUND && session_is_unused(&session)))
            return id;
    }
    return NULL;
}

str_list_t catalog_index_keys(registry_t *self, const char *id)
{
    marks_t entry;
    get_entry(self, id, &kind_marks, &entry);
    return entry.marks;
}

void catalog_delete_entry(registry_t *self, const char *id)
{
    store_delete(self->store, entry_key(self, id));
    store_delete(self->store, listed_key(self, id));
}

bool catalog_is_gone(registry_t *self, const char *id)
{
    return store_has(self->store, ARENA_CONCAT(self->scratch, PREFIX_GONE, id));
}

static const char *owner_key(registry_t *self, const char *session, const char *key)
{
    return arena_printf(self->scratch, TABLE_OWNS "/%s/%s", session, key);
}

void catalog_own(registry_t *self, const char *session, const char *key)
{
    catalog_put_flag(self, owner_key(self, session, key));
}

void catalog_disown(registry_t *self, const char *session, const char *key)
{
    store_delete(self->store, owner_key(self, session, key));
}

/* Deletes the session's one index row whose key has `part` in it. */
static void drop_index_row(registry_t *self, entry_t *entry, const char *part)
{
    LIST_EACH (old, &entry->marks) {
        if (strstr(*old, part)) {
            store_delete(self->store, *old);
            LIST_DROP(&entry->marks, old);
            break;
        }
    }
}

/* Replaces that row, if there is one, with a row under `key`. */
static void move_index_row(registry_t *self, entry_t *entry, const char *part, const char *key)
{
    drop_index_row(self, entry, part);
    store_put(self->store, key, &kind_str, &entry->session.id);
    *LIST_PUSH(self->scratch, &entry->marks) = key;
}

static void index_folder(registry_t *self, entry_t *entry, const char *folder, int64_t seq)
{
    const char *prefix = catalog_folder_prefix(self, folder);
    const char *latest = store_previous(self->store, prefix, NULL, self->scratch);
    if (!latest || !str_list_has(&entry->marks, latest))
        move_index_row(self, entry, prefix, store_key(self->scratch, prefix, seq));
}

static void index_if(registry_t *self, entry_t *entry, const char *prefix, bool belongs)
{
    if (belongs)
        move_index_row(self, entry, prefix,
                       store_key(self->scratch, prefix, entry->session.revision));
    else
        drop_index_row(self, entry, prefix);
}

static void index_outcome(registry_t *self, entry_t *entry)
{
    index_if(self, entry, PREFIX_REVIEW, review_is_awaited(&entry->session));
    index_if(self, entry, PREFIX_FAILED, review_group(&entry->session) == GROUP_FAILED);
}

/* Moves the session to the end of recent/. Its old row is the last one at or before its earlier
 * revision. */
static void index_recent(registry_t *self, const session_t *session, int64_t earlier_revision)
{
    const char *after = store_key(self->scratch, PREFIX_RECENT, earlier_revision + 1);
    const char *old = store_previous(self->store, PREFIX_RECENT, after, self->scratch);
    if (old && text_equal(catalog_indexed_session(self, old), session->id)) {
        if (!session->deleted && !store_next(self->store, PREFIX_RECENT, old, self->scratch))
            return;
        store_delete(self->store, old);
    }
    if (!session->deleted)
        store_put(self->store, store_key(self->scratch, PREFIX_RECENT, session->revision),
                  &kind_str, &session->id);
}

void catalog_put_owned(registry_t *self, const char *key, const char *session)
{
    store_put(self->store, key, &kind_str, &session);
    catalog_own(self, session, key);
}

void catalog_delete_owned(registry_t *self, const char *key, const char *session)
{
    store_delete(self->store, key);
    catalog_disown(self, session, key);
}

/* Writes the index rows by which a user finds the session. */
static void index_session(registry_t *self, entry_t *entry, const event_t *event)
{
    const session_t *session = &entry->session;
    bool is_new = event->type == EVENT_SESSION_CREATED || event->type == EVENT_SESSION_COPIED;
    bool is_renamed = event->type == EVENT_SESSION_UPDATED && event->session_updated.name;
    if ((is_new || is_renamed) && session->name)
        catalog_put_owned(self, catalog_hashed(self, TABLE_NAME, session->name), session->id);
    if (is_new && session->parent)
        catalog_put_owned(
            self, arena_printf(self->scratch, TABLE_CHILD "/%s/%s", session->parent, session->id),
            session->id);
    bool is_prompted = event->type == EVENT_PROMPT && event->prompt.check.round <= 1 &&
                       !text_equal(event->prompt.origin, ORIGIN_TASK) &&
                       !text_equal(event->prompt.origin, ORIGIN_AGENT);
    if (event->type == EVENT_WORKTREE_MOVED && !session->parent && !session->deleted)
        index_folder(self, entry, session->cwd, event->seq);
    if (!(is_new || is_prompted) || session->parent)
        return;
    index_folder(self, entry, session->cwd, event->seq);
    if (session->worktree.origin)
        index_folder(self, entry, session->worktree.origin, event->seq);
}

void catalog_save_session(registry_t *self, const event_list_t *events, const session_t *session,
                          int64_t earlier_revision, unsigned roles)
{
    index_recent(self, session, earlier_revision);

    entry_t entry = {*session, catalog_index_keys(self, session->id)};
    LIST_EACH (event, events)
        index_session(self, &entry, event);
    index_outcome(self, &entry);
    /* Each role's one row moves to the end of loose/ or done/. */
    for (role_t role = 1; role < kind_role.count; role++) {
        if (!(roles & 1U << role))
            continue;
        const char *name = enum_name(&kind_role, role);
        const char *table = session_needs(session, role) ? TABLE_OPEN_WORK : TABLE_DONE_WORK;
        move_index_row(self, &entry, ARENA_CONCAT(self->scratch, "/", name, "/"),
                       catalog_numbered(self, table, name, session->revision));
    }
    put_entry(self, &entry);
}

/* Whether the session has been merged since its last restore point. */
static bool ends_in_merge(registry_t *self, const char *id)
{
    for (event_t event = {0}; catalog_event_before(self, id, &event);) {
        if (event.type == EVENT_MERGE_ENDED && !event.merge_ended.failure)
            return true;
        if (event.type == EVENT_TURN_SAVED || event.type == EVENT_TURN_RECORDED ||
            event.type == EVENT_REWIND_ENDED)
            break;
    }
    return false;
}

/* Fills review/ and failed/ in a store from before those tables. Its states lack `merged` too. */
static void index_older_outcomes(registry_t *self)
{
    registry_t each = *self;
    each.scratch = arena_new();
    STORE_EACH (key, self->store, PREFIX_SESSION, self->scratch) {
        const char *id = key + strlen(PREFIX_SESSION);
        entry_t entry;
        if (get_entry(&each, id, &kind_entry, &entry) == ROW_FOUND &&
            (entry.session.worktree.base || review_group(&entry.session) == GROUP_FAILED)) {
            entry.session.merged |= entry.session.worktree.base && ends_in_merge(&each, id);
            index_outcome(&each, &entry);
            put_entry(&each, &entry);
        }
        arena_clear(each.scratch);
    }
    arena_destroy(&each.scratch);
    catalog_put_flag(self, KEY_REVIEWS);
}

int catalog_upgrade(registry_t *self, err_t *err)
{
    if (!store_has(self->store, KEY_REVIEWS))
        index_older_outcomes(self);
    /* Format 1 has loose/ under the name due/. */
    STORE_EACH (old, self->store, "due/", self->scratch) {
        const char *id = catalog_indexed_session(self, old);
        const char *key = ARENA_CONCAT(self->scratch, TABLE_OPEN_WORK, strchr(old, '/'));
        entry_t entry;
        store_delete(self->store, old);
        if (id && get_entry(self, id, &kind_entry, &entry) == ROW_FOUND) {
            move_index_row(self, &entry, old, key);
            put_entry(self, &entry);
        } else if (id) {
            store_put(self->store, key, &kind_str, &id);
        }
    }
    return store_commit(self->store, err);
}

str_list_t catalog_granted(registry_t *self, const char *root)
{
    str_list_t rules;
    store_get(self->store, catalog_hashed(self, "granted", root), &kind_str_list, &rules,
              self->scratch);
    return rules;
}

bool catalog_granted_is_damaged(registry_t *self, const char *root)
{
    return store_get(self->store, catalog_hashed(self, "granted", root), &kind_str_list,
                     &(str_list_t){0}, self->scratch) == ROW_DAMAGED;
}

void catalog_put_granted(registry_t *self, const char *root, const str_list_t *rules)
{
    store_put(self->store, catalog_hashed(self, "granted", root), &kind_str_list, rules);
}

bookmark_t catalog_bookmark(registry_t *self, const char *session)
{
    bookmark_t mark;
    store_get(self->store, catalog_prefix(self, TABLE_BOOKMARK, session), &kind_bookmark, &mark,
              self->scratch);
    return mark;
}

void catalog_put_bookmark(registry_t *self, const char *session, const bookmark_t *mark)
{
    store_put(self->store, catalog_prefix(self, TABLE_BOOKMARK, session), &kind_bookmark, mark);
}

bool catalog_is_cost_limited_above(registry_t *self, session_t session)
{
    while (session.parent && catalog_session(self, session.parent, &session) == ROW_FOUND)
        if (session.budget.cost.known)
            return true;
    return false;
}
