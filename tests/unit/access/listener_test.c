#include "tools/web/access/listener.h"

#include "proto/base/text.h"
#include "tests/support/support.h"

TestSuite(listener, .timeout = 60);

static listener_t listener_at(const char *address, const char *name)
{
    access_options_t options = {.address = address, .port = 7717, .insecure = true};
    if (name)
        str_list_add(&options.names, name, test_arena());
    listener_t self;
    err_t err;
    cr_assert_eq(listener_from_options(test_arena(), &options, &self, &err), 0, "%s", err.text);
    return self;
}

static bool admits(const listener_t *self, const char *host, const char *origin)
{
    return listener_has_host(test_arena(), self, host) &&
           listener_has_origin(test_arena(), self, host, origin);
}

Test(listener, takes_its_own_host_at_any_port_and_a_name_also_over_https)
{
    static const struct {
        const char *address, *host, *origin;
        bool is_admitted;
    } cases[] = {
        {NULL, "127.0.0.1:7717", NULL, true},
        {NULL, "LOCALHOST:9000", "http://localhost:9000", true},
        {NULL, "localhost", "http://localhost", true},
        {NULL, "box.example", "https://box.example", true},
        {NULL, "box.example:7717", "http://box.example:7717", true},
        {NULL, "box.example", "https://box.example:8443", true},
        {NULL, "127.0.0.1:7717", "https://box.example", true},
        {"::1", "[::1]:7717", "http://[::1]:7717", true},
        {"0.0.0.0", "127.0.0.3:7717", NULL, true},

        {NULL, NULL, NULL, false},
        {NULL, "", NULL, false},
        {NULL, "0.0.0.0:7717", NULL, false},
        {NULL, "127.0.0.2:7717", NULL, false},
        {NULL, "other.localhost", NULL, false},
        {NULL, "localhost:80@other.example", NULL, false},
        {NULL, "box.example.other.example", NULL, false},
        {NULL, "other.example:7717", "http://other.example:7717", false},
        {NULL, "other.example", "https://box.example", false},
        {NULL, "localhost:7717", "http://127.0.0.1:7717", false},
        {NULL, "localhost:7717", "http://localhost:3000", false},
        {NULL, "localhost:7717", "http://localhost", false},
        {NULL, "localhost:7717", "https://localhost:7717", false},
        {NULL, "localhost:7717", "null", false},
        {NULL, "localhost:7717", "", false},
        {NULL, "box.example:7717", "http://box.example:3000", false},
        {NULL, "box.example", "http://localhost", false},
        {NULL, "box.example", "ftp://box.example", false},
        {"0.0.0.0", "203.0.113.9:7717", NULL, false},
        {"::", "other.example", NULL, false},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        listener_t self = listener_at(cases[i].address, "Box.Example");
        cr_assert_eq(admits(&self, cases[i].host, cases[i].origin), cases[i].is_admitted,
                     "case %zu", i);
    }
}

static const char *jumble(uint64_t *seed)
{
    static const char *const parts[] = {"localhost", "box.example", "127.0.0.1", ":", "80", ".",
                                        "@",         "/",           "[",         "]", "#",  " "};
    const char *text = "";
    for (uint64_t count = test_random(seed, 4); count; count--)
        text = ARENA_CONCAT(test_arena(), text, parts[test_random(seed, ARRAY_COUNT(parts))]);
    return text;
}

Test(listener, no_text_around_a_strangers_name_lets_it_in)
{
    listener_t self = listener_at(NULL, "box.example");
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        const char *before = jumble(&seed), *after = jumble(&seed);
        const char *host = ARENA_CONCAT(test_arena(), before, "other.example", after);
        cr_assert_not(admits(&self, host, NULL), "%s", host);
        cr_assert_not(admits(&self, "box.example", ARENA_CONCAT(test_arena(), "https://", host)),
                      "%s", host);
    }
}

Test(listener, refuses_bad_options_with_the_way_out)
{
    static const struct {
        const char *address, *name, *cure;
    } cases[] = {
        {"0.0.0.0", NULL, "--insecure"},        {"::", NULL, "--insecure"},
        {"192.0.2.1", NULL, "ssh -L"},          {"::ffff:192.0.2.1", NULL, "--insecure"},
        {"127.0.0.1:80", NULL, "--port"},       {"127.other.example", NULL, "--name"},
        {NULL, "https://box", "not a URL"},     {NULL, "*.example", "only letters"},
        {NULL, "box:99999", "from 1 to 65535"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        access_options_t options = {.address = cases[i].address};
        if (cases[i].name)
            str_list_add(&options.names, cases[i].name, test_arena());
        err_t err;
        cr_assert_eq(listener_from_options(test_arena(), &options, &(listener_t){0}, &err), -1);
        ASSERT_HAS(err.text, cases[i].cure);
    }
}

static const char *urls_of(const char *address, const char *name, const char *web_url)
{
    listener_t self = listener_at(address, name);
    str_list_t urls = listener_urls(test_arena(), &self, web_url);
    return str_list_join(&urls, " ", test_arena());
}

Test(listener, has_a_url_for_its_address_and_for_each_name)
{
    ASSERT_TEXT(urls_of("[0::1]", NULL, "https://box/"), "http://[::1]:7717/");
    ASSERT_TEXT(urls_of(NULL, "box", "https://other"), "http://127.0.0.1:7717/ https://box/");
    ASSERT_TEXT(urls_of(NULL, "box:8443", NULL), "http://127.0.0.1:7717/ https://box:8443/");
    ASSERT_TEXT(urls_of(NULL, "box", "http://box:81"), "http://127.0.0.1:7717/ http://box:81/");
    cr_assert(
        text_starts(urls_of("0.0.0.0", "box", NULL), "http://127.0.0.1:7717/ http://box:7717/"));
}
