#include "actors/capability/plugins/plugin.h"

#include "proto/base/back_off.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "store/process/process.h"

#include <assert.h>
#include <inttypes.h>

enum {
    RUN_LIMIT_MS = 60 * SECOND_MS,
    BACK_OFF_FIRST_MS = 250,
    BACK_OFF_MAX_MS = 30 * SECOND_MS,
    /* With this much waiting the follow pauses, and the log holds the rest. */
    BACKLOG_SIZE_MAX = 256 * KIB,
    OUTPUT_TAIL_SIZE = 200,
    NONCE_SIZE = 8,
};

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

static arena_t *scratch(const plugin_t *self)
{
    return self->shared->actor->scratch;
}

/* The plugin's entry in the config. NULL if it has been removed and the registry does not know
 * yet. */
static const config_program_t *program_of(const plugin_t *self)
{
    LIST_EACH (program, &self->shared->config.plugins)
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
    peer_after(self->shared->actor->peer, &self->back_off, delay_ms, on_backed_off, NULL);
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
        plugin_config_refresh(&self->shared->config);
    if (wants(self, event->type)) {
        queued_event_t *queued = mem_alloc(sizeof *queued);
        *queued = (queued_event_t){.seq = event->seq, .type = event->type};
        record_put_json(&queued->line, &kind_event, event);
        buf_putc(&queued->line, '\n');
        STAILQ_INSERT_TAIL(&self->backlog, queued, link);
        self->backlog_size += queued->line.size;
    }
    /* Stop on a change of config too: the rest of this page was filtered by the old `events`. */
    if (self->backlog_size >= BACKLOG_SIZE_MAX || self->revision != self->shared->config.revision)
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
    follower_start(&self->follower, self->shared->actor->peer, &query, &ops, self);
}

/* Runs. */

static const char *cursor_key(const plugin_t *self)
{
    return arena_printf(scratch(self), CURSOR_PREFIX "%s", self->row->name);
}

static command_spec_t spec_of(const plugin_t *self, const config_program_t *program)
{
    arena_t *arena = scratch(self);
    const home_t *home = self->shared->actor->home;
    command_spec_t spec = {
        .folder = home->folder,
        .output = home_log(arena, home, arena_printf(arena, "plugin-%s", self->row->name)),
        .limit_ms = RUN_LIMIT_MS,
        .memory_max = self->shared->config.memory_max,
    };
    *LIST_PUSH(arena, &spec.argv) = program ? program->command : self->row->name;
    if (program) {
        LIST_PUSH_ALL(arena, &spec.argv, &program->args);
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
    if (keeper_start(self->shared->keepers, id, &spec, &err) == 0)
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
    store_put(self->shared->actor->store, cursor_key(self), &kind_cursor,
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

void plugin_end_run(plugin_t *self, const claim_t *claim)
{
    assert(self->run && claim->phase != CLAIM_RUNNING);
    if (claim_succeeded(claim)) {
        move_cursor(self, seq_of_run(self->run));
        recover(self);
    } else {
        fail(self, failure_text(self, claim));
    }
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

void plugin_advance(plugin_t *self)
{
    plugin_config_t *config = &self->shared->config;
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
    keepers_t *keepers = self->shared->keepers;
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

plugin_t *plugin_new(plugin_context_t *shared, const plugin_row_t *row)
{
    plugin_t *self = mem_alloc(sizeof *self);
    *self = (plugin_t){
        .shared = shared, .row = record_clone(&kind_plugin_row, row), .handled = row->after};
    STAILQ_INIT(&self->backlog);
    cursor_t cursor;
    row_t found =
        store_get(shared->actor->store, cursor_key(self), &kind_cursor, &cursor, scratch(self));
    if (found == ROW_FOUND && record_equal(&kind_plugin_row, &cursor.row, row))
        self->handled = cursor.heard;
    adopt_runs(self);
    self->follower.cursor = self->handled;
    return self;
}

void plugin_free(void *object)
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

int64_t plugin_cursor(plugin_t *self)
{
    if (!STAILQ_EMPTY(&self->backlog))
        return STAILQ_FIRST(&self->backlog)->seq - 1;
    /* A waiting follow does not advance past the events that it filters out. Restarting it does. */
    follower_stop(&self->follower);
    return self->follower.cursor;
}
