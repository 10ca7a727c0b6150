/* The hosts that commands in the sandbox ask for, with real clients. */
#include "proto/base/text.h"
#include "tests/e2e/inspect.h"
#include "tests/e2e/replies.h"
#include "tests/support/sandbox.h"

#define TASK_OUTPUT(more) "{'calls':[{'name':'task_output','input':{'task':'t1'," more "}}]}"

static void answer(const char *id, size_t count, const char *word)
{
    host_await(id, "request.opened", count);
    TROUPE_OK("answer", id, word);
}

static void crash_actors(void)
{
    host_crash("shell");
    host_crash("registry");
    host_crash("broker");
}

HOST_TEST(sandbox_hosts, a_wait_and_a_download_outlast_the_actors_and_a_known_host_needs_none)
{
    sandbox_turn_on();
    site_t site = site_start(SITE_ADDRESS);
    MODEL_SCRIPT(
        "[{'bash':%s}, 'Done']",
        FORMAT("echo x >> runs; for n in 1 2 3; do curl -sSN %s/wait/go > got$n & done; wait;"
               "curl -sS --proxytunnel %s/again > again; cat got?",
               site.url, site.url));
    const char *id = PROMPT("--mode", "auto", "work");
    host_await(id, "request.opened", 1);
    crash_actors();
    ASSERT_TEXT(site_hits(&site), "");
    answer(id, 1, "allow");
    EVENTUALLY(*test_read("got1") && *test_read("got2") && *test_read("got3"));

    host_crash_all();
    test_write("go", "");
    EVENTUALLY(text_equal(test_read("again"), SITE_TEXT));
    ASSERT_TEXT(inspect_output(id, 1), "before\nafter\nbefore\nafter\nbefore\nafter\n");
    ASSERT_TEXT(test_read("runs"), "x\n");
    ASSERT_TEXT(pluck(host_events(id), "request.opened", "host"),
                FORMAT(SITE_ADDRESS ":%d", site.port));
}

HOST_TEST(sandbox_hosts, the_model_hears_why_a_host_was_not_reached)
{
    sandbox_turn_on();
    site_t site = site_start(SITE_ADDRESS);
    site_t banned = site_start("127.0.0.3");
    MODEL_SCRIPT("[{'bash':%s}, {'bash':%s}, {'bash':%s}, 'Done']",
                 FORMAT("curl -s %s > page; curl -sp %s", site.url, site.url),
                 FORMAT("curl -sf %s", banned.url),
                 FORMAT("curl -s %s & " SH_AWAIT("go") "; kill $!; wait", site.url));
    const char *id = PROMPT("--mode", "auto", "--deny", "fetch(127.0.0.3)", "work");
    host_await(id, "request.opened", 1);
    TROUPE_OK("answer", id, "deny", "use the mirror");
    ASSERT_HAS(inspect_output(id, 1), "use the mirror");
    ASSERT_HAS(test_read("page"), "The sandbox refused");
    ASSERT_HAS(inspect_output(id, 2), "fetch(127.0.0.3)");

    host_await(id, "request.opened", 2);
    test_write("go", "");
    ASSERT_HAS(inspect_output(id, 3), "when the client gave up");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(ARENA_CONCAT(test_arena(), site_hits(&site), site_hits(&banned)), "");
}

HOST_TEST(sandbox_hosts, a_task_goes_by_the_rules_between_turns_and_can_ask_in_the_next)
{
    sandbox_turn_on();
    site_t ruled = site_start(SITE_ADDRESS);
    site_t other = site_start("127.0.0.3");
    HOST_CONFIG("{'permissions':{'allow':['fetch(" SITE_ADDRESS ")', 'fetch(*)']}}");
    MODEL_SCRIPT("[" BACKGROUND ", 'Started', {'bash':%s}, 'Done']",
                 FORMAT(SH_AWAIT("idle") "; curl -s %s %s > first; " SH_AWAIT(
                            "turn") "; curl -s %s > second",
                        ruled.url, other.url, other.url),
                 "touch turn; until [ -s second ]; do sleep 0.02; done");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    host_crash("shell");
    test_write("idle", "");
    EVENTUALLY(strstr(test_read("first"), "no turn is open"));
    ASSERT_HAS(test_read("first"), SITE_TEXT);

    PROMPT("-s", id, "more");
    answer(id, 1, "allow");
    ASSERT_HAS(dig_text(host_await(id, "task.ended", 1), "output"), "no turn is open");
    ASSERT_TEXT(test_read("second"), SITE_TEXT);
}

HOST_TEST(sandbox_hosts, a_rule_from_one_answer_lets_the_other_waiting_connections_through)
{
    sandbox_turn_on();
    site_t site = site_start(SITE_ADDRESS);
    SH("git init -q source && git -C source -c user.name=a -c user.email=a@b commit -q "
       "--allow-empty -m served && git -C source update-server-info");
    MODEL_SCRIPT("[" BACKGROUND ", {'bash':%s}, 'Done']", FORMAT("curl -s %s > page", site.url),
                 FORMAT("GIT_SMART_HTTP=0 git clone -q %s/file/source/.git copy && git -C copy log "
                        "--format=%%s",
                        site.url));
    const char *id = PROMPT("--mode", "auto", "work");
    json_object *request = host_await(id, "request.opened", 2);
    TROUPE_OK("answer", id, "session", "--request", dig_text(request, "request"));
    ASSERT_TEXT(inspect_output(id, 2), "served\n");
    EVENTUALLY(text_equal(test_read("page"), SITE_TEXT));
    ASSERT_EXIT(TROUPE("wait", id), 0);
}

HOST_TEST(sandbox_hosts, task_output_tells_of_a_refusal_and_a_later_rule_lifts_it)
{
    sandbox_turn_on();
    site_t site = site_start(SITE_ADDRESS);
    MODEL_SCRIPT(
        "[" BACKGROUND ", " TASK_OUTPUT("'until':'failed'") ", 'Started', "
                                                            "{'bash':'touch go'}, " TASK_OUTPUT(
                                                                "'wait':60") ", 'Done']",
        FORMAT("curl -sf %s || echo failed; " SH_AWAIT("go") "; curl -s %s", site.url, site.url));
    const char *id = PROMPT("--mode", "auto", "work");
    host_await(id, "request.opened", 1);
    TROUPE_OK("answer", id, "deny", "not now");
    ASSERT_HAS(inspect_output(id, 2), "not now");
    ASSERT_EXIT(TROUPE("wait", id), 0);

    PROMPT("-s", id, "--allow", FORMAT("fetch(%s)", SITE_ADDRESS), "more");
    ASSERT_HAS(inspect_output(id, 4), "has exited");
    ASSERT_HAS(inspect_output(id, 4), SITE_TEXT "[The sandbox refused");
}

HOST_TEST(sandbox_hosts, a_subagent_asks_through_its_parent_and_a_stop_withdraws_the_request)
{
    sandbox_turn_on();
    site_t site = site_start(SITE_ADDRESS);
    MODEL_SCRIPT("{'lead':[{'calls':[{'name':'agent','input':{'prompt':'help'}}]}],"
                 "'help':[{'bash':%s}]}",
                 FORMAT("curl -s %s/one; curl -s 127.0.0.3:%d", site.url, site.port));
    const char *id = PROMPT("--mode", "auto", "lead");
    answer(id, 1, "allow");
    json_object *request = host_await(id, "request.opened", 2);
    TROUPE_OK("stop", id);
    ASSERT_HAS(inspect_output(dig_text(request, "agent"), 1), SITE_TEXT);
    ASSERT_HAS(TROUPE("answer", id, "allow", "--request", dig_text(request, "request"))->err,
               "withdrawn");
    ASSERT_TEXT(site_hits(&site), "/one ");
}

HOST_TEST(sandbox_hosts, network_off_reaches_only_the_listed_ports_and_host_reaches_all)
{
    sandbox_turn_on();
    site_t listed = site_start("127.0.0.1");
    site_t far = site_start(SITE_ADDRESS);
    MODEL_SCRIPT("[{'bash':%s}, 'Done']",
                 FORMAT("curl -s %s/listed; curl -s %s/far", listed.url, far.url));
    HOST_CONFIG("{'sandbox':{'network':'off','ports':[%i]},"
                "'permissions':{'allow':['fetch(" SITE_ADDRESS ")']}}",
                (int64_t)listed.port);
    TROUPE_OK("run", "--mode", "auto", "work");
    ASSERT_TEXT(site_hits(&listed), "/listed ");
    ASSERT_TEXT(site_hits(&far), "");

    HOST_CONFIG("{'sandbox':{'network':'host'}}");
    TROUPE_OK("run", "--mode", "auto", "work");
    ASSERT_TEXT(site_hits(&listed), "/listed /listed ");
    ASSERT_TEXT(site_hits(&far), "/far ");
}
