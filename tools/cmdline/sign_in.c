#include "tools/cmdline/sign_in.h"

#include "proto/base/text.h"
#include "store/config/models.h"
#include "store/config/provider.h"
#include "store/config/saved_keys.h"
#include "tools/cmdline/output.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum { LINE_SIZE_MAX = 16 * KIB };

/* Returns the typed line without the space around it, or "" at the end of the input. */
static const char *ask(arena_t *arena, const char *question, bool is_secret)
{
    char buffer[LINE_SIZE_MAX];
    const char *line;
    if (is_secret && isatty(STDIN_FILENO)) {
        line = getpass(text_escaped(arena, question));
    } else {
        fputs(text_escaped(arena, question), stderr);
        line = fgets(buffer, sizeof buffer, stdin);
    }
    return text_line(arena, line ? line : "", LINE_SIZE_MAX);
}

/* The provider of the model that the user has set. If they have set none, it asks them. */
static const provider_t *choose_provider(cli_t *cli, const config_t *config)
{
    if (models_name_default(config)) {
        const char *model = models_default(cli->arena, config, &cli->err);
        return model ? provider_of(cli->arena, config, model, &cli->err) : NULL;
    }
    provider_list_t all = provider_all(cli->arena, config);
    str_list_t names = {0};
    LIST_EACH (provider, &all)
        if (provider->default_model)
            *LIST_PUSH(cli->arena, &names) = provider->name;
    const char *choices = str_list_join(&names, ", ", cli->arena);
    const char *name =
        ask(cli->arena, ARENA_CONCAT(cli->arena, "Provider (", choices, "): "), false);
    if (str_list_has(&names, name))
        return provider_of(cli->arena, config, name, &cli->err);
    err_set(&cli->err, "that is none of %s; for another, set \"model\" in %s first", choices,
            config->path);
    return NULL;
}

static bool can_be_key(const char *text)
{
    const char *end = text;
    while (isgraph((unsigned char)*end))
        end++;
    return end > text && !*end;
}

int sign_in(cli_t *cli)
{
    config_t config;
    const provider_t *provider =
        cli_config(cli, &config) == 0 ? choose_provider(cli, &config) : NULL;
    if (!provider)
        return -1;
    if (!provider->key_env || provider_key_source(provider) || provider->key_command) {
        say(STYLE_PLAIN, "The provider %s %s", provider->name,
            provider_has_key(provider) ? "has a key already, from the environment or the config"
                                       : "takes no key");
        return EXIT_SUCCESS;
    }
    const char *key =
        ask(cli->arena, ARENA_CONCAT(cli->arena, "The API key of ", provider->name, ": "), true);
    if (!can_be_key(key))
        return err_set(&cli->err, "a key is one word of visible ASCII; copy it again");
    if (home_make(cli->arena, &cli->home, &cli->err) != 0 ||
        saved_key_put(cli->arena, provider->base_url, key, &cli->err) != 0)
        return -1;
    say(STYLE_PLAIN, "The key is saved in %s/keys, where only you can read it", cli->home.folder);
    return EXIT_SUCCESS;
}
