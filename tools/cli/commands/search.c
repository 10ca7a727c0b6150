/* troupe search: hits are printed as they are found, so that the latest come at once. */
#include "tools/client/sessions/search.h"
#include "proto/base/search/words.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tools/client/format.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/table.h"

#include <sys/param.h>

static struct {
    bool json;
    bool here;
    int64_t limit;
} given;

typedef struct {
    cli_t *cli;
    table_t table; /* its arena lasts for one page */
    words_t *words;
    search_t search;
    int64_t count;
    int result;
} searcher_t;

enum { COLUMNS_BEFORE_TEXT = 48, TEXT_SIZE_MIN = 32 };

static const column_t columns[] = {
    {.heading = "SESSION"},
    {"NAME", .width_max = 14, .spare = 1},
    {"TURN", .right = true},
    {"WHEN", .right = true, .spare = 2},
    {"IN", .spare = 3},
    {.heading = "TEXT"},
    {0},
};

/* A terminal cuts a long row, and must not cut off the words. */
static void add_row(searcher_t *self, const hit_t *hit)
{
    arena_t *arena = self->table.arena;
    size_t room = MAX(out_columns(), COLUMNS_BEFORE_TEXT + TEXT_SIZE_MIN) - COLUMNS_BEFORE_TEXT;
    TABLE_ROW(&self->table, hit->session, hit->name,
              format_number(arena, (maybe_t){true, hit->turn}), format_age(arena, hit->time),
              hit->kind,
              out_is_terminal() ? words_excerpt(self->words, arena, hit->text, room) : hit->text);
}

static void on_hits(void *context, const hit_list_t *hits)
{
    searcher_t *self = context;
    LIST_EACH (hit, hits) {
        if (given.json) {
            buf_putc(out_buffer(), self->count ? ',' : '[');
            record_put_json(out_buffer(), &kind_hit, hit);
        } else {
            add_row(self, hit);
        }
        if (++self->count == given.limit) {
            search_stop(&self->search);
            break;
        }
    }
    table_print(&self->table);
    arena_clear(self->table.arena);
}

static void on_end(void *context, const err_t *err)
{
    searcher_t *self = context;
    if (err)
        self->result = err_set(&self->cli->err, "%s", err->text);
}

static void sum_up(const searcher_t *self)
{
    if (given.json)
        buf_puts(out_buffer(), self->count ? "]\n" : "[]\n");
    else if (!self->count)
        say(STYLE_DIM, "No prompt, reply or command%s has all of those words",
            given.here ? " in this folder" : "");
    else if (out_is_terminal())
        say(STYLE_DIM, "`troupe attach SESSION` goes on with one");
}

static int run(cli_t *cli)
{
    static const search_ops_t ops = {on_hits, on_end};
    search_msg_t query = {0};
    LIST_EACH (word, &cli->operands)
        *LIST_PUSH(cli->arena, &query.words) = text_repaired(cli->arena, *word, strlen(*word));
    searcher_t self = {cli, {.columns = columns}, .words = words_new(cli->arena, &query.words)};
    if (!self.words)
        return cli_usage(cli, "there is no word to look for");
    if (given.here && !(query.cwd = file_real_folder(cli->arena, ".", &cli->err)))
        return -1;
    if (cli_connect(cli) != 0)
        return -1;
    self.table.arena = arena_new();
    search_start(&self.search, cli->client, query, &ops, &self);
    while (search_is_running(&self.search) && self.result == 0)
        if (cli_step(cli) != 0)
            self.result = -1;
    search_stop(&self.search);
    if (self.result == 0)
        sum_up(&self);
    arena_destroy(&self.table.arena);
    return self.result;
}

const command_t command_search = {
    .name = "search",
    .operands = "WORDS...",
    .operand_min = 1,
    .operand_max = OPERANDS_ANY,
    .summary = "Find prompts, replies and commands, latest first",
    .details = "A hit has all the words, in any order, whatever their case or accents.\n"
               "Put -- before a word that starts with a dash.",
    .example = "troupe search --here flaky test",
    .options =
        (const option_t[]){
            {"here", 0, NULL, option_flag, &given.here, "Only in this folder's sessions"},
            {"limit", 'n', "N", option_count, &given.limit, "Only the latest N"},
            {"json", 0, NULL, option_flag, &given.json, "Print a JSON array"},
            {0},
        },
    .run = run,
};
