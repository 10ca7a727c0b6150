#include "store/config/models.h"

#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "store/config/provider.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The table. */

extern const char models_json[]; /* the build makes it of models.json */

/* It lasts as long as the process. */
static struct {
    arena_t *arena;
    config_t config;
} table;

static void parse_table(void)
{
    table.arena = arena_new();
    bytes_t text = {models_json, strlen(models_json)};
    int result = config_parse(table.arena, "models.json", text, &table.config, &(err_t){0});
    assert(result == 0 && !table.config.warnings.count);
}

static const model_list_t *listed_models(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse_table);
    return &table.config.models;
}

/* Anthropic also names a model with its date, as in claude-haiku-4-5-20251001. */
static bool is_name_of(const char *name, const char *model)
{
    if (!text_starts(name, model))
        return false;
    const char *rest = name + strlen(model);
    return !*rest || (text_starts(rest, "-20") && strlen(rest) == strlen("-YYYYMMDD"));
}

/* `given` is the config's entry for it, or NULL. A price in the config replaces the table's price
 * for long requests too. */
static config_model_t describe(const char *name, const config_model_t *given)
{
    config_model_t model = {0};
    LIST_EACH (listed, listed_models())
        if (is_name_of(name, listed->name))
            model = *listed;
    model.name = name;
    if (!given)
        return model;
    if (given->price.input.known)
        model.price = given->price;
    if (given->price.input.known || given->terms.long_from)
        model.terms = given->terms;
    if (given->context)
        model.context = given->context;
    if (given->output_max)
        model.output_max = given->output_max;
    model.terms.context_is_set = given->context;
    model.terms.output_is_set = given->output_max;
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

/* Names. */

/* A short name may have a slash too, as those of OpenRouter's models do. */
static bool is_full_name(arena_t *arena, const config_t *config, const char *name)
{
    return name && config_is_model_name(name) &&
           provider_exists(arena, config, arena_copy(arena, name, strcspn(name, "/")));
}

str_list_t models_available(arena_t *arena, const config_t *config)
{
    str_list_t names = {0};
    if (is_full_name(arena, config, config->model))
        *LIST_PUSH(arena, &names) = config->model;
    LIST_EACH (given, &config->models)
        if (!names.count || !text_equal(given->name, names.items[0]))
            *LIST_PUSH(arena, &names) = given->name;
    LIST_EACH (name, &config->fallback)
        if (is_full_name(arena, config, *name))
            str_list_add(&names, *name, arena);
    LIST_EACH (listed, listed_models()) {
        const provider_t *provider = provider_of(arena, config, listed->name, &(err_t){0});
        if (provider && provider_has_key(provider))
            str_list_add(&names, listed->name, arena);
    }
    return names;
}

str_list_t models_completions(arena_t *arena, const str_list_t *names, const char *typed)
{
    str_list_t full = {0};
    str_list_t shorts = {0};
    LIST_EACH (name, names) {
        const char *slash = strchr(*name, '/');
        if (text_starts(*name, typed))
            *LIST_PUSH(arena, &full) = *name;
        else if (slash && text_starts(slash + 1, typed))
            *LIST_PUSH(arena, &shorts) = slash + 1;
    }
    return full.count ? full : shorts;
}

/* The full names that a short one could stand for among these models. Their own short names are
 * added to `shorts`. */
static str_list_t candidates_among(arena_t *arena, const str_list_t *models, const char *name,
                                   str_list_t *shorts)
{
    str_list_t found = {0};
    LIST_EACH (model, models) {
        const char *own = strchr(*model, '/') + 1;
        *LIST_PUSH(arena, shorts) = own;
        if (is_name_of(name, own))
            str_list_add(&found, arena_printf(arena, "%.*s%s", (int)(own - *model), *model, name),
                         arena);
    }
    return found;
}

const char *models_resolve(arena_t *arena, const config_t *config, const char *name, err_t *err)
{
    if (is_full_name(arena, config, name))
        return name;
    str_list_t models = models_available(arena, config);
    if (is_full_name(arena, config, getenv("TROUPE_MODEL")))
        *LIST_PUSH(arena, &models) = getenv("TROUPE_MODEL");
    str_list_t shorts = {0};
    str_list_t found = candidates_among(arena, &models, name, &shorts);
    if (!found.count) {
        models = (str_list_t){0};
        LIST_EACH (listed, listed_models())
            *LIST_PUSH(arena, &models) = listed->name;
        found = candidates_among(arena, &models, name, &shorts);
    }
    if (found.count == 1)
        return found.items[0];
    if (found.count)
        err_set(err, "the model %s could be %s; give its provider too", name,
                str_list_join(&found, " or ", arena));
    else if (config_is_model_name(name))
        return name; /* provider_of says what is wrong with it */
    else
        err_set(err,
                "no model that troupe knows is named \"%.200s\"; give it as PROVIDER/NAME, such as "
                "ollama/qwen3%s",
                name, typo_hint(arena, name, &shorts));
    return NULL;
}

static bool has_provider_of(const char *model, const char *other)
{
    return strncmp(model, other, strcspn(other, "/") + 1) == 0;
}

const char *models_at_hand(arena_t *arena, const config_t *config, const char *in_use,
                           const char *name)
{
    const char *family = ARENA_CONCAT(arena, "/claude-", name, "-");
    if (strstr(in_use, family))
        return in_use;
    str_list_t available = models_available(arena, config);
    const char *best = NULL;
    LIST_EACH (model, &available)
        if (strstr(*model, family) &&
            (!best || (has_provider_of(*model, in_use) && !has_provider_of(best, in_use))))
            best = *model;
    if (best)
        return best;

    const char *full = models_resolve(arena, config, name, &(err_t){0});
    const provider_t *provider = full ? provider_of(arena, config, full, &(err_t){0}) : NULL;
    bool is_set_up = provider && (provider_has_key(provider) || has_provider_of(full, in_use) ||
                                  str_list_has(&available, full));
    return is_set_up ? full : NULL;
}

int models_resolve_setup(arena_t *arena, const config_t *config, setup_t *setup, err_t *err)
{
    if (setup->model) {
        setup->model = models_resolve(arena, config, setup->model, err);
        if (!setup->model)
            return -1;
    }
    LIST_EACH (name, &setup->fallback) {
        *name = models_resolve(arena, config, *name, err);
        if (!*name)
            return err_wrap(err, "--fallback");
    }
    return 0;
}

const char *models_name_default(const config_t *config)
{
    const char *named = getenv("TROUPE_MODEL");
    return named && *named ? named : config->model;
}

const char *models_default(arena_t *arena, const config_t *config, err_t *err)
{
    const char *name = models_name_default(config);
    if (name) {
        const char *model =
            models_resolve(arena, config, text_repaired(arena, name, strlen(name)), err);
        if (!model)
            err_wrap(err, "%s", name == config->model ? config->path : "TROUPE_MODEL");
        return model;
    }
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
