/* The sizes that an executor reads from a server's pages and from its counts of tokens. */
#include "actors/executor/server/probe.h"
#include "actors/executor/server/truncation.h"
#include "tests/support/pluck.h"

TestSuite(server, .timeout = 30);

static probe_result_t read_page(const char *json, const char *name)
{
    const char *page = *json == '{' ? test_json(json) : json;
    return probe_read(test_arena(), (bytes_t){page, strlen(page)}, name);
}

Test(server, a_page_gives_the_context_of_the_model_in_use)
{
    const char *loaded = "{'models':[{'name':'qwen3:4b','context_length':8192},"
                         "{'name':'qwen3:latest','context_length':4096}]}";
    cr_assert_eq(read_page(loaded, "qwen3").context, 4096);
    cr_assert_eq(read_page(loaded, "qwen3:4b").context, 8192);
    cr_assert_eq(read_page(loaded, "gemma").context, 0);
    cr_assert_eq(read_page("{'models':[]}", "qwen3").kind, SERVER_OLLAMA);
    cr_assert_eq(read_page("{'default_generation_settings':{'n_ctx':2048}}", "any").context, 2048);
    cr_assert_eq(read_page("404 page not found", "any").kind, SERVER_OTHER);
}

Test(server, a_list_of_models_gives_the_context_served_and_not_that_of_training)
{
    const char *two = "{'data':[{'id':'a','max_model_len':8192},{'id':'b','meta':{'n_ctx':4096}}]}";
    cr_assert_eq(read_page(two, "a").context, 8192);
    cr_assert_eq(read_page(two, "b").context, 4096);
    cr_assert_eq(read_page(two, "c").kind, SERVER_OTHER);
    cr_assert_eq(read_page("{'data':[{'id':'a','meta':{'n_ctx':4096}}]}", "any").context, 4096);
    cr_assert_eq(read_page("{'models':[],'data':[{'meta':{'n_ctx_train':4096}}]}", "a").kind,
                 SERVER_OTHER);
}

Test(server, a_page_that_is_cut_anywhere_gives_no_size)
{
    const char *page = test_json("{'models':[{'name':'a:latest','context_length':4096}]}");
    for (size_t size = 0; size < strlen(page); size++)
        cr_assert_eq(probe_read(test_arena(), (bytes_t){page, size}, "a").context, 0);
}

Test(server, only_servers_that_people_run_themselves_are_probed)
{
    static const char *const apt[] = {"http://127.0.0.1:8080/v1", "http://[::1]:8080",
                                      "http://me:x@gpu-box/v1", "http://192.168.1.9/v1",
                                      "https://gpu.example.com:11434/v1"};
    for (size_t i = 0; i < ARRAY_COUNT(apt); i++)
        cr_expect(probe_is_self_hosted(test_arena(), apt[i]), "%s", apt[i]);
    cr_expect_not(probe_is_self_hosted(test_arena(), "https://openrouter.ai/api/v1"));
    cr_expect_not(probe_is_self_hosted(test_arena(), "http://172.217.1.1/v1"));
}

Test(server, a_count_shows_the_context_only_if_nothing_else_explains_it)
{
    static const struct {
        const char *what;
        text_size_t sent;
        usage_t usage;
        int64_t before, context;
    } cases[] = {
        {"cut to fit", {19000, 11000}, {.input = 4096}, 2100, 4096},
        {"old messages dropped", {77000, 3000}, {.input = 3700}, 3900, 4096},
        {"one huge result", {58000, 50000}, {.input = 5000}, 2100, 5000},
        {"whole", {77000, 3000}, {.input = 19000}, 18000, 0},
        {"a made-up count", {77000, 3000}, {.input = 2047}, 0, 0},
        {"only what is new is counted", {77000, 12000}, {.input = 3000}, 3900, 0},
        {"a cache is named", {77000, 100}, {.input = 3000, .cached = 3000}, 3900, 0},
        {"padding, and the count grows", {77000, 400}, {.input = 9100}, 9000, 0},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        cr_expect_eq(truncation_context(cases[i].sent, &cases[i].usage, cases[i].before),
                     cases[i].context, "%s", cases[i].what);
}

Test(server, a_request_that_cannot_have_fitted_a_known_context_was_cut)
{
    cr_assert(truncation_is_likely((text_size_t){.all = 30000}, &(usage_t){.input = 1900}, 4096));
    cr_assert(truncation_is_likely((text_size_t){.all = 12000}, &(usage_t){.input = 4096}, 4096));
    cr_assert_not(
        truncation_is_likely((text_size_t){.all = 16000}, &(usage_t){.input = 3800}, 4096));
    cr_assert_not(truncation_is_likely((text_size_t){.all = 12000}, &(usage_t){.input = 40}, 4096));
}
