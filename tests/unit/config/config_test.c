#include "proto/base/text.h"
#include "store/config/config.h"
#include "tests/support/support.h"

TestSuite(config, .timeout = 30);

static const char sample[] =
    "{\n"
    "  \"model\": \"local/qwen\", \"mode\": \"edit\", \"executors\": 3, \"resume\": false,\n"
    "  \"effort\": \"max\", \"fallback\": [\"gpt-5\"],\n"
    "  \"providers\": {\"local\": {\"api\": \"openai-chat\", \"base_url\": \"http://l/v1\",\n"
    "      \"retry_for\": \"1h\", \"headers\": {\"A\": \"b\"}, \"body\": {\"c\": [0.7]},\n"
    "                            \"key_env\": \"LOCAL_KEY\", \"stall\": 1.5}},\n"
    "  \"models\": {\"local/qwen\": {\"context\": 32768,\n"
    "             \"long_price\": {\"above\": 9, \"input\": 6, \"output\": 20},\n"
    "             \"price\": {\"input\": 3, \"output\": 15, \"cached\": 0.3}}},\n"
    "  \"permissions\": {\"allow\": [\"bash(git *)\"], \"ask\": [], \"deny\": [\"read(*.env)\"]},\n"
    "  \"mcpServers\": {\"docs\": {\"command\": \"d\"}, \"web\": {\"url\": \"http://w/mcp\"}},\n"
    "  \"agents\": {\"mine\": {\"command\": \"my-agent\", \"args\": [\"acp\"], \"env\": {}}},\n"
    "  \"plugins\": {\"notify\": {\"command\": \"sh\", \"args\": [\"-c\", \"\"],\n"
    "              \"env\": {\"A\": \"b=c\"}, \"events\": [\"turn.ended\"]}}\n"
    "}\n";

static int try(const char *data, size_t size, config_t *config, err_t *err)
{
    test_write_bytes("config.json", data, size);
    return config_read(test_arena(), test_path("config.json"), config, err);
}

static config_t accepted(const char *text)
{
    config_t config;
    err_t err;
    cr_assert_eq(try(text, strlen(text), &config, &err), 0, "%s: %s", text, err.text);
    return config;
}

/* The error for a file in which ' stands for ". */
static const char *refused(const char *template)
{
    const char *text = text_replace(test_arena(), template, "'", "\"");
    config_t config;
    err_t err;
    cr_assert_eq(try(text, strlen(text), &config, &err), -1, "%s was accepted", text);
    cr_assert_eq(config.executors, EXECUTOR_COUNT_DEFAULT);
    ASSERT_HAS(err.text, test_path("config.json"));
    return arena_strdup(test_arena(), err.text);
}

Test(config, every_key_is_read)
{
    config_t config = accepted(sample);
    cr_assert_eq(config.warnings.count, 0);
    cr_assert_str_eq(config.model, "local/qwen");
    cr_assert(config.mode == MODE_EDIT && config.executors == 3 && !config.resume);
    const config_provider_t *provider = config.providers.items;
    cr_assert(provider->api == API_CHAT && provider->stall_ms == 1500);
    cr_assert_str_eq(provider->key_env, "LOCAL_KEY");
    cr_assert(config.effort == EFFORT_MAX && provider->retry_for_ms.value == 3600000);
    cr_assert_str_eq(config.fallback.items[0], "gpt-5");
    cr_assert_str_eq(provider->headers.items[0], "A: b");
    cr_assert_str_eq(provider->body, "{\"c\":[0.7]}");
    const config_model_t *model = config.models.items;
    cr_assert(model->terms.long_from == 9 && model->terms.long_price.output.value == 20);
    cr_assert(model->context == 32768 && model->price.cached.value == 0.3);
    cr_assert(!model->price.cache_write.known);
    cr_assert_str_eq(config.permissions.deny.items[0], "read(*.env)");
    cr_assert_str_eq(config.servers.items[1].url, "http://w/mcp");
    cr_assert_str_eq(config.agents.items[0].args.items[0], "acp");
    const config_program_t *plugin = config.plugins.items;
    cr_assert_str_eq(plugin->name, "notify");
    cr_assert_str_eq(str_list_join(&plugin->args, "|", test_arena()), "-c|");
    cr_assert_str_eq(plugin->env.items[0], "A=b=c");
    cr_assert_str_eq(plugin->events.items[0], "turn.ended");
}

Test(config, a_missing_empty_or_comment_only_file_is_the_defaults)
{
    config_t config;
    err_t err;
    cr_assert_eq(config_read(test_arena(), test_path("none/config.json"), &config, &err), 0);
    cr_assert(config.executors == 2 && config.resume && config.mode == MODE_ASK);
    const char *texts[] = {"", " \r\n", "\uFEFF", "// {\"a\"", "/* a */\n", "{\"mode\": null}"};
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++)
        cr_assert_eq(accepted(texts[i]).mode, MODE_ASK);
}

Test(config, comments_trailing_commas_crlf_and_a_bom_are_no_mistakes)
{
    const char *text = "\uFEFF// top\r\n{\r\n/* a */ \"executors\": 5, // b\r\n}\r\n// end";
    cr_assert_eq(accepted(text).executors, 5);
}

Test(config, a_mistake_names_its_line_or_key_and_what_is_right)
{
    static const char *const cases[][2] = {
        {"{\n\n'mode': ?\n}", "line 3"},
        {"{'mode': 'ask'}\n{}", "line 2"},
        {"{'mode': 'ask'", "line 1"},
        {"[]", "one JSON object"},
        {"{'mode': 'sideways'}", "\"mode\" must be plan, ask, edit or auto"},
        {"{'model': ' '}", "the name of a model"},
        {"{'effort': 'heroic'}", "max"},
        {"{'fallback': 'a/b'}", "a list of up to"},
        {"{'providers': {'p': {'retry_for': 'ever'}}}", "providers.p.retry_for"},
        {"{'providers': {'p': {'body': []}}}", "providers.p.body"},
        {"{'providers': {'p': {'body': {'a': [NaN]}}}}", "NaN"},
        {"{'providers': {'p': {'body': {'a': 1, 'a': 2}}}}", "twice"},
        {"{'models': {'a/b': {'long_price': {'input': 1, 'output': 1}}}}", "above"},
        {"{'executors': '2'}", "from 1 to 64"},
        {"{'executors': 0}", "from 1 to 64"},
        {"{'executors': 65}", "from 1 to 64"},
        {"{'executors': 1.5}", "from 1 to 64"},
        {"{'executors': NaN}", "from 1 to 64"},
        {"{'resume': 'false'}", "true or false"},
        {"{'providers': []}", "\"providers\" must be an object"},
        {"{'providers': {'a/b': {}}}", "the name \"a/b\""},
        {"{'providers': {'a': {'base_url': 'localhost'}}}", "providers.a.base_url"},
        {"{'providers': {'a': {'stall': 0}}}", "providers.a.stall"},
        {"{'models': {'a/b': {'price': {'input': -1, 'output': 1}}}}", "models.a/b.price.input"},
        {"{'models': {'a/b': {'price': {'input': 1}}}}", "both"},
        {"{'permissions': {'deny': 'bash'}}", "a list of strings"},
        {"{'permissions': {'deny': ['bash\\u0000x']}}", "a list of strings"},
        {"{'permissions': {'deny': ['bash(a)\\nread']}}", "\"bash(a)\\nread\" is no rule"},
        {"{'permissions': {'deny': ['shell(rm *)']}}", "names no tool"},
        {"{'plugins': {'../up': {'command': 'x'}}}", "the name \"../up\""},
        {"{'plugins': {'p': {}}}", "\"plugins.p\" needs a \"command\""},
        {"{'plugins': {'p': {'command': 'x', 'events': []}}}", "leave it out"},
        {"{'notify': {}}", "either a \"command\""},
        {"{'notify': {'command': 'x', 'url': 'http://h'}}", "either a \"command\""},
        {"{'notify': {'url': 'ntfy.sh/topic'}}", "\"notify.url\" must be"},
        {"{'web_url': 'box'}", "\"web_url\" must be"},
        {"{'agents': {'a': {'command': 'x', 'env': {'N': 1}}}}", "agents.a.env.N"},
        {"{'mcpServers': {'s': {'command': 'x', 'url': 'http://h'}}}", "not both"},
        {"{'permissions': {'deny': ['read(caf\xe9)']}}", "not UTF-8"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_HAS(refused(cases[i][0]), cases[i][1]);
}

Test(config, a_comment_ends_at_any_kind_of_line_end)
{
    cr_assert_eq(accepted("// top\r{\r\"executors\": 5 // five\r}\r").executors, 5);
    ASSERT_HAS(refused("{\r\n\r'mode': ?\n}"), "line 3");
}

Test(config, what_a_paste_brings_is_named)
{
    ASSERT_HAS(refused("```json\n{}\n```\n"), "backquotes");
    ASSERT_HAS(refused("{\n  # careful\n}"), "starts with //");
    ASSERT_HAS(refused("{\n“mode”: “ask”}"), "curly quotes");
    ASSERT_HAS(refused("{\n\u00A0'mode': 'ask'}"), "no-break space");
    ASSERT_HAS(refused("{'permissions': {'deny': ['bash(rm\u00A0*)']}}"), "no-break space");

    config_t config = accepted("{\"permissions\": {\"deny\": [\"read(Jo’s)\", \"read(größe)\"]}}");
    cr_assert_eq(config.warnings.count, 1);
    ASSERT_HAS(config.warnings.items[0], "curly apostrophe");
}

Test(config, a_choice_may_be_in_any_case)
{
    cr_assert_eq(accepted("{'mode': 'Edit'}").mode, MODE_EDIT);
    cr_assert_eq(accepted("{'mode': ' plan '}").mode, MODE_PLAN);
    ASSERT_HAS(refused("{'mode': 'edits'}"), "plan, ask, edit or auto");
}

Test(config, a_key_that_is_given_twice_is_refused)
{
    static const char *const cases[][2] = {
        {"{'permissions': {'deny': ['bash']}, 'mode': 'ask', 'permissions': null}", "permissions"},
        {"{'permissions': {'deny': ['bash'], /* } */ 'd\\u0065ny' // a\n: []}}",
         "permissions.deny"},
        {"{'agents': {'a': {'command': 'x'}, 'a': {'command': 'y'}}}", "agents.a"},
        {"{'agents': {'a': {'command': '}', 'env': {'N': '1', 'N': '2'}}}}", "agents.a.env.N"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_HAS(refused(cases[i][0]), FORMAT("\"%s\" is given twice", cases[i][1]));
    config_t config = accepted("{'//': 'a', '//': 'b', /* 'mode': 'auto', */ 'mode': 'edit',"
                               "'agents': {'a': {'command': 'mode'}, 'b': {'command': 'a'}}}");
    cr_assert_eq(config.agents.count, 2);
}

Test(config, rules_under_a_misspelt_or_misplaced_key_are_refused)
{
    ASSERT_HAS(refused("{'Permissions': {'deny': ['bash']}}"), "\"Permissions\" is unknown");
    ASSERT_HAS(refused("{'permissions': {'denny': ['bash']}}"), "\"permissions.denny\" is unknown");
    ASSERT_HAS(refused("{'deny': ['bash']}"), "its rules would not hold");
    ASSERT_HAS(refused("{'deny': 'read(a)'}"), "its rules would not hold");
    ASSERT_HAS(refused("{'disallowedTools': ['Bash']}"), "its rules would not hold");
    ASSERT_HAS(refused("{'permissions': {'block': ['bash(rm *)']}}"), "\"permissions.block\"");
    ASSERT_HAS(refused("{'settings': {'permissions': {'ask': ['edit(a)']}}}"), "\"settings\"");
    ASSERT_HAS(refused("{'rules': {'deny': ['bash']}}"), "\"rules\"");
    config_t config = accepted("{'allowedTools': ['bash(ls)'], '_was': ['read(a)'], 'x': ['plan'],"
                               "'permissions': {'alow': ['bash(ls)']}, 'note': 'see (this)'}");
    cr_assert_gt(config.warnings.count, 0);
    cr_assert_eq(accepted("{'ui': {'mask': ['x'], 'tasks': ['build']}}").warnings.count, 1);
}

Test(config, a_disabled_entry_is_left_out)
{
    config_t config = accepted(
        "{'mcpServers': {'a': {'disabled': true}, 'b': {'command': 'x', 'disabled': false},"
        "'c': {'command': 'x', 'enabled': false}}, 'plugins': {'p': {'command': 'x', 'disabled': "
        "true}}}");
    cr_assert(config.servers.count == 1 && !config.plugins.count && !config.warnings.count);
    ASSERT_TEXT(config.servers.items[0].name, "b");
}

Test(config, a_link_to_nothing_is_not_taken_for_no_config)
{
    config_t config;
    err_t err;
    cr_assert_eq(symlink("moved.json", test_path("config.json")), 0);
    cr_assert_eq(config_read(test_arena(), test_path("config.json"), &config, &err), -1);
    ASSERT_HAS(err.text, "is a link to a file that is not there");
}

Test(config, a_key_in_the_wrong_place_is_not_echoed)
{
    ASSERT_LACKS(refused("{'providers': {'a': {'key_env': 'sk-secret'}}}"), "secret");
    ASSERT_LACKS(refused("{'providers': {'a': {'base_url': 'u:secret@h'}}}"), "secret");
    ASSERT_LACKS(refused("{'agents': {'a': {'env': ['K=secret']}}}"), "secret");
    config_t config = accepted("{\"providers\": {\"a\": {\"api_key\": \"secret\"}}}");
    ASSERT_HAS(config.warnings.items[0], "key_env");
    ASSERT_LACKS(config.warnings.items[0], "secret");
}

Test(config, utf16_is_named_as_the_cause)
{
    static const char text[] = "\xff\xfe{\0}\0";
    config_t config;
    err_t err;
    cr_assert_eq(try(text, sizeof text - 1, &config, &err), -1);
    ASSERT_HAS(err.text, "UTF-16");
}

Test(config, an_unknown_key_or_event_is_a_warning_with_the_near_one)
{
    config_t config = accepted("{\"$schema\": \"x\", \"premissions\": {}, \"plugins\": {\"p\": "
                               "{\"command\": \"x\", \"arg\": [], \"events\": [\"turn.endd\"]}}}");
    cr_assert_eq(config.warnings.count, 3);
    ASSERT_HAS(config.warnings.items[0], "did you mean permissions?");
    ASSERT_HAS(config.warnings.items[1], "\"plugins.p.arg\"");
    ASSERT_HAS(config.warnings.items[2], "did you mean turn.ended?");
}

Test(config, a_hook_that_troupe_lacks_is_a_warning_and_a_malformed_one_an_error)
{
    config_t config = accepted("{\"hooks\": {\"Setup\": [{}], \"Stop\": [{\"hooks\": "
                               "[{\"command\": \"x\", \"timeout\": 1.5}]}]}}");
    cr_assert_eq(config.warnings.count, 1);
    ASSERT_HAS(config.warnings.items[0], "no event \"Setup\"");
    cr_assert_eq(config.hooks.items[1].run.limit_ms, 1500);

    static const char flat[] = "{\"hooks\": {\"PreToolUse\": [{\"command\": \"x\"}]}}";
    err_t err;
    cr_assert_eq(try(flat, strlen(flat), &config, &err), -1);
    ASSERT_HAS(err.text, "\"hooks.PreToolUse\" must be");
}

Test(config, a_damaged_file_is_read_or_refused_by_name)
{
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        char *text = arena_strdup(test_arena(), sample);
        text[test_random(&seed, sizeof sample - 1)] = "{}[]\":,0-x\\/ \n"[test_random(&seed, 15)];
        config_t config;
        err_t err;
        if (try(text, sizeof sample - 1, &config, &err) != 0)
            ASSERT_HAS(err.text, "config.json: ");
        cr_assert(config.executors >= 1 && config.executors <= EXECUTOR_COUNT_MAX);
        LIST_EACH (plugin, &config.plugins)
            cr_assert_not_null(plugin->command, "round %d", round);
    }
}

Test(config, the_sandbox_is_a_flag_or_bounds_and_no_mistake_in_it_passes)
{
    cr_assert_eq(accepted("{\"sandbox\": false}").sandbox.state, TOGGLE_OFF);
    cr_assert_eq(accepted("{\"sandbox\": true}").sandbox.state, TOGGLE_ON);
    sandbox_t sandbox =
        accepted("{\"sandbox\": {\"write\": [\"~\", \"../a b\"], \"hide\": [\"/x\"],"
                 "\"network\": \"Off\", \"ports\": [1, 65535, 1]}}")
            .sandbox;
    ASSERT_TEXT(str_list_join(&sandbox.write, "|", test_arena()), "~/|../a b");
    ASSERT_TEXT(*sandbox.hide.items, "/x");
    cr_assert(sandbox.network == NETWORK_OFF && sandbox.ports.count == 2);

    static const char *const mistakes[][2] = {
        {"{'sandbox': 'false'}", "true or false, unquoted"},
        {"{'sandbx': {'hide': ['a']}}", "sandbox"},
        {"{'sandbox': {'hid': ['a']}}", "hide"},
        {"{'sandbox': {'enabled': false}}", "write, hide, network, ports"},
        {"{'sandbox': {'hide': ['a'], 'hide': []}}", "twice"},
        {"{'sandbox': {'hide': 'a'}}", "a list of paths"},
        {"{'sandbox': {'hide': ['']}}", "empty"},
        {"{'sandbox': {'hide': ['a ']}}", "space"},
        {"{'sandbox': {'hide': ['$HOME/a']}}", "variable"},
        {"{'sandbox': {'hide': ['~me/a']}}", "~/NAME"},
        {"{'sandbox': {'hide': ['*.pem']}}", "read(*.pem)"},
        {"{'sandbox': {'network': false}}", "ask, off or host"},
        {"{'sandbox': {'ports': 80}}", "a list of up to"},
        {"{'sandbox': {'ports': ['80']}}", "unquoted"},
        {"{'sandbox': {'ports': [0]}}", "1 to 65535"},
        {"{'sandbox': {'ports': [65536]}}", "1 to 65535"},
        {"{'sandbox': {'ports': [80.5]}}", "1 to 65535"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(mistakes); i++)
        ASSERT_HAS(refused(mistakes[i][0]), mistakes[i][1]);
}

static const char *with_memory(const char *size)
{
    return FORMAT("{\"limits\": {\"memory\": %s}}", size);
}

Test(config, the_memory_limit_is_a_size_with_its_unit)
{
    cr_assert_eq(accepted("{\"limits\": {}}").limits.memory, 0);
    cr_assert_eq(accepted(with_memory("\"1.5 gb\"")).limits.memory, 1536 * MIB);
    cr_assert_eq(accepted(with_memory("\"400MiB\"")).limits.memory, 400 * MIB);
    uint64_t seed = 1;
    for (int round = 0; round < 50; round++) {
        int64_t number = 16384 + (int64_t)test_random(&seed, 100000);
        int unit = (int)test_random(&seed, 4);
        const char *size = FORMAT("\"%jd%c\"", (intmax_t)number, "KMGT"[unit]);
        cr_assert_eq(accepted(with_memory(size)).limits.memory, number << 10 * (unit + 1));
    }

    static const char *const mistakes[] = {"8",     "'8'",      "'G'",          "''",      "'-8G'",
                                           "'8M'",  "'8Gig'",   "'1e3G'",       "'0x10G'", "'infG'",
                                           "false", "'1.2.3G'", "'9999999999T'"};
    for (size_t i = 0; i < ARRAY_COUNT(mistakes); i++)
        ASSERT_HAS(refused(with_memory(mistakes[i])), "\"limits.memory\" must be a size");
}
