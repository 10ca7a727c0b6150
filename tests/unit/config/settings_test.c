#include "store/config/models.h"
#include "store/config/settings.h"
#include "tests/support/pluck.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

static void start_clean(void)
{
    clearenv();
    setenv("PATH", "/usr/bin:/bin", 1);
}

TestSuite(settings, .init = start_clean, .timeout = 30);

typedef struct {
    settings_t settings;
    secrets_t secrets;
    str_list_t warnings;
    const char *error; /* "" if there was none */
} made_t;

static config_t config_of(const char *template)
{
    config_t config;
    err_t err;
    test_write("config.json", test_json(template));
    cr_assert_eq(config_read(test_arena(), test_path("config.json"), &config, &err), 0, "%s",
                 err.text);
    return config;
}

static made_t make(const char *template, const char *model)
{
    config_t config = config_of(template);
    made_t made = {.error = ""};
    err_t err;
    if (settings_make(test_arena(), &config, &(setup_t){.model = model}, &made.settings,
                      &made.secrets, &made.warnings, &err) != 0)
        made.error = arena_strdup(test_arena(), err.text);
    return made;
}

Test(settings, the_model_is_the_given_one_then_the_variable_the_config_and_a_provider_with_a_key)
{
    ASSERT_HAS(make("{}", NULL).error, "TROUPE_MODEL");
    setenv("OPENAI_API_KEY", " ", 1);
    setenv("OPENROUTER_API_KEY", "r", 1);
    ASSERT_HAS(make("{}", NULL).settings.model, "openrouter/");
    setenv("ANTHROPIC_API_KEY", "a", 1);
    ASSERT_HAS(make("{}", NULL).settings.model, "anthropic/");
    ASSERT_TEXT(make("{'model':'ollama/c'}", NULL).settings.model, "ollama/c");
    setenv("TROUPE_MODEL", "ollama/a/b", 1);
    ASSERT_TEXT(make("{'model':'ollama/c'}", NULL).settings.model, "ollama/a/b");
    ASSERT_TEXT(make("{'model':'ollama/c'}", "ollama/given").settings.model, "ollama/given");
    setenv("TROUPE_MODEL", "qwen", 1);
    ASSERT_HAS(make("{}", NULL).error, "PROVIDER/NAME");
}

Test(settings, each_default_model_has_a_context_and_a_price)
{
    const char *keys[] = {"OPENROUTER_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"};
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++) {
        setenv(keys[i], "key", 1);
        settings_t settings = make("{}", NULL).settings;
        cr_assert(settings.context && settings.price.output.known, "%s", settings.model);
    }
}

Test(settings, openai_speaks_responses_at_its_own_address_and_only_there_needs_a_key)
{
    ASSERT_HAS(make("{}", "openai/m").error, "set OPENAI_API_KEY");
    setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1/\n", 1);
    made_t made = make("{}", "openai/m");
    cr_assert(made.settings.api == API_CHAT && !made.secrets.key);
    ASSERT_TEXT(made.secrets.base_url, "http://127.0.0.1:9/v1");
    cr_assert_eq(
        make("{'providers':{'openai':{'api':'openai-responses'}}}", "openai/m").settings.api,
        API_RESPONSES);

    setenv("OPENAI_BASE_URL", "", 1);
    setenv("OPENAI_API_KEY", " sk-1\r\n", 1);
    made = make("{}", "openai/m");
    cr_assert_eq(made.settings.api, API_RESPONSES);
    ASSERT_TEXT(made.secrets.key, "sk-1");
}

Test(settings, ollama_host_is_read_as_ollama_reads_it)
{
    static const char *const cases[][2] = {
        {"", "http://127.0.0.1:11434/v1"},
        {"box", "http://box:11434/v1"},
        {":1234", "http://127.0.0.1:1234/v1"},
        {" \"10.0.0.2:1234\" ", "http://10.0.0.2:1234/v1"},
        {"::1", "http://[::1]:11434/v1"},
        {"[::1]", "http://[::1]:11434/v1"},
        {"[::1]:1234", "http://[::1]:1234/v1"},
        {"http://box/", "http://box/v1"},
        {"https://box:8443/ollama/", "https://box:8443/ollama/v1"},
        {"box/ollama", "http://box:11434/ollama/v1"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        setenv("OLLAMA_HOST", cases[i][0], 1);
        ASSERT_TEXT(make("{}", "ollama/m").secrets.base_url, cases[i][1]);
    }
}

Test(settings, a_model_that_cannot_be_used_is_refused_with_the_way_out)
{
    ASSERT_HAS(make("{}", "antropic/m").error, "did you mean anthropic?");
    ASSERT_HAS(make("{'providers':{'p':{}}}", "p/m").error, "needs a \"base_url\"");
    ASSERT_HAS(make("{'providers':{'p':{'base_url':'http://h','key_env':'P_KEY'}}}", "p/m").error,
               "set P_KEY");
    made_t pasted = make("{'providers':{'p':{'base_url':'http://h','key_env':'gsk_1'}}}", "p/m");
    ASSERT_HAS(pasted.error, "key_env");
    ASSERT_LACKS(pasted.error, "gsk_1");
    setenv("OPENAI_API_KEY", "sk-1\nX-Other: 2", 1);
    ASSERT_HAS(make("{}", "openai/m").error, "line break");
    setenv("OPENAI_BASE_URL", "localhost:8080/v1", 1);
    ASSERT_HAS(make("{}", "openai/m").error, "OPENAI_BASE_URL must be");
}

Test(settings, key_command_gives_its_first_line_or_the_cause)
{
    test_write("key", "\n sk-from-file \r\nlogin: me\n");
    setenv("OPENAI_API_KEY", "sk-from-env", 1);
    ASSERT_TEXT(make("{'providers':{'openai':{'key_command':'cat key'}}}", "openai/m").secrets.key,
                "sk-from-file");
    ASSERT_HAS(make("{'providers':{'openai':{'key_command':'true'}}}", "openai/m").error,
               "printed nothing");
    ASSERT_HAS(make("{'providers':{'openai':{'key_command':'yes'}}}", "openai/m").error,
               "more than");
    made_t failed = make(
        "{'providers':{'openai':{'key_command':'cat key; echo locked >&2; exit 3'}}}", "openai/m");
    ASSERT_HAS(failed.error, "exited with 3: locked");
    ASSERT_LACKS(failed.error, "sk-from-file");
}

Test(settings, commands_get_the_environment_less_every_model_key_even_with_no_model)
{
    const char *keys[] = {"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_API_KEY", "P_KEY"};
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        setenv(keys[i], "secret", 1);
    setenv("P_KEY_ID", "a=b", 1);
    made_t made = make("{'resume':false,'permissions':{'deny':['bash']},"
                       "'providers':{'openai':{'key_env':'P_KEY'}}}",
                       "nowhere/m");
    cr_assert(*made.error && !made.settings.model && !made.secrets.key);
    cr_assert(made.settings.no_resume && made.settings.rules.deny.count == 1);
    ASSERT_TEXT(str_list_join(&made.secrets.env, " ", test_arena()),
                "PATH=/usr/bin:/bin P_KEY_ID=a=b");
}

Test(settings, the_proxy_follows_the_scheme)
{
    setenv("OPENAI_API_KEY", "key", 1);
    setenv("HTTPS_PROXY", "http://secure:1", 1);
    setenv("ALL_PROXY", "http://any:1", 1);
    setenv("NO_PROXY", "box", 1);
    setenv("SSL_CERT_FILE", test_path("ca.pem"), 1);
    secrets_t secrets = make("{}", "openai/m").secrets;
    ASSERT_TEXT(secrets.proxy, "http://secure:1");
    ASSERT_TEXT(secrets.no_proxy, "box");
    ASSERT_TEXT(secrets.ca_file, test_path("ca.pem"));
    setenv("OLLAMA_HOST", "far", 1);
    ASSERT_TEXT(make("{}", "ollama/m").secrets.proxy, "http://any:1");
}

Test(settings, the_config_overrides_a_known_model_figure_by_figure)
{
    config_t config = config_of("{'models':{'openai/gpt-5':{'context':1000},"
                                "'openai/gpt-4o':{'price':{'input':0,'output':0}}}}");
    config_model_t model = models_describe(&config, "openai/gpt-5");
    cr_assert(model.context == 1000 && model.output_max && model.price.input.value > 0);
    model = models_describe(&config, "openai/gpt-4o");
    cr_assert(model.price.input.known && model.price.input.value == 0 && !model.price.cached.known);
    cr_assert_eq(models_describe(&config, "anthropic/claude-haiku-4-5-20251001").context, 200000);
    cr_assert_not(models_describe(&config, "openai/gpt-5-pro").price.input.known);
}

static const char *keys_of(made_t made)
{
    return str_list_join(&made.secrets.keys, " ", test_arena());
}

Test(settings, every_providers_key_is_to_be_masked_and_no_placeholder)
{
    setenv("OPENAI_API_KEY", "sk-no-key-required", 1);
    setenv("ANTHROPIC_API_KEY", " sk-ant-0123456789\n", 1);
    setenv("P_KEY", "sk-ant-0123456789-longer", 1);
    const char *config = "{'providers':{'p':{'key_env':'P_KEY'},'bad':{'key_command':'exit 1'},"
                         "'q':{'base_url':'http://127.0.0.1:1','key_command':'echo >>runs; echo "
                         "q-0123456789'}}}";
    const char *all = "sk-ant-0123456789-longer sk-ant-0123456789 q-0123456789";
    ASSERT_TEXT(keys_of(make(config, "q/m")), all);
    ASSERT_TEXT(test_read("runs"), "\n");
    ASSERT_TEXT(keys_of(make(config, "openai/m")), all);
    ASSERT_TEXT(keys_of(make(config, "nowhere/m")), all);
}

Test(settings, a_client_sends_its_umask_and_its_limit_on_open_files)
{
    umask(027);
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){300, 400}), 0);
    secrets_t secrets = make("{}", "ollama/m").secrets;
    cr_assert(settings_umask(&secrets) == 027 && secrets.nofile == 300);
    cr_assert_eq(settings_umask(&(secrets_t){0}), 022);
}

Test(settings, a_model_on_this_machine_is_reached_without_the_proxy)
{
    setenv("http_proxy", "http://proxy:1", 1);
    const char *local[] = {"", "LOCALHOST", "a.localhost", "127.8.0.1", "::1", "0.0.0.0:1", "::"};
    const char *remote[] = {"127.example.com", "notlocalhost", "10.0.0.1", "localhost@far"};
    for (size_t i = 0; i < ARRAY_COUNT(local); i++) {
        setenv("OLLAMA_HOST", local[i], 1);
        cr_assert_null(make("{}", "ollama/m").secrets.proxy, "%s", local[i]);
    }
    for (size_t i = 0; i < ARRAY_COUNT(remote); i++) {
        setenv("OLLAMA_HOST", remote[i], 1);
        cr_assert_not_null(make("{}", "ollama/m").secrets.proxy, "%s", remote[i]);
    }
}

Test(settings, responses_is_spoken_to_openai_and_azure_however_they_are_named)
{
    static const struct {
        const char *url;
        api_t api;
    } cases[] = {
        {"https://api.openai.com/v1", API_RESPONSES},
        {"https://EU.api.openai.com:443/v1/", API_RESPONSES},
        {"https://mine.openai.azure.com/openai/v1", API_RESPONSES},
        {"https://mine.services.ai.azure.com/openai/v1", API_RESPONSES},
        {"https://mine.openai.azure.com/openai/deployments/d?api-version=1", API_CHAT},
        {"https://api.openai.com.example/v1", API_CHAT},
        {"https://myapi.openai.com/v1", API_CHAT},
        {"https://gateway.example/api.openai.com/v1", API_CHAT},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        setenv("OPENAI_BASE_URL", cases[i].url, 1);
        const char *config = FORMAT("{'providers':{'p':{'base_url':'%s'}}}", cases[i].url);
        cr_assert_eq(make(config, "openai/m").settings.api, cases[i].api, "%s", cases[i].url);
        cr_assert_eq(make(config, "p/m").settings.api, cases[i].api, "%s", cases[i].url);
    }
}

Test(settings, terms_say_what_the_config_set_and_what_a_long_request_costs)
{
    setenv("OPENAI_API_KEY", "key", 1);
    model_terms_t terms = make("{}", "openai/gpt-6.1-sol").settings.terms;
    cr_assert(terms.long_from == 272000 && terms.long_price.input.value == 4);
    cr_assert(!terms.context_is_set && !terms.output_is_set && !terms.retry_for_ms.known);
    const char *config =
        "{'providers':{'openai':{'retry_for':0},'ollama':{'retry_for':'2m'}},"
        "'models':{'openai/gpt-6.1-sol':{'output':9,'price':{'input':1,'output':1}},"
        "'ollama/m':{'context':9,'long_price':{'above':5,'input':2,'output':3}}}}";
    terms = make(config, "openai/gpt-6.1-sol").settings.terms;
    cr_assert(!terms.long_from && terms.output_is_set && !terms.context_is_set);
    cr_assert(terms.retry_for_ms.known && !terms.retry_for_ms.value);
    terms = make(config, "ollama/m").settings.terms;
    cr_assert(terms.long_from == 5 && terms.long_price.output.value == 3 && terms.context_is_set);
    cr_assert_eq(terms.retry_for_ms.value, 120000);
}

static const char *joined(str_list_t list)
{
    return str_list_join(&list, "|", test_arena());
}

Test(settings, each_fallback_has_its_own_route_and_one_that_cannot_be_used_is_a_warning)
{
    made_t made =
        make("{'effort':'High','fallback':['ollama/m','q/a','openai/x','nameless','q/a','q/b'],"
             "'providers':{'ollama':{'headers':{'X-A':'1'},'body':{'a':[1],'stream':false}},"
             "'q':{'base_url':'http://q','key_command':'echo >>runs; echo q-0123456789'}}}",
             "ollama/m");
    cr_assert(made.settings.effort == EFFORT_HIGH && made.settings.fallbacks.count == 2);
    cr_assert_eq(made.secrets.routes.count, 2);
    ASSERT_TEXT(made.settings.fallbacks.items[1].model, "q/b");
    model_route_t route = made.secrets.routes.items[1];
    ASSERT_TEXT(route.key, "q-0123456789");
    cr_assert(!route.headers.count && !route.body);
    ASSERT_TEXT(joined(made.secrets.headers), "X-A: 1");
    ASSERT_TEXT(made.secrets.body, "{\"a\":[1]}");
    ASSERT_TEXT(keys_of(made), "q-0123456789");
    ASSERT_TEXT(test_read("runs"), "\n");
    cr_assert_eq(made.warnings.count, 2);
    ASSERT_HAS(made.warnings.items[0], "openai/x is left out: the provider openai has no key");
    ASSERT_HAS(made.warnings.items[1], "nameless is left out");
}

Test(settings, anthropics_token_and_headers_go_to_it_alone_and_are_kept_from_commands)
{
    setenv("ANTHROPIC_AUTH_TOKEN", " token-0123456789\n", 1);
    setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Pass: pass-0123456789\r\n\nx-team: red", 1);
    const char *config = "{'providers':{'anthropic':{'headers':{'X-Team':'blue'}}}}";
    ASSERT_HAS(make(config, NULL).settings.model, "anthropic/");
    setenv("ANTHROPIC_API_KEY", "key", 1);
    made_t made = make(config, NULL);
    cr_assert_null(made.secrets.key);
    ASSERT_TEXT(joined(made.secrets.headers),
                "Authorization: Bearer token-0123456789|X-Pass: pass-0123456789|X-Team: blue");
    made = make(config, "ollama/m");
    cr_assert_eq(made.secrets.headers.count, 0);
    cr_assert(str_list_has(&made.secrets.keys, "token-0123456789"));
    cr_assert(str_list_has(&made.secrets.keys, "pass-0123456789"));
    ASSERT_TEXT(joined(made.secrets.env), "PATH=/usr/bin:/bin");
    setenv("ANTHROPIC_CUSTOM_HEADERS", "pass-0123456789", 1);
    ASSERT_HAS(make("{}", NULL).error, "each line of ANTHROPIC_CUSTOM_HEADERS");
}

Test(settings, a_header_takes_variables_and_its_secret_is_masked)
{
    const char *config =
        "{'providers':{'ollama':{'headers':{'X-Auth':'Token $GATE','X-User':'${USER}',"
        "'HTTP-Referer':'https://app.example/7'}}}}";
    setenv("USER", "me", 1);
    ASSERT_HAS(make(config, "ollama/m").error, "headers.X-Auth\" names a variable that is not set");
    setenv("GATE", "gate-0123456789", 1);
    made_t made = make(config, "ollama/m");
    ASSERT_TEXT(joined(made.secrets.headers),
                "X-Auth: Token gate-0123456789|X-User: me|HTTP-Referer: https://app.example/7");
    ASSERT_TEXT(keys_of(made), "Token gate-0123456789 gate-0123456789");
    ASSERT_TEXT(joined(made.secrets.env), "PATH=/usr/bin:/bin|USER=me");
    setenv("GATE", "gate-0123456789\nHost: other", 1);
    ASSERT_HAS(make(config, "ollama/m").error, "line break");
    ASSERT_LACKS(make(config, "ollama/m").error, "0123");
}

static const char *resolved(const char *template, const char *name)
{
    config_t config = config_of(template);
    err_t err;
    const char *model = models_resolve(test_arena(), &config, name, &err);
    return model ? model : arena_strdup(test_arena(), err.text);
}

Test(settings, a_short_name_stands_for_the_one_model_that_has_it)
{
    ASSERT_TEXT(resolved("{}", "claude-opus-5-6"), "anthropic/claude-opus-5-6");
    ASSERT_TEXT(resolved("{}", "claude-haiku-4-5-20251001"), "anthropic/claude-haiku-4-5-20251001");
    ASSERT_TEXT(resolved("{}", "anthropic/claude-opus-5.6"), "anthropic/claude-opus-5.6");
    ASSERT_HAS(resolved("{}", "claude-opsu-5-6"), "did you mean claude-opus-5-6?");
    const char *config = "{'models':{'ollama/gpt-5':{},'openrouter/meta/big':{}}}";
    ASSERT_TEXT(resolved(config, "meta/big"), "openrouter/meta/big");
    ASSERT_TEXT(resolved(config, "gpt-5"), "ollama/gpt-5");
    setenv("OPENAI_API_KEY", "key", 1);
    ASSERT_HAS(resolved(config, "gpt-5"), "could be ollama/gpt-5 or openai/gpt-5");
    ASSERT_TEXT(make("{'model':'gpt-4o'}", NULL).settings.model, "openai/gpt-4o");
    setenv("TROUPE_MODEL", "gpt-5", 1);
    ASSERT_TEXT(make("{}", NULL).settings.model, "openai/gpt-5");
}

Test(settings, every_model_of_the_table_has_its_sizes_and_prices)
{
    const char *keys[] = {"OPENROUTER_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"};
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        setenv(keys[i], "key", 1);
    config_t config = config_of("{}");
    str_list_t names = models_available(test_arena(), &config);
    cr_assert_gt(names.count, 0);
    LIST_EACH (name, &names) {
        config_model_t model = models_describe(&config, *name);
        cr_assert(model.context > model.output_max && model.output_max, "%s", *name);
        cr_assert(model.price.output.value > model.price.input.value, "%s", *name);
        if (model.terms.long_from)
            cr_assert(model.terms.long_price.input.value > model.price.input.value, "%s", *name);
    }
}
