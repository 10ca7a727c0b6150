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
    if (settings_make(test_arena(), &config, model, &made.settings, &made.secrets, &err) != 0)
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
