/* troupe ls: sessions, printed a page at a time, so that the first come at once. */
#include "proto/base/json.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/review/review.h"
#include "proto/session/session.h"
#include "tools/client/format.h"
#include "tools/client/listing.h"
#include "tools/client/sessions/summary.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/table.h"

#include <inttypes.h>

static struct {
    bool json;
    bool here;
    bool waiting;
    bool review;
    int64_t limit;
} given;

typedef struct {
    cli_t *cli;
    table_t table; /* its arena lasts for one page */
    map_t *listed; /* ids, since one that changes meanwhile comes again */
    int64_t waiting_count;
    int64_t review_count;
    int64_t failed_count;
    listing_t listing;
    int result;
} lister_t;

enum { COLUMN_STATUS = 2, NOTE_SIZE_MAX = 240 };

static const column_t columns[] = {
    {.heading = "ID"},
    {"NAME", .width_max = 14, .spare = 1},
    {.heading = "STATUS"},
    {"UPDATED", .right = true, .spare = 2},
    {"COST", .right = true, .spare = 4},
    {"FOLDER", .width_max = 14, .spare = 3},
    {.heading = "TITLE"},
    {0},
};

static const char *title_of(arena_t *arena, const session_t *session)
{
    const char *kind = session->parent ? "subagent" : session->agent;
    const char *title = session->title ? session->title : "";
    if (session->kind.name)
        kind = ARENA_CONCAT(arena, "subagent ", session->kind.name);
    return kind ? arena_printf(arena, "[%s] %s", kind, title) : session->title;
}

/* The size and the verdict of work that waits for review, and then any note; or NULL. */
static const char *note_on(arena_t *arena, const session_t *session)
{
    const char *changes = summary_changes(arena, session);
    const char *check = summary_check(session);
    const char *note = summary_note(arena, session);
    str_list_t parts = {0};
    if (review_is_awaited(session))
        *LIST_PUSH(arena, &parts) = changes ? changes : "not merged";
    if (check && (parts.count || text_equal(check, "failed")))
        *LIST_PUSH(arena, &parts) = ARENA_CONCAT(arena, "check ", check);
    if (note)
        *LIST_PUSH(arena, &parts) = note;
    return parts.count ? text_line(arena, str_list_join(&parts, ", ", arena), NOTE_SIZE_MAX) : NULL;
}

/* A pipe gets one line for each session, and a terminal its note on a second. */
static void add_row(table_t *table, const session_t *session, bool is_nested)
{
    arena_t *arena = table->arena;
    const char *folder = session_origin(session);
    const char *title = title_of(arena, session);
    const char *note = note_on(arena, session);
    bool is_below = note && out_is_terminal();
    if (note && !is_below)
        title = arena_printf(arena, "%s (%s)", title ? title : "-", note);
    const char *name = session->name;
    if (is_nested && out_is_terminal())
        name = ARENA_CONCAT(arena, "↳ ", name ? name : "");
    TABLE_ROW(table, session->id, name, summary_status(arena, session),
              format_age(arena, session->updated), format_cost(arena, session->cost),
              folder[1] ? basename(folder) : folder, title);
    style_t style = style_of_state(summary_state(session));
    table_style(table, COLUMN_STATUS, style);
    if (is_below)
        table_line(table, text_equal(summary_check(session), "failed") ? STYLE_BAD : style,
                   arena_printf(arena, "  └ %s", note));
}

static bool has_enough(const lister_t *self)
{
    return given.limit && (int64_t)map_count(self->listed) >= given.limit;
}

static void list_session(lister_t *self, const session_t *session)
{
    if (has_enough(self) || map_get(self->listed, session->id))
        return;
    if (given.json) {
        buf_putc(out_buffer(), map_count(self->listed) ? ',' : '[');
        summary_put_json(out_buffer(), self->table.arena, session);
        buf_putc(out_buffer(), '}');
    } else {
        add_row(&self->table, session, session->parent && map_get(self->listed, session->parent));
    }
    map_put(self->listed, session->id, self);
    /* A subagent's request is its parent's too. */
    self->waiting_count += !session->parent && session_is_waiting(session);
    self->review_count += review_is_awaited(session);
    self->failed_count += !session->parent && text_equal(summary_state(session), "failed");
}

static void on_page(void *context, const sessions_msg_t *page)
{
    lister_t *self = context;
    session_list_t sessions =
        given.json ? page->sessions : summary_nest(self->table.arena, &page->sessions);
    LIST_EACH (session, &sessions)
        list_session(self, session);
    table_print(&self->table);
    arena_clear(self->table.arena);
    LIST_EACH (damage, &page->damaged)
        say_warning(*damage);
    if (has_enough(self))
        listing_stop(&self->listing);
}

static void on_listed(void *context, const err_t *err)
{
    lister_t *self = context;
    if (err)
        self->result = err_set(&self->cli->err, "%s", err->text);
}

static void sum_up(const lister_t *self)
{
    if (!map_count(self->listed))
        say(STYLE_DIM, given.here || given.waiting || given.review
                           ? "No such sessions"
                           : "No sessions yet; `troupe run PROMPT` starts one");
    if (self->waiting_count && out_is_terminal())
        say(STYLE_NOTE, "%" PRId64 " waiting for you: `troupe attach ID` or `troupe answer ID`",
            self->waiting_count);
    if (self->review_count && out_is_terminal())
        say(STYLE_NOTE, "%" PRId64 " to review: `troupe diff ID`, and then `troupe merge ID`",
            self->review_count);
    if (self->failed_count && out_is_terminal())
        say(STYLE_BAD, "%" PRId64 " failed: `troupe show ID` says why", self->failed_count);
}

static int run(cli_t *cli)
{
    static const listing_ops_t ops = {on_page, .on_listed = on_listed};
    list_sessions_msg_t query = {
        .waiting = given.waiting, .review = given.review, .nested = !given.json};
    if (given.here && !(query.cwd = file_real_folder(cli->arena, ".", &cli->err)))
        return -1;
    if (cli_connect(cli) != 0)
        return -1;
    lister_t self = {
        .cli = cli, .table = {.arena = arena_new(), .columns = columns}, .listed = map_new()};
    listing_start(&self.listing, cli->client, query, &ops, &self);
    while (listing_is_running(&self.listing) && self.result == 0)
        if (cli_step(cli) != 0)
            self.result = -1;
    listing_stop(&self.listing);
    if (self.result == 0 && given.json)
        buf_puts(out_buffer(), map_count(self.listed) ? "]\n" : "[]\n");
    else if (self.result == 0)
        sum_up(&self);
    map_destroy(&self.listed, NULL);
    arena_destroy(&self.table.arena);
    return self.result;
}

const command_t command_ls = {
    .name = "ls",
    .summary = "List the sessions, latest first",
    .details = "It says what each waiting one asks, what waits for review, and why one failed or\n"
               "waits to try again. With both --waiting and --review it lists both kinds.",
    .example = "troupe ls --waiting",
    .options =
        (const option_t[]){
            {"here", 0, NULL, option_flag, &given.here, "Only those of this folder"},
            {"waiting", 0, NULL, option_flag, &given.waiting, "Only those that need an answer"},
            {"review", 0, NULL, option_flag, &given.review, "Only those with work to merge"},
            {"limit", 'n', "N", option_count, &given.limit, "Only the latest N"},
            {"json", 0, NULL, option_flag, &given.json, "Print a JSON array"},
            {0},
        },
    .run = run,
};
