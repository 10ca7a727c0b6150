/* troupe models: the models that the config and the environment make usable. */
#include "store/config/models.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "tools/client/format.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/table.h"

static bool given_json;

static const char *price_of(arena_t *arena, dollars_t price)
{
    return price.known ? arena_printf(arena, "$%g", price.value) : NULL;
}

static void put_long_price(buf_t *out, const model_terms_t *terms)
{
    const price_t *price = &terms->long_price;
    json_format(out, "{'above':%i,'input':%f,'output':%f", terms->long_from, price->input.value,
                price->output.value);
    if (price->cached.known)
        json_format(out, ",'cached':%f", price->cached.value);
    if (price->cache_write.known)
        json_format(out, ",'cache_write':%f", price->cache_write.value);
    buf_putc(out, '}');
}

static void print_json(const model_list_t *models, const char *chosen)
{
    buf_t *out = out_buffer();
    buf_putc(out, '[');
    LIST_EACH (model, models) {
        json_put_comma(out);
        json_format(out, "{'model':%s,'default':%b,'context':", model->name,
                    text_equal(model->name, chosen));
        json_format(out, model->context ? "%i" : "null", model->context);
        json_put_key(out, "output");
        json_format(out, model->output_max ? "%i" : "null", model->output_max);
        json_put_key(out, "price");
        if (model->price.input.known)
            record_put_json(out, &kind_price, &model->price);
        else
            buf_puts(out, "null");
        json_put_key(out, "long_price");
        if (model->terms.long_from)
            put_long_price(out, &model->terms);
        buf_puts(out, model->terms.long_from ? "}" : "null}");
    }
    buf_puts(out, "]\n");
}

static void print_table(arena_t *arena, const model_list_t *models, const char *chosen)
{
    static const column_t columns[] = {{.heading = "MODEL"},
                                       {"CONTEXT", .right = true},
                                       {"INPUT", .right = true},
                                       {"CACHED", .right = true, .spare = 1},
                                       {"OUTPUT", .right = true},
                                       {.heading = ""},
                                       {0}};
    table_t table = {.arena = arena, .columns = columns};
    LIST_EACH (model, models)
        TABLE_ROW(&table, model->name, format_tokens(arena, model->context),
                  price_of(arena, model->price.input), price_of(arena, model->price.cached),
                  price_of(arena, model->price.output),
                  text_equal(model->name, chosen) ? "default" : "");
    table_print(&table);
    say(STYLE_DIM, "Prices are for a million tokens; the built-in ones are of " MODELS_DATE ".\n"
                   "These need no PROVIDER/ if only one has the name. Any other model of a\n"
                   "provider works too, as PROVIDER/NAME.");
}

static int run(cli_t *cli)
{
    config_t config;
    if (cli_config(cli, &config) != 0 || cli_connect(cli) != 0)
        return -1;
    str_list_t names = models_available(cli->arena, &config);
    const char *chosen = models_default(cli->arena, &config, &cli->err);
    if (chosen)
        str_list_add(&names, chosen, cli->arena);
    else
        say_warning(cli->err.text);
    model_list_t models = models_describe_each(cli->arena, &config, &names);
    if (given_json)
        print_json(&models, chosen);
    else if (names.count)
        print_table(cli->arena, &models, chosen);
    return EXIT_SUCCESS;
}

const command_t command_models = {
    .name = "models",
    .summary = "List the models at hand, with their sizes and prices",
    .details = "They are the config's, and the well-known ones of each provider that has a key.",
    .example = "ANTHROPIC_API_KEY=... troupe models",
    .options =
        (const option_t[]){
            {"json", 0, NULL, option_flag, &given_json, "Print a JSON array"},
            {0},
        },
    .run = run,
};
