#include "store/config/models.h"

#include "proto/base/map.h"
#include "proto/base/text.h"
#include "store/config/provider.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    int64_t context; /* the most that a request may hold */
    int64_t output_max;
    double input, output, cached, cache_write; /* 0 if unknown */
} listed_t;

/* List prices at the lowest tier, as of MODELS_DATE, from platform.claude.com/docs, models.dev and
 * docs.litellm.ai. Haiku 5.5 has no price here, since it changes fivefold within a common size. */
/* clang-format off */
static const listed_t table[] = {
    {"openai/gpt-6.1-sol",           922000, 128000,  2,    10,   0.1,    2.5},
    {"openai/gpt-6-astra",           922000, 128000, 10,    50,   1,     12.5},
    {"openai/gpt-6-sol",             922000, 128000,  2,    10,   0.2,    2.5},
    {"openai/gpt-6-luna",            922000, 128000,  0.1,   0.5, 0.01,   0.125},
    {"openai/gpt-5.5",               922000, 128000,  5,    30,   0.5,    0},
    {"openai/gpt-5.4",               922000, 128000,  2.5,  15,   0.25,   0},
    {"openai/gpt-5.4-mini",          272000, 128000,  0.75,  4.5, 0.075,  0},
    {"openai/gpt-5.3-codex",         272000, 128000,  1.75, 14,   0.175,  0},
    {"openai/gpt-5",                 272000, 128000,  1.25, 10,   0.125,  0},
    {"openai/gpt-5-mini",            272000, 128000,  0.25,  2,   0.025,  0},
    {"openai/gpt-4.1",              1047576,  32768,  2,     8,   0.5,    0},
    {"openai/gpt-4o",                128000,  16384,  2.5,  10,   1.25,   0},
    {"anthropic/claude-fable-5-1",  1000000, 128000, 10,    50,   0.25,  12.5},
    {"anthropic/claude-opus-5-5",   1000000, 128000,  4,    20,   0.2,    5},
    {"anthropic/claude-sonnet-5-5", 1000000, 128000,  2,    10,   0.1,    2.5},
    {"anthropic/claude-haiku-5-5",  1000000, 128000,  0,     0,   0,      0},
    {"anthropic/claude-opus-5",     1000000, 128000,  5,    25,   0.5,    6.25},
    {"anthropic/claude-sonnet-5",   1000000, 128000,  2,    10,   0.2,    2.5},
    {"anthropic/claude-opus-4-8",   1000000, 128000,  5,    25,   0.5,    6.25},
    {"anthropic/claude-sonnet-4-6", 1000000,  64000,  3,    15,   0.3,    3.75},
    {"anthropic/claude-sonnet-4-5",  200000,  64000,  3,    15,   0.3,    3.75},
    {"anthropic/claude-haiku-4-5",   200000,  64000,  1,     5,   0.1,    1.25},
    {"openrouter/anthropic/claude-sonnet-5.5",
                                    1000000, 128000,  2,    10,   0.1,    2.5},
};
/* clang-format on */

const char *models_default(arena_t *arena, const config_t *config, err_t *err)
{
    const char *named = getenv("TROUPE_MODEL");
    if (named && *named) {
        if (config_is_model_name(named))
            return text_repaired(arena, named, strlen(named));
        err_set(err, "TROUPE_MODEL is \"%s\"; it must be PROVIDER/NAME, such as ollama/qwen3",
                named);
        return NULL;
    }
    if (config->model)
        return config->model;
    provider_list_t providers = provider_all(arena, config);
    LIST_EACH (provider, &providers)
        if (provider->default_model && provider_has_key(provider))
            return provider->default_model;
    str_list_t variables = provider_key_variables(arena, &(config_t){0});
    err_set(err,
            "no model is set up; set %s, or name a model such as ollama/qwen3 with --model, "
            "TROUPE_MODEL or \"model\" in %s",
            str_list_join(&variables, " or ", arena), config->path);
    return NULL;
}

/* Anthropic also names a model with its date, as in claude-haiku-4-5-20251001. */
static bool is_named(const listed_t *listed, const char *name)
{
    if (!text_starts(name, listed->name))
        return false;
    const char *rest = name + strlen(listed->name);
    return !*rest || (text_starts(rest, "-20") && strlen(rest) == strlen("-YYYYMMDD"));
}

static dollars_t dollars(double value)
{
    return (dollars_t){value > 0, value};
}

/* `given` is the config's entry for it, or NULL. */
static config_model_t describe(const char *name, const config_model_t *given)
{
    config_model_t model = {.name = name};
    for (const listed_t *row = table; row < table + ARRAY_COUNT(table); row++) {
        price_t price = {dollars(row->input), dollars(row->output), dollars(row->cached),
                         dollars(row->cache_write)};
        if (is_named(row, name))
            model = (config_model_t){name, row->context, row->output_max, price};
    }
    if (given && given->context)
        model.context = given->context;
    if (given && given->output_max)
        model.output_max = given->output_max;
    if (given && given->price.input.known)
        model.price = given->price;
    return model;
}

config_model_t models_describe(const config_t *config, const char *name)
{
    LIST_EACH (given, &config->models)
        if (text_equal(given->name, name))
            return describe(name, given);
    return describe(name, NULL);
}

model_list_t models_describe_each(arena_t *arena, const config_t *config, const str_list_t *names)
{
    map_t *given = map_new();
    LIST_EACH (model, &config->models)
        map_put(given, model->name, model);
    model_list_t models = {0};
    LIST_EACH (name, names)
        *LIST_PUSH(arena, &models) = describe(*name, map_get(given, *name));
    map_destroy(&given, NULL);
    return models;
}

str_list_t models_available(arena_t *arena, const config_t *config)
{
    str_list_t names = {0};
    if (config->model)
        *LIST_PUSH(arena, &names) = config->model;
    LIST_EACH (given, &config->models)
        if (!text_equal(given->name, config->model))
            *LIST_PUSH(arena, &names) = given->name;
    for (size_t i = 0; i < ARRAY_COUNT(table); i++) {
        const provider_t *provider = provider_of(arena, config, table[i].name, &(err_t){0});
        if (provider && provider_has_key(provider))
            str_list_add(&names, table[i].name, arena);
    }
    return names;
}
