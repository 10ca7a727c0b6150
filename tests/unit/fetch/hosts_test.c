/* Hosts, URLs and the rules for them. Nothing here makes a connection or a lookup. */
#include "actors/capability/shell/fetch/url.h"
#include "proto/net/host_pattern.h"
#include "proto/policy/hosts.h"
#include "tests/support/support.h"

#include <arpa/inet.h>

TestSuite(hosts, .timeout = 60);

static destination_t parsed(const char *text)
{
    destination_t destination;
    err_t err;
    cr_assert_eq(destination_parse(test_arena(), text, 80, &destination, &err), 0, "%s", err.text);
    return destination;
}

static const char *spelt(const char *text)
{
    destination_t destination = parsed(text);
    return destination_text(test_arena(), &destination);
}

#define WORDS(word, text)                                                                          \
    for (char *rest = arena_strdup(test_arena(), text), *word; (word = strsep(&rest, " "));)

Test(hosts, a_host_has_one_spelling)
{
    WORDS(word, "127.0.0.1 127.0.0.1. 0x7f.1 0X7F.1:80 2130706433 0177.0.0.01 127.1 0.0.0.0 0 "
                "::ffff:127.0.0.1 [::FFFF:7f00:1]:80 [::ffff:0.0.0.0] １２７。0.0.1")
    ASSERT_TEXT(spelt(word), "127.0.0.1:80");
    WORDS(word, "::1 [::1] [0:0::1]:80 [::]")
    ASSERT_TEXT(spelt(word), "[::1]:80");
    WORDS(word, "bücher.example BÜCHER.example. XN--bcher-kva.Example bücher。example:080")
    ASSERT_TEXT(spelt(word), "xn--bcher-kva.example:80");

    destination_t destination;
    WORDS(word, " . a..b .a a.. a:0 a:65536 a: a:-1 a:b [a] [::1 [::1]x [::1%lo] [1.2.3.4] a/b a@b "
                "a\\b a\tb a%2eb *.a 256.1.1.1 1.2.3.4.5 a.0x1 08.1 4294967296")
    cr_assert_eq(destination_parse(test_arena(), word, 80, &destination, &(err_t){0}), -1, "%s",
                 word);
    cr_assert_eq(destination_parse(test_arena(), "a", 0, &destination, &(err_t){0}), -1);
}

Test(hosts, tells_private_addresses_from_public_ones)
{
    WORDS(word, "localhost a.localhost 127.255.255.255 0.1.2.3 10.0.0.0 172.16.0.0 172.31.255.255 "
                "192.168.1.1 169.254.1.1 100.64.0.0 100.127.255.255 198.19.0.1 224.0.0.1 "
                "255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 fc00::1 fdff::1 fe80::1 fec0::1 "
                "ff02::1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:c0a8:101:: 2001::1 2001:db8::1")
    cr_assert(parsed(word).is_private, "%s", word);
    WORDS(word, "example.com notlocalhost 9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 "
                "100.63.255.255 100.128.0.0 128.0.0.0 223.255.255.255 ::ffff:11.0.0.1 "
                "64:ff9b::11.0.0.1 2002:b00:1:: 2001:200::1 2600::1")
    cr_assert_not(parsed(word).is_private, "%s", word);
}

Test(hosts, every_spelling_of_any_address_is_the_same_host)
{
    arena_t *arena = test_arena();
    for (uint64_t seed = 1, round = 0; round < 2000; round++) {
        unsigned number = 1 + (unsigned)test_random(&seed, UINT32_MAX);
        struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(number)}};
        const char *usual = address_text(arena, (struct sockaddr *)&address);
        WORDS(word, arena_printf(arena, "%u 0x%X. 0%o %u.%u [::ffff:%x:%x]", number, number, number,
                                 number >> 24, number & 0xffffff, number >> 16, number & 0xffff))
        {
            ASSERT_TEXT(parsed(word).host, usual);
            cr_assert_eq(parsed(word).is_private, address_is_private((struct sockaddr *)&address));
        }
    }
}

/* Each rule comes after a sign: + to allow, = as granted, ? to ask or - to deny. */
static verdict_t verdict_of(policy_t policy, const char *rules, destination_t destination)
{
    WORDS(rule, rules)
    {
        str_list_t *list = *rule == '+'   ? &policy.rules.allow
                           : *rule == '=' ? &policy.granted
                           : *rule == '?' ? &policy.rules.ask
                                          : &policy.rules.deny;
        if (*rule)
            str_list_add(list, rule + 1, test_arena());
    }
    verdict_t verdict;
    policy_judge_host(test_arena(), &policy, &destination, &verdict);
    return verdict;
}

static const policy_t in_auto = {MODE_AUTO, .sandboxed = true};

Test(hosts, rules_decide)
{
    static const struct {
        const char *rules, *host;
        decision_t decision;
    } cases[] = {
        {"", "a.com", DECISION_ASK},
        {"+fetch(a.com)", "A.com.:8443", DECISION_ALLOW},
        {"=fetch(a.com:443)", "a.com:443", DECISION_ALLOW},
        {"+fetch(a.com:443)", "a.com:80", DECISION_ASK},
        {"+fetch(a.com)", "b.a.com", DECISION_ASK},
        {"+bash(a.com) +read", "a.com", DECISION_ASK},
        {"+WebFetch(domain:A.COM.)", "a.com", DECISION_ALLOW},
        {"+fetch(*.example.com)", "a.b.example.com", DECISION_ALLOW},
        {"+fetch(*.example.com)", "evilexample.com", DECISION_ASK},
        {"+fetch(*.example.com)", "a.example.com.evil.test", DECISION_ASK},
        {"+fetch -fetch(*.Bücher.example.)", "a.xn--bcher-kva.example", DECISION_DENY},
        {"+fetch(11.0.*)", "11.0.0.1", DECISION_ALLOW},
        {"+fetch(192.168.*)", "192.168.a.test", DECISION_ASK},
        {"+fetch", "11.0.0.1", DECISION_ALLOW},
        {"+fetch +* =fetch(*) +fetch(127.*) +fetch(127.0.0.1:*)", "127.0.0.1", DECISION_ASK},
        {"+fetch(0x7f.1)", "127.0.0.1", DECISION_ALLOW},
        {"+fetch(::1)", "[::1]:3000", DECISION_ALLOW},
        {"+fetch(127.0.0.1) -fetch(2130706433)", "0.0.0.0", DECISION_DENY},
        {"+fetch(10.0.0.1) -fetch(10.*)", "[::ffff:a00:1]", DECISION_DENY},
        {"=fetch(a.com) ?fetch(*.com)", "a.com", DECISION_ASK},
        {"?fetch(a.com) -fetch", "a.com", DECISION_DENY},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        cr_assert_eq(verdict_of(in_auto, cases[i].rules, parsed(cases[i].host)).decision,
                     cases[i].decision, "%s for %s", cases[i].rules, cases[i].host);

    destination_t resolved = {"a.com", 80, .is_private = true, .address = "10.0.0.1"};
    cr_assert_eq(verdict_of(in_auto, "+fetch(*.com)", resolved).decision, DECISION_ASK);
    cr_assert_eq(verdict_of(in_auto, "+fetch(a.com)", resolved).decision, DECISION_ALLOW);
    cr_assert_eq(verdict_of(in_auto, "+fetch(a.com) -fetch(10.*)", resolved).decision,
                 DECISION_DENY);
    ASSERT_TEXT(*verdict_of(in_auto, "", resolved).rules.items, "fetch(a.com:80)");
    ASSERT_TEXT(*verdict_of(in_auto, "", parsed("A.com")).rules.items, "fetch(a.com)");
}

Test(hosts, the_mode_and_the_network_decide_where_no_rule_does)
{
    destination_t host = parsed("10.0.0.1");
    policy_t bare = {.mode = MODE_AUTO}, open = in_auto, closed = in_auto;
    open.sandbox.network = NETWORK_HOST;
    closed.sandbox.network = NETWORK_OFF;
    cr_assert_eq(verdict_of(bare, "", host).decision, DECISION_ALLOW);
    cr_assert_eq(verdict_of(bare, "?fetch", host).decision, DECISION_ASK);
    cr_assert_eq(verdict_of(open, "", host).decision, DECISION_ALLOW);
    cr_assert_eq(verdict_of(closed, "+fetch(10.0.0.1)", host).decision, DECISION_DENY);
    bare.mode = open.mode = MODE_PLAN;
    cr_assert_eq(verdict_of(bare, "", host).decision, DECISION_ASK);
    cr_assert_eq(verdict_of(open, "", host).decision, DECISION_ASK);
}

Test(hosts, a_pattern_that_can_match_nothing_is_mended)
{
    arena_t *arena = test_arena();
    ASSERT_HAS(host_pattern_flaw(arena, "https://a.com/x"), "write fetch(a.com)");
    ASSERT_HAS(host_pattern_flaw(arena, "domain:*.a.com:8080/*"), "write fetch(*.a.com:8080)");
    ASSERT_HAS(host_pattern_flaw(arena, ".a.com"), "write fetch(*.a.com)");
    ASSERT_HAS(host_pattern_flaw(arena, "10.0.0.0/8"), "a range");
    ASSERT_HAS(host_pattern_flaw(arena, "a.com:http"), "a port is a number");
    WORDS(word, "a.com,b.com domain: a?.com *..com bü*.com fe80::*")
    cr_assert(host_pattern_flaw(arena, word), "%s", word);
    WORDS(word, "* *:443 a.com:* [::1]:80 ::1 domain:a.com api-*.a.com")
    cr_assert_null(host_pattern_flaw(arena, word), "%s", word);
}

static const char *url_text(const char *text)
{
    url_t url;
    err_t err;
    return url_parse(test_arena(), text, &url, &err) == 0 ? url.text
                                                          : arena_strdup(test_arena(), err.text);
}

Test(hosts, a_url_is_made_again_from_its_checked_parts)
{
    ASSERT_TEXT(url_text(" HTTPS://A.com.:443?q=a b#c\n"), "https://a.com/?q=a%20b");
    ASSERT_TEXT(url_text("http://0x7f.1:443/é\r\nx%20"), "http://127.0.0.1:443/%C3%A9%0D%0Ax%20");
    ASSERT_TEXT(url_text("http://b%C3%BCcher.example"), "http://xn--bcher-kva.example/");
    ASSERT_TEXT(url_text("http://a.com#@b.com"), "http://a.com/");
    ASSERT_HAS(url_text("http://a.com@b.com/"), "a user name");
    ASSERT_HAS(url_text("http://a.com\\.b.com/"), "is no host");
    ASSERT_HAS(url_text(FORMAT("http://a/%09000d", 0)), "8 KiB");
    WORDS(word, "file:///etc/passwd ftp://a.com a.com http:/a.com")
    ASSERT_HAS(url_text(word), "http:// or https://");
}
