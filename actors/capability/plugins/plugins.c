/* The plugins actor. The registry says which plugins there are and where each starts; the config
 * says what each runs. A plugin's command runs once for each event, in order. Its cursor moves only
 * after a run has succeeded, so each event is delivered at least once. */
#include "actors/capability/plugins/plugins.h"

#include "actors/capability/lib/keepers/keeper.h"
#include "proto/base/back_off.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/follower.h"
#include "proto/os/log.h"
#include "store/config/config.h"
#include "store/process/process.h"

#include <assert.h>
#include <inttypes.h>
#include <sys/stat.h>

enum {
    RUN_LIMIT_MS = 60 * SECOND_MS,
    BACK_OFF_FIRST_MS = 250,
    BACK_OFF_MAX_MS = 30 * SECOND_MS,
    /* With this much waiting the follow pauses, and the log holds the rest. */
    BACKLOG_SIZE_MAX = 256 * KIB,
    OUTPUT_TAIL_SIZE = 200,
    NONCE_SIZE = 8,
    RETRY_MS = 5000,
};

#define CURSOR_PREFIX "cursor/" /* with the plugin's name, its key in the store */

/* A stored cursor: `heard` is the seq of the last event handled. It is valid only while `row`
 * matches, which ends if the plugin is removed and added again, or the log is replaced. */
#define CURSOR_FIELDS(F) F(plugin_row, row, OPTIONAL) F(int64, heard, ALWAYS)
PRIVATE_RECORD(cursor, CURSOR_FIELDS);

typedef struct queued {
    STAILQ_ENTRY(queued) link;
    int64_t seq;
    event_type_t type;
    buf_t line;
} queued_event_t;

/* The plugins in the config, as of the last time that the file was valid. */
typedef struct {
    const char *path;
    config_program_list_t plugins;
    int64_t revision; /* rises with each good reading */
    err_t trouble;    /* empty unless the file is broken now */

    arena_t *arena;
    bool was_read;
    struct stat seen;
} plugin_config_t;

typedef struct {
    actor_t *actor;
    keepers_t *keepers;
    plugin_config_t config;
    map_t *plugins;           /* by name */
    plugin_row_list_t *known; /* the registry's list, as it last gave it */
    str_list_t ended;         /* the ids of the runs that this batch has seen the end of */
    request_t request;
    alarm_t retry;
} plugins_t;

/* One plugin: its follow of the log, the events that wait for it, and the run that is under way. */
typedef struct {
    plugins_t *owner;
    plugin_row_t *row;
    int64_t handled;  /* every event up to this seq is handled */
    int64_t revision; /* of the config, when the follow began */
    follower_t follower;
    STAILQ_HEAD(, queued) backlog;
    size_t backlog_size;

    char *run; /* the id of a keeper, NAME@SEQ.NONCE; NULL between runs */
    int failure_count;
    alarm_t back_off;
    char *trouble; /* why it is failing, or NULL */
} plugin_t;

/* The config. */

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_ino == other->st_ino && one->st_size == other->st_size &&
           one->st_ctim.tv_sec == other->st_ctim.tv_sec &&
           one->st_ctim.tv_nsec == other->st_ctim.tv_nsec;
}

/* Reads the file if it has changed, which invalidates pointers into `plugins`. */
static void plugin_config_refresh(plugin_config_t *self)
{
    struct stat now;
    if (stat(self->path, &now) != 0)
        now = (struct stat){0};
    if (self->was_read && is_same_file(&now, &self->seen) && !*self->trouble.text)
        return;
    self->was_read = true;
    self->seen = now;

    arena_t *arena = arena_new();
    config_t config;
    if (config_read(arena, self->path, &config, &self->trouble) != 0) {
        arena_destroy(&arena);
        return;
    }
    arena_destroy(&self->arena);
    self->arena = arena;
    self->plugins = config.plugins;
    self->trouble = (err_t){0};
    self->revision++;
}

static arena_t *scratch(const plugin_t *self)
{
    return self->owner->actor->scratch;
}

/* The plugin's entry in the config. NULL if it has been removed and the registry does not know
 * yet. */
static const config_program_t *program_of(const plugin_t *self)
{
    LIST_EACH (program, &self->owner->config.plugins)
        if (text_equal(program->name, self->row->name))
            return program;
    return NULL;
}

static bool wants(const plugin_t *self, event_type_t type)
{
    const config_program_t *program = program_of(self);
    return !program || !program->events.count ||
           str_list_has(&program->events, enum_name(&kind_event_type, type));
}

/* Failures. */

static void on_backed_off(void *context)
{
    /* The batch that this causes ends in plugin_advance. */
    (void)context;
}

static void back_off(plugin_t *self)
{
    int64_t delay_ms = back_off_ms(BACK_OFF_FIRST_MS, BACK_OFF_MAX_MS, self->failure_count++);
    peer_after(self->owner->actor->peer, &self->back_off, delay_ms, on_backed_off, NULL);
}

static void fail(plugin_t *self, const char *why)
{
    mem_assign(&self->trouble, text_repaired(scratch(self), why, strlen(why)));
    back_off(self);
}

static void recover(plugin_t *self)
{
    self->failure_count = 0;
    mem_assign(&self->trouble, NULL);
}

/* The follow. */

static void drop_first(plugin_t *self)
{
    queued_event_t *first = STAILQ_FIRST(&self->backlog);
    STAILQ_REMOVE_HEAD(&self->backlog, link);
    self->backlog_size -= first->line.size;
    buf_free(&first->line);
    free(first);
}

static void on_event(void *context, const event_t *event)
{
    plugin_t *self = context;
    if (event->type == EVENT_PROMPT)
        plugin_config_refresh(&self->owner->config);
    if (wants(self, event->type)) {
        queued_event_t *queued = mem_alloc(sizeof *queued);
        *queued = (queued_event_t){.seq = event->seq, .type = event->type};
        record_put_json(&queued->line, &kind_event, event);
        buf_putc(&queued->line, '\n');
        STAILQ_INSERT_TAIL(&self->backlog, queued, link);
        self->backlog_size += queued->line.size;
    }
    /* Stop on a change of config too: the rest of this page was filtered by the old `events`. */
    if (self->backlog_size >= BACKLOG_SIZE_MAX || self->revision != self->owner->config.revision)
        follower_stop(&self->follower);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    fail(context, refusal->reason);
}

static void follow(plugin_t *self)
{
    static const follower_ops_t ops = {.on_event = on_event, .on_refused = on_refused};
    const config_program_t *program = program_of(self);
    follow_msg_t query = {.after = self->follower.cursor, .wait = true};
    if (program && program->events.count) {
        /* Follow prompts too, since the config is checked for changes at each. */
        str_list_add(&query.types, enum_name(&kind_event_type, EVENT_PROMPT), scratch(self));
        LIST_EACH (type, &program->events)
            str_list_add(&query.types, *type, scratch(self));
    }
    follower_start(&self->follower, self->owner->actor->peer, &query, &ops, self);
}

/* Runs. */

static const char *cursor_key(const plugin_t *self)
{
    return arena_printf(scratch(self), CURSOR_PREFIX "%s", self->row->name);
}

static command_spec_t spec_of(const plugin_t *self, const config_program_t *program)
{
    arena_t *arena = scratch(self);
    const home_t *home = self->owner->actor->home;
    command_spec_t spec = {
        .folder = home->folder,
        .output = home_log(arena, home, arena_printf(arena, "plugin-%s", self->row->name)),
        .limit_ms = RUN_LIMIT_MS,
    };
    *LIST_PUSH(arena, &spec.argv) = program ? program->command : self->row->name;
    if (program) {
        LIST_EACH (argument, &program->args)
            *LIST_PUSH(arena, &spec.argv) = *argument;
        LIST_EACH (variable, &program->env)
            command_spec_default(&spec, *variable, arena);
    }
    if (getenv("HOME"))
        command_spec_default(&spec, arena_printf(arena, "HOME=%s", getenv("HOME")), arena);
    command_spec_default(&spec, "PATH=" DEFAULT_PATH, arena);
    return spec;
}

static void start_run(plugin_t *self, const config_program_t *program, const queued_event_t *event)
{
    assert(!self->run && event->seq > self->handled); /* one at a time, and in order */
    arena_t *arena = scratch(self);
    command_spec_t spec = spec_of(self, program);
    spec.input = (bytes_t){event->line.data, event->line.size};
    keeper_remove_output(spec.output);
    /* Each try has its own id, since the keeper of an earlier one may be staying for strays. */
    const char *id = arena_printf(arena, "%s@%" PRId64 ".%s", self->row->name, event->seq,
                                  hash_random_id(arena, NONCE_SIZE));
    err_t err;
    if (keeper_start(self->owner->keepers, id, &spec, &err) == 0)
        mem_assign(&self->run, id);
    else
        fail(self, err.text);
}

static int64_t seq_of_run(const char *id)
{
    return strtoll(strrchr(id, '@') + 1, NULL, 10);
}

static void move_cursor(plugin_t *self, int64_t seq)
{
    if (seq <= self->handled)
        return;
    self->handled = seq;
    store_put(self->owner->actor->store, cursor_key(self), &kind_cursor,
              &(cursor_t){*self->row, seq});
}

static const char *failure_text(const plugin_t *self, const claim_t *claim)
{
    arena_t *arena = scratch(self);
    command_spec_t spec = spec_of(self, program_of(self));
    bytes_t tail =
        keeper_read_output(arena, spec.output, -OUTPUT_TAIL_SIZE, OUTPUT_TAIL_SIZE).bytes;
    const char *line =
        text_line(arena, text_repaired(arena, tail.data, tail.size), 2 * OUTPUT_TAIL_SIZE);
    return arena_printf(arena, "on event %" PRId64 " it %s%s%s", seq_of_run(self->run),
                        command_spec_outcome(&spec, claim, arena), *line ? ": " : "", line);
}

/* A run's claim stays until the cursor is on disk, since a successor would learn from it alone that
 * the event was handled. */
static void forget_after_commit(plugins_t *self, const char *id)
{
    *LIST_PUSH(self->actor->scratch, &self->ended) = arena_strdup(self->actor->scratch, id);
}

/* Handles the end of the plugin's run, if it has ended. */
static void plugin_review(plugin_t *self)
{
    claim_t claim = keeper_inspect(self->owner->keepers, self->run);
    if (claim.phase == CLAIM_RUNNING)
        return;
    if (claim_succeeded(&claim)) {
        move_cursor(self, seq_of_run(self->run));
        recover(self);
    } else {
        fail(self, failure_text(self, &claim));
    }
    forget_after_commit(self->owner, self->run);
    mem_assign(&self->run, NULL);
}

static const queued_event_t *next_event(plugin_t *self)
{
    const queued_event_t *first = NULL;
    while ((first = STAILQ_FIRST(&self->backlog)) &&
           (first->seq <= self->handled || !wants(self, first->type))) {
        drop_first(self);
        recover(self);
    }
    return first;
}

/* Starts whatever is due. It is called after each commit, so that no event runs until the cursor is
 * past the one before. */
static void plugin_advance(plugin_t *self)
{
    plugin_config_t *config = &self->owner->config;
    if (!self->run && !alarm_is_set(&self->back_off) && next_event(self))
        plugin_config_refresh(config);
    if (self->revision != config->revision) {
        /* A change of config may fix a failing plugin, so retry at once. */
        self->revision = config->revision;
        alarm_cancel(&self->back_off);
        follower_stop(&self->follower);
    }
    if (alarm_is_set(&self->back_off))
        return;

    const queued_event_t *event = self->run ? NULL : next_event(self);
    const config_program_t *program = program_of(self);
    if (event && program) {
        start_run(self, program, event);
    } else if (event) {
        mem_assign(&self->trouble, NULL);
        back_off(self);
    }
    if (!self->follower.query && self->backlog_size < BACKLOG_SIZE_MAX / 2)
        follow(self);
}

/* Creating and freeing. */

static void adopt_runs(plugin_t *self)
{
    keepers_t *keepers = self->owner->keepers;
    const char *prefix = arena_printf(scratch(self), "%s@", self->row->name);
    str_list_t ids = keepers_list(keepers, scratch(self));
    LIST_EACH (id, &ids) {
        if (!text_starts(*id, prefix))
            continue;
        claim_t claim = keeper_inspect(keepers, *id);
        if (claim.phase == CLAIM_RUNNING)
            mem_assign(&self->run, *id);
        else if (claim_succeeded(&claim))
            move_cursor(self, seq_of_run(*id));
    }
}

/* Goes on from its stored cursor, and adopts a run that an earlier instance left. */
static plugin_t *plugin_new(plugins_t *owner, const plugin_row_t *row)
{
    plugin_t *self = mem_alloc(sizeof *self);
    *self = (plugin_t){
        .owner = owner, .row = record_clone(&kind_plugin_row, row), .handled = row->after};
    STAILQ_INIT(&self->backlog);
    cursor_t cursor;
    row_t found =
        store_get(owner->actor->store, cursor_key(self), &kind_cursor, &cursor, scratch(self));
    if (found == ROW_FOUND && record_equal(&kind_plugin_row, &cursor.row, row))
        self->handled = cursor.heard;
    adopt_runs(self);
    self->follower.cursor = self->handled;
    return self;
}

/* Leaves a run in progress to its keeper. */
static void plugin_free(void *object)
{
    plugin_t *self = object;
    follower_stop(&self->follower);
    alarm_cancel(&self->back_off);
    while (!STAILQ_EMPTY(&self->backlog))
        drop_first(self);
    free(self->row);
    free(self->run);
    free(self->trouble);
    free(self);
}

/* The seq up to which the plugin needs no event. A call also refreshes that for the next call. */
static int64_t plugin_cursor(plugin_t *self)
{
    if (!STAILQ_EMPTY(&self->backlog))
        return STAILQ_FIRST(&self->backlog)->seq - 1;
    /* A waiting follow does not advance past the events that it filters out. Restarting it does. */
    follower_stop(&self->follower);
    return self->follower.cursor;
}

/* The actor. */

static void on_keeper_change(void *state, const char *id)
{
    plugins_t *self = state;
    MAP_EACH (plugin_t, plugin, self->plugins, self->actor->scratch) {
        if (text_equal(plugin->run, id)) {
            plugin_review(plugin);
            return;
        }
    }
    /* A keeper of no plugin is left to finish, and is adopted if its plugin comes back first. */
    if (keeper_inspect(self->keepers, id).phase != CLAIM_RUNNING)
        forget_after_commit(self, id);
}

static bool is_listed(const plugin_row_list_t *rows, const plugin_row_t *row)
{
    LIST_EACH (listed, rows)
        if (record_equal(&kind_plugin_row, listed, row))
            return true;
    return false;
}

static void reconcile(plugins_t *self, const plugin_row_list_t *rows)
{
    actor_t *actor = self->actor;
    plugin_config_refresh(&self->config);
    MAP_EACH (plugin_t, plugin, self->plugins, actor->scratch) {
        if (!is_listed(rows, plugin->row)) {
            map_remove(self->plugins, plugin->row->name);
            plugin_free(plugin);
        }
    }
    LIST_EACH (row, rows)
        if (name_is_valid(row->name) && !map_get(self->plugins, row->name))
            map_put(self->plugins, row->name, plugin_new(self, row));

    STORE_EACH (key, actor->store, CURSOR_PREFIX, actor->scratch)
        if (!map_get(self->plugins, key + strlen(CURSOR_PREFIX)))
            store_delete(actor->store, key);
    str_list_t ids = keepers_list(self->keepers, actor->scratch);
    LIST_EACH (id, &ids)
        on_keeper_change(self, *id);
}

static void on_reply(void *state, const envelope_t *in);

static void ask(plugins_t *self, const msg_t *msg)
{
    peer_ask(self->actor->peer, &self->request, NAME_REGISTRY, msg, NULL, on_reply, self);
}

static void watch(void *state)
{
    plugins_t *self = state;
    ask(self, &(msg_t){MSG_WATCH_PLUGINS, .watch_plugins.known = *self->known});
}

static void on_reply(void *state, const envelope_t *in)
{
    plugins_t *self = state;
    if (in->msg.type == MSG_PLUGINS) {
        free(self->known);
        self->known = record_clone(&kind_plugin_row_list, &in->msg.plugins.plugins);
        reconcile(self, self->known);
    }
    if (in->msg.type == MSG_REFUSED) {
        log_line("the registry refused: %s", in->msg.refused.reason);
        peer_after(self->actor->peer, &self->retry, RETRY_MS, watch, self);
    } else {
        watch(self);
    }
}

static void register_plugins(plugins_t *self)
{
    msg_t msg = {.type = MSG_ENLIST};
    LIST_EACH (program, &self->config.plugins)
        *LIST_PUSH(self->actor->scratch, &msg.enlist.plugins) = program->name;
    ask(self, &msg);
}

static void on_checkup(void *state, const envelope_t *in)
{
    plugins_t *self = state;
    actor_t *actor = self->actor;
    plugin_config_t *config = &self->config;
    msg_t msg = {.type = MSG_HEALTH};
    plugin_config_refresh(config);
    if (*config->trouble.text)
        *LIST_PUSH(actor->scratch, &msg.health.rows) =
            (health_t){.name = NAME_PLUGINS, .trouble = config->trouble.text};
    MAP_EACH (plugin_t, plugin, self->plugins, actor->scratch)
        if (plugin->trouble)
            *LIST_PUSH(actor->scratch, &msg.health.rows) =
                (health_t){.name = plugin->row->name, .trouble = plugin->trouble};
    peer_reply(actor->peer, &in->header, &msg, NULL);
}

static void on_list_cursors(void *state, const envelope_t *in)
{
    plugins_t *self = state;
    actor_t *actor = self->actor;
    msg_t msg = {.type = MSG_PLUGINS};
    MAP_EACH (plugin_t, plugin, self->plugins, actor->scratch) {
        plugin_row_t *row = LIST_PUSH(actor->scratch, &msg.plugins.plugins);
        *row = *plugin->row;
        row->after = plugin_cursor(plugin);
    }
    peer_reply(actor->peer, &in->header, &msg, NULL);
}

/* If a cursor could not be saved, the one in memory serves, and a successor has the run's claim. */
static void settle(void *state, const err_t *failure)
{
    plugins_t *self = state;
    LIST_EACH (id, &self->ended)
        if (!failure)
            keeper_remove(self->keepers, *id);
    self->ended = (str_list_t){0};
    MAP_EACH (plugin_t, plugin, self->plugins, self->actor->scratch)
        if (!self->actor->leaving)
            plugin_advance(plugin);
}

static void destroy(void *state)
{
    plugins_t *self = state;
    request_cancel(&self->request);
    alarm_cancel(&self->retry);
    map_destroy(&self->plugins, plugin_free);
    keepers_close(&self->keepers);
    arena_destroy(&self->config.arena);
    free(self->known);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    plugins_t *self = mem_alloc(sizeof *self);
    *self = (plugins_t){
        .actor = actor,
        .config.path = actor->home->config,
        .plugins = map_new(),
        .known = mem_alloc(sizeof *self->known),
    };
    self->keepers = keepers_open(actor->home, actor->poller, &actor->peer->alarms, NAME_PLUGINS,
                                 on_keeper_change, self, err);
    if (!self->keepers) {
        destroy(self);
        return NULL;
    }
    plugin_config_refresh(&self->config);
    /* A broken config lists no plugins. Registering that would lose every plugin's cursor. */
    if (*self->config.trouble.text)
        watch(self);
    else
        register_plugins(self);
    return self;
}

const behaviour_t plugins_behaviour = {
    .role = NAME_PLUGINS,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .handlers[MSG_CHECKUP] = on_checkup,
    .handlers[MSG_LIST_CURSORS] = on_list_cursors,
    .settle = settle,
};
