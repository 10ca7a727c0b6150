#include "actors/registry/feed/watchers.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/log.h"
#include "actors/registry/db/plugin_list.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/feed/startup_gate.h"
#include "actors/registry/feed/window.h"
#include "proto/base/map.h"
#include "proto/os/log.h"
#include "proto/session/occasions.h"
#include "proto/session/session.h"

#include <limits.h>

enum { PAGE_COUNT_MAX = 256, PAGE_SIZE_MAX = MIB };

typedef struct {
    caller_t caller;
    msg_t *query; /* a `watch` or a `watch_plugins` */
    bool looked;  /* since it asked */
    window_t window;
} open_watch_t;

struct watchers {
    map_t *waiting;                               /* by name */
    int64_t cursors[sizeof(unsigned) * CHAR_BIT]; /* by role: it has had its work up to this seq */
    unsigned changed_roles;                       /* a bit for each, in this batch */
    bool needs_cursors; /* every open watch is to end, so that its actor asks again */
};

static event_t read_call(registry_t *self, const session_t *session, int64_t seq, int64_t amended)
{
    event_t called = catalog_event(self, seq, session->id);
    return amended ? event_amended(called, catalog_event(self, amended, session->id)) : called;
}

static void add_calls(registry_t *self, work_t *work, role_t role)
{
    const session_t *session = &work->session;
    const turn_t *turn = session_current(session);
    work->secrets =
        vault_refs_name(self, session->id, turn ? turn->turn : VAULT_REF_OF_WAKE_UP, NULL);
    if (role == ROLE_WORKSPACE && (session->operation.key || session->deleted))
        work->secrets = vault_refs_name(self, session->id, VAULT_REF_OF_OPERATION, NULL);
    /* The connections of tasks are judged between turns too, by the latest settings. */
    int64_t settings = turn ? turn->settings : session->settings;
    const script_t *script = &session->script;
    if (role == ROLE_SHELL && script->id) {
        settings = script->settings;
        work->secrets = vault_refs_name(
            self, session->id, script->folder ? VAULT_REF_OF_OPERATION : script->turn, NULL);
    } else if (!turn && (role != ROLE_SHELL || !session->background.count)) {
        return;
    }
    /* Without its settings a call cannot be judged. Its turn fails when it is next leased. */
    if (!catalog_settings(self, settings, &work->settings))
        return;
    work->settings.kinds =
        (agent_kind_list_t){0}; /* they may be many, and only the registry asks */
    LIST_EACH (call, &session->calls) {
        if (!session_call_is_due(session, call))
            break;
        /* Until its hooks have ended, its input may change. */
        if (role == ROLE_AGENTS || session_call_owner(session, call) != role ||
            session_call_awaits_hooks(session, call))
            continue;
        event_t called = read_call(self, session, call->seq, call->hooks.amended);
        if (called.type == EVENT_TOOL_CALLED)
            *LIST_PUSH(self->scratch, &work->called) = called;
    }
}

/* Adds the bookmark, and the prompt and answers that the hosted agent has yet to be given. */
static void add_hosted_work(registry_t *self, work_t *work)
{
    const session_t *session = &work->session;
    const turn_t *turn = session_current(session);
    work->bookmark = catalog_bookmark(self, session->id);
    if (session_is_hosted(session) && work->bookmark.prompted != turn->turn) {
        event_t prompt = catalog_event(self, turn->prompt, session->id);
        if (prompt.type == EVENT_PROMPT)
            *LIST_PUSH(self->scratch, &work->called) = prompt;
    }
    LIST_EACH (call, &work->bookmark.calls) {
        event_t opened;
        event_t closed;
        if (call->request && log_closed_request(self, session->id, call->request, &opened, &closed))
            *LIST_PUSH(self->scratch, &work->called) = closed;
    }
}

static hook_work_t hook_work_of(registry_t *self, const session_t *session,
                                const occasion_t *occasion)
{
    hook_work_t work = {*occasion,
                        .secrets = vault_refs_name(self, session->id, occasion->turn, NULL)};
    settings_t settings;
    if (catalog_settings(self, occasion->settings, &settings))
        work.hooks = settings.hooks;
    event_t cause = catalog_event(self, occasion->cause, session->id);
    if (cause.type == EVENT_PROMPT)
        cause.prompt.attachments = (attachment_list_t){0};
    else if (cause.type == EVENT_TOOL_FINISHED)
        cause.tool_finished.attachments = (attachment_list_t){0};
    *LIST_PUSH(self->scratch, &work.events) = cause;
    if (occasion->call)
        *LIST_PUSH(self->scratch, &work.events) =
            read_call(self, session, occasion->called, occasion->amended);
    if (occasion->point == HOOK_STOP || occasion->point == HOOK_SUBAGENT_STOP)
        work.reply = log_last_reply(self, session->id, &session->rewound);
    return work;
}

work_t watchers_work(registry_t *self, const session_t *session, role_t role)
{
    work_t work = {.session = *session};
    LIST_EACH (occasion, &session->occasions)
        if (role == ROLE_HOOKS && session_occasion_is_due(session, occasion))
            *LIST_PUSH(self->scratch, &work.hooks) = hook_work_of(self, session, occasion);
    if (role == ROLE_HOOKS && session->notifications.count)
        work.notifier = vault_refs_name(self, session->id, VAULT_REF_OF_NOTIFIER, NULL);
    if (role != ROLE_COORDINATOR)
        add_calls(self, &work, role);
    if (role == ROLE_AGENTS)
        add_hosted_work(self, &work);
    if ((role == ROLE_COORDINATOR || role == ROLE_AGENTS) && session->turns.count)
        work.session.turns.count = 1; /* they have no use for the queue, which may be long */
    return work;
}

static const char *next_index_row(registry_t *self, const char *table, role_t role, int64_t after)
{
    const char *prefix = catalog_prefix(self, table, enum_name(&kind_role, role));
    return store_next(self->store, prefix, store_key(self->scratch, prefix, after), self->scratch);
}

/* Reads a page of changed work. Work that was over before the watcher began is left out. */
static changes_msg_t read_changes(registry_t *self, const watch_msg_t *query)
{
    changes_msg_t changes = {.since = query->since.known ? query->since.value : self->head,
                             .next = query->after,
                             .after = query->after};
    size_t size_limit = store_bytes_read(self->store) + PAGE_SIZE_MAX;
    for (;;) {
        int64_t done_after = changes.next > changes.since ? changes.next : changes.since;
        const char *due = next_index_row(self, TABLE_OPEN_WORK, query->role, changes.next);
        const char *done = next_index_row(self, TABLE_DONE_WORK, query->role, done_after);
        const char *key =
            !due || (done && store_key_number(done) < store_key_number(due)) ? done : due;
        changes.more = key && (changes.work.count == PAGE_COUNT_MAX ||
                               store_bytes_read(self->store) > size_limit);
        if (!key || changes.more)
            return changes;
        changes.next = store_key_number(key);
        const char *id = catalog_indexed_session(self, key);
        session_t session;
        if (id && catalog_session(self, id, &session) == ROW_FOUND)
            *LIST_PUSH(self->scratch, &changes.work) = watchers_work(self, &session, query->role);
        else
            log_line("%s", catalog_damage(self, id ? id : key));
    }
}

/* The reply that a watch is due; of type MSG_UNKNOWN if there is none. */
static msg_t news_for(registry_t *self, open_watch_t *watcher)
{
    msg_t *query = watcher->query;
    if (query->type == MSG_WATCH_PLUGINS) {
        plugin_row_list_t rows = plugin_list_read(self);
        bool known = record_equal(&kind_plugin_row_list, &rows, &query->watch_plugins.known);
        return (msg_t){known ? MSG_UNKNOWN : MSG_PLUGINS, .plugins = {rows}};
    }
    watch_msg_t *watch = &query->watch;
    size_t bytes_read = store_bytes_read(self->store);
    changes_msg_t changes = read_changes(self, watch);
    bool must_end = self->watchers->needs_cursors && watcher->window.count;
    if (watch->since.known && changes.next == watch->after && !must_end)
        return (msg_t){0};
    changes.open = watch->standing && watch->since.known && !changes.more &&
                   !self->watchers->needs_cursors &&
                   !startup_gate_awaits(self->startup_gate, watch->role) &&
                   window_add(&watcher->window, self->store, bytes_read);
    watch->after = changes.next;
    return (msg_t){MSG_CHANGES, .changes = changes};
}

static void open_watch_free(void *object)
{
    open_watch_t *watcher = object;
    free(watcher->caller.from);
    free(watcher->query);
    free(watcher);
}

void watchers_notify(registry_t *self, unsigned roles)
{
    self->watchers->changed_roles |= roles;
}

int64_t watchers_cursor(const registry_t *self, role_t role)
{
    return self->watchers->cursors[role];
}

void watchers_ask_for_cursors(registry_t *self)
{
    self->watchers->needs_cursors = true;
}

static bool may_have_news(const registry_t *self, const open_watch_t *watcher)
{
    const msg_t *query = watcher->query;
    return !watcher->looked || self->watchers->needs_cursors ||
           (query->type == MSG_WATCH && self->watchers->changed_roles & 1U << query->watch.role);
}

void watchers_serve(registry_t *self)
{
    MAP_EACH (open_watch_t, watcher, self->watchers->waiting, self->scratch) {
        if (!may_have_news(self, watcher))
            continue;
        watcher->looked = true;
        msg_t news = news_for(self, watcher);
        if (!news.type)
            continue;
        header_t asked = caller_header(&watcher->caller);
        peer_reply(self->peer, &asked, &news, NULL);
        if (news.type == MSG_CHANGES && news.changes.open)
            continue;
        map_remove(self->watchers->waiting, asked.from);
        open_watch_free(watcher);
    }
    self->watchers->changed_roles = 0;
    self->watchers->needs_cursors = false;
}

/* Whether the watcher has had all the work that there was when it began. */
static bool has_caught_up(registry_t *self, const watch_msg_t *watch)
{
    const char *unread = next_index_row(self, TABLE_OPEN_WORK, watch->role, watch->after);
    return watch->since.known && (!unread || store_key_number(unread) > watch->since.value);
}

void on_watch(void *context, const envelope_t *in)
{
    registry_t *self = context;
    open_watch_t *watcher = map_get(self->watchers->waiting, in->header.from);
    if (!watcher)
        map_put(self->watchers->waiting, in->header.from, watcher = mem_alloc(sizeof *watcher));
    caller_set(&watcher->caller, &in->header);
    free(watcher->query);
    watcher->query = record_clone(&kind_msg, &in->msg);
    watcher->looked = false;
    watcher->window = (window_t){0};
    if (in->msg.type == MSG_WATCH_PLUGINS) {
        plugin_list_end_wait(self); /* `plugins` has sent its list, if it could */
        return;
    }
    const watch_msg_t *watch = &in->msg.watch;
    self->watchers->cursors[watch->role] =
        watch->after > watch->since.value ? watch->after : watch->since.value;
    if (startup_gate_awaits(self->startup_gate, watch->role) && has_caught_up(self, watch))
        startup_gate_note(self->startup_gate, watch->role);
}

void watchers_notify_all(registry_t *self)
{
    MAP_EACH (open_watch_t, watcher, self->watchers->waiting, self->scratch)
        watcher->looked = false;
}

static void watchers_close(void *object)
{
    struct watchers *self = object;
    map_destroy(&self->waiting, open_watch_free);
}

void watchers_open(registry_t *self)
{
    self->watchers = arena_alloc(self->arena, sizeof *self->watchers);
    self->watchers->waiting = map_new();
    arena_adopt(self->arena, self->watchers, watchers_close);
}
