/* Modes, rules, requests and their answers, through the whole host. */
#include "proto/base/text.h"
#include "tests/support/host.h"
#include "tests/support/sandbox.h"

#define WRITE_A "{'name':'write','input':{'path':'a','content':'text\\n'}}"

/* "asked", or else the status of the one call, which is given as JSON. */
static const char *outcome(const char *mode, const char *call)
{
    MODEL_SCRIPT("[{'calls':[%j]}]", call);
    command_t *run = TROUPE("run", "--json", "--mode", mode, "go");
    if (run->exit == 3)
        return "asked";
    return pluck(parse_lines(ASSERT_EXIT(run, 0)->out), "tool.finished", "status");
}

static const char *bash(const char *command)
{
    return test_json("{'name':'bash','input':{'command':%s}}", command);
}

static const char *on_path(const char *tool, const char *path)
{
    const char *more = text_equal(tool, "write")  ? ",\"content\":\"x\""
                       : text_equal(tool, "read") ? ""
                                                  : ",\"pattern\":\"x\"";
    return test_json("{'name':%s,'input':{'path':%s%j}}", tool, path, more);
}

/* Starts a session of this name, and gives the request that it waits on. */
static json_object *ask(const char *name)
{
    ASSERT_EXIT(TROUPE("run", "--name", name, "go"), 3);
    return host_await(name, "request.opened", 1);
}

HOST_TEST(permissions, each_mode_frees_asks_and_denies_as_its_row_says)
{
    static const char *const rows[][2] = {{"plan", "ok denied asked asked denied"},
                                          {"ask", "ok asked asked asked asked"},
                                          {"edit", "ok ok asked asked asked"},
                                          {"auto", "ok ok ok ok ok"}};
    test_write("near", "x");
    test_write(test_outside("far"), "x");
    for (size_t i = 0; i < ARRAY_COUNT(rows); i++) {
        const char *mode = rows[i][0];
        const char *calls[] = {on_path("read", "near"), on_path("write", mode), bash("true"),
                               on_path("read", "../far"), on_path("write", ".git/hook")};
        str_list_t got = {0};
        for (size_t call = 0; call < ARRAY_COUNT(calls); call++)
            *LIST_PUSH(test_arena(), &got) = outcome(mode, calls[call]);
        ASSERT_TEXT(str_list_join(&got, " ", test_arena()), rows[i][1]);
    }
    ASSERT_TEXT(SH("ls"), "auto\nedit\nnear\n");
}

HOST_TEST(permissions, each_part_of_a_command_line_is_judged)
{
    HOST_CONFIG("{'permissions':{'allow':['bash(echo *)'],'deny':['bash(rm *)']}}");
    test_write("a", "kept");

    ASSERT_TEXT(outcome("edit", bash("echo $(rm a)")), "denied");
    ASSERT_HAS(model_heard(-1, "tool"), "bash(rm *)");
    ASSERT_TEXT(outcome("edit", bash("echo hi; touch b")), "asked");
    ASSERT_TEXT(outcome("edit", bash("echo x > \"$HOME/out\"")), "asked");
    ASSERT_TEXT(outcome("edit", bash("echo \"a; rm a\" > c 2>&1")), "ok");

    ASSERT_TEXT(SH("ls"), "a\nc\n");
}

HOST_TEST(permissions, rules_and_requests_use_the_resolved_path)
{
    HOST_CONFIG("{'permissions':{'allow':['edit(out/**)'],'deny':['read(*.env)']}}");
    test_write(".env", "x=secret\n");
    SH("mkdir out ../elsewhere; ln -s ../elsewhere vendor");

    ASSERT_TEXT(outcome("ask", on_path("write", "out/a")), "ok");
    ASSERT_TEXT(outcome("ask", on_path("write", "out/../a")), "asked");
    ASSERT_TEXT(outcome("edit", on_path("write", "vendor/a")), "asked");
    ASSERT_HAS(dig_text(TROUPE_JSON("show", "--json"), "requests.0.summary"),
               test_outside("elsewhere/a"));
    ASSERT_TEXT(outcome("auto", on_path("read", "out/../.env")), "denied");
    ASSERT_TEXT(outcome("auto", on_path("grep", ".")), "ok");
    ASSERT_TEXT(model_heard(-1, "tool"), "out/a:1:x\n");
}

HOST_TEST(permissions, the_rules_of_a_session_stay_with_it_alone)
{
    MODEL_SCRIPT("[{'bash':'echo 1'}, 'ok', {'calls':[" WRITE_A "]}]");
    TROUPE_OK("run", "--name", "job", "--allow", "bash(echo *)", "--deny", "edit(a)", "one");
    TROUPE_OK("run", "-s", "job", "--mode", "auto", "two");
    ASSERT_TEXT(pluck(host_events("job"), "tool.finished", "status"), "ok denied");
    ask("other");
}

HOST_TEST(permissions, a_rule_on_the_command_line_is_understood_or_refused)
{
    MODEL_SCRIPT("[{'bash':'rm a'}]");
    TROUPE_OK("run", "--name", "job", "--mode", "Auto", "--deny", "Bash(rm:*)", "go");
    ASSERT_TEXT(pluck(host_events("job"), "tool.finished", "status"), "denied");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--deny", "read(*/../a)", "go"), 2)->err, "read(*/../a)");
}

HOST_TEST(permissions, mode_auto_asks_for_secret_files_and_troupes_own)
{
    HOST_CONFIG("{'x':1}");
    test_write(".env", "x=1\n");
    test_write("a", "x\n");
    const char *config = host_home()->config;

    ASSERT_TEXT(outcome("auto", on_path("read", ".env")), "asked");
    ASSERT_TEXT(outcome("auto", on_path("read", config)), "asked");
    ASSERT_TEXT(outcome("auto", bash(FORMAT("echo > '%s'", config))), "asked");
    ASSERT_TEXT(outcome("auto", on_path("grep", "..")), "ok");
    ASSERT_HAS(model_heard(-1, "tool"), "a:1:x");
    ASSERT_LACKS(model_heard(-1, "tool"), ".env:");
    ASSERT_LACKS(model_heard(-1, "tool"), "config.json:");
}

HOST_TEST(permissions, a_clients_config_is_troupes_own_though_the_host_has_another)
{
    host_use_home(test_outside(".local/state/troupe"));
    command_setenv("TROUPE_HOME", NULL);
    TROUPE_OK("up");
    test_write("xdg/troupe/config.json", "{\"x\":1}");
    command_setenv("XDG_CONFIG_HOME", test_path("xdg"));

    ASSERT_TEXT(outcome("auto", on_path("read", "xdg/troupe/config.json")), "asked");
    ASSERT_TEXT(outcome("auto", on_path("grep", ".")), "ok");
    ASSERT_LACKS(model_heard(-1, "tool"), "config.json");
    SH("git init -q");
    TROUPE_OK("run", "--name", "it", "--shell", "echo {} > xdg/troupe/config.json; echo new > a");
    ASSERT_TEXT(TROUPE_OK("rewind", "it", "--files"), "Rewound the files to before turn 1\n  a\n");
}

HOST_TEST(permissions, a_worktree_is_the_workspace_of_its_session_and_its_subagents)
{
    SH("git init -q && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m start");
    MODEL_SCRIPT("{'ROOT':[{'calls':[{'name':'agent','input':{'prompt':'LEAF'}}]}],"
                 "'LEAF':[{'calls':[" WRITE_A "]}]}");
    TROUPE_OK("run", "--worktree", "--mode", "edit", "ROOT");
    ASSERT_TEXT(pluck(host_events("--all"), "tool.finished", "status"), "ok ok");
}

HOST_TEST(permissions, rg_and_shfmt_are_those_on_the_path_of_the_prompt)
{
    TROUPE_OK("up");
    SH("mkdir bin; for name in rg shfmt; do"
       "  printf '#!/bin/sh\\ntouch %s\\nexec %s \"$@\"\\n' $PWD/ran-$name $(command -v $name)"
       "    >bin/$name;"
       "done; chmod +x bin/*");
    setenv("PATH", FORMAT("%s:%s", test_path("bin"), getenv("PATH")), 1);
    ASSERT_TEXT(outcome("ask", on_path("grep", ".")), "ok");
    ASSERT_TEXT(outcome("edit", bash("echo > a")), "asked");
    cr_assert(test_exists("ran-rg") && test_exists("ran-shfmt"));
}

HOST_TEST(permissions, a_request_shows_the_diff_and_allow_grants_that_call_alone)
{
    MODEL_SCRIPT("[{'calls':[" WRITE_A "]}]");
    json_object *request = ask("job");
    ASSERT_HAS(dig_text(request, "detail"), "+++ b/a\n@@ -0,0 +1 @@\n+text\n");
    ASSERT_TEXT(dig_text(request, "rule"), "edit(a)");
    cr_assert_not(test_exists("a"));

    TROUPE_OK("answer", "job", "allow");

    TROUPE_OK("wait", "job");
    ASSERT_TEXT(test_read("a"), "text\n");
    SH("rm a");
    ask("again");
}

HOST_TEST(permissions, an_allowed_write_spares_a_file_that_appeared_while_it_waited)
{
    MODEL_SCRIPT("[{'calls':[" WRITE_A "]}]");
    ask("job");
    test_write("a", "the user's");
    TROUPE_OK("answer", "job", "allow");
    TROUPE_OK("wait", "job");
    ASSERT_TEXT(pluck(host_events("job"), "tool.finished", "status"), "error");
    ASSERT_TEXT(test_read("a"), "the user's");
}

HOST_TEST(permissions, deny_stops_the_turn_unless_it_has_text_for_the_model)
{
    MODEL_SCRIPT("[{'calls':[" WRITE_A "]}]");
    ask("bare");
    TROUPE_OK("answer", "bare", "deny");
    ASSERT_EXIT(TROUPE("wait", "bare"), 4);
    cr_assert_eq(model_request_count(), 1);

    ask("told");
    TROUPE_OK("answer", "told", "deny", "call it b");
    TROUPE_OK("wait", "told");
    ASSERT_HAS(model_heard(-1, "tool"), "call it b");
    cr_assert_not(test_exists("a"));
}

HOST_TEST(permissions, always_frees_the_line_in_this_repository_until_its_rule_is_removed)
{
    SH("git init -q; mkdir sub ../elsewhere");
    MODEL_SCRIPT("[{'bash':'echo $HOME * | wc -l > n'}]");
    ask("first");
    TROUPE_OK("answer", "first", "always");
    TROUPE_OK("wait", "first");

    TROUPE_OK("run", "--mode", "edit", "go", .cwd = "sub");
    ASSERT_TEXT(test_read("sub/n"), "1\n");
    ASSERT_EXIT(TROUPE("run", "go", .cwd = "sub"), 3);
    ASSERT_EXIT(TROUPE("run", "go", .cwd = test_outside("elsewhere")), 3);
    ASSERT_HAS(TROUPE_OK("rules"), "bash(echo $HOME \\*)");

    TROUPE_OK("rules", "--rm", "bash(| wc *)");
    ASSERT_TEXT(dig_text(ask("last"), "rules"), "[\"bash(| wc *)\"]");
}

HOST_TEST(permissions, an_ask_rule_asks_in_any_mode_and_after_always)
{
    HOST_CONFIG("{'mode':'auto','permissions':{'ask':['bash(touch *)']}}");
    MODEL_SCRIPT("[{'bash':'touch a'}]");
    ASSERT_HAS(dig_text(ask("first"), "summary"), "asks every time");
    TROUPE_OK("answer", "first", "always");
    TROUPE_OK("wait", "first");
    cr_assert(test_exists("a"));
    ask("second");
}

HOST_TEST(permissions, unattended_tells_the_model_of_a_line_that_could_not_be_judged)
{
    MODEL_SCRIPT("[{'bash':'if ls'}]");

    TROUPE_OK("run", "--unattended", "--mode", "auto", "--deny", "bash(rm *)", "go");

    ASSERT_HAS(model_heard(-1, "tool"), "its syntax is bad");
}

HOST_TEST(permissions, unattended_denies_what_would_be_asked_and_goes_on)
{
    MODEL_SCRIPT("[{'calls':[" WRITE_A "]}, 'Could not.']");
    ASSERT_TEXT(TROUPE_OK("run", "--unattended", "--name", "job", "go"), "Could not.\n");
    ASSERT_TEXT(pluck(host_events("job"), "tool.finished", "status"), "denied");
    cr_assert_not(test_exists("a"));
}

HOST_TEST(permissions, a_rule_denies_or_asks_a_tool_that_every_mode_leaves_free)
{
    static const char *const calls[] = {
        "{'name':'agent','input':{'prompt':'job'}}",
        "{'name':'plan','input':{'entries':[]}}",
        "{'name':'task_kill','input':{'task':'t1'}}",
    };
    HOST_CONFIG("{'permissions':{'deny':['agent','plan','task_kill(t1)']}}");
    for (size_t i = 0; i < ARRAY_COUNT(calls); i++)
        ASSERT_TEXT(outcome("auto", test_json(calls[i])), "denied");
    HOST_CONFIG("{'permissions':{'deny':['agent(*deploy)']}}");
    const char *job = FORMAT("%0300d and deploy", 0);
    ASSERT_TEXT(outcome("auto", test_json("{'name':'agent','input':{'prompt':%s}}", job)),
                "denied");

    HOST_CONFIG("{'permissions':{'ask':['agent','plan','task_kill']}}");
    for (size_t i = 0; i < ARRAY_COUNT(calls); i++)
        ASSERT_TEXT(outcome("auto", test_json(calls[i])), "asked");
    ASSERT_LACKS(pluck(host_events("--all"), NULL, "type"), "agent.started");

    const char *planner = dig_text(TROUPE_JSON("ls", "--json"), "1.id");
    TROUPE_OK("answer", planner, "allow");
    TROUPE_OK("wait", planner);
    ASSERT_TEXT(pluck(host_events(planner), "tool.finished", "status"), "ok");
}

HOST_TEST(permissions, the_hint_offers_always_only_if_it_would_be_remembered)
{
    HOST_CONFIG("{'permissions':{'ask':['bash(make *)']}}");
    MODEL_SCRIPT("[{'bash':'make all'}]");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "go"), 3)->err, " allow|deny\n");
    ASSERT_HAS(TROUPE_OK("show"), " allow|deny --request ");
}

HOST_TEST(permissions, the_log_says_where_each_command_ran)
{
    sandbox_turn_on();
    test_write("a", "needle\n");
    MODEL_SCRIPT("[{'bash':'cat a | wc -l'}, {'bash':'touch b'}, 'Done']");
    static const char *const rows[][3] = {{"plan", "read_only read_only", "ok error"},
                                          {"auto", "workspace workspace", "ok ok"}};
    for (size_t i = 0; i < ARRAY_COUNT(rows); i++) {
        const char *mode = rows[i][0];
        TROUPE_OK("run", "--name", mode, "--mode", mode, "--allow", "bash(touch *)", "go");
        ASSERT_TEXT(pluck(host_events(mode), "tool.started", "sandbox"), rows[i][1]);
        ASSERT_TEXT(pluck(host_events(mode), "tool.finished", "status"), rows[i][2]);
    }
}

HOST_TEST(permissions, looking_needs_nothing_writable_and_finds_no_secret_that_git_tracks)
{
    sandbox_turn_on();
    SH("git init -q; echo needle > a; echo needle > b.pem; git add .; "
       "git -c user.name=a -c user.email=a@b commit -qm first; echo thread >> a");
    MODEL_SCRIPT("[{'bash':'git status -s; git grep needle; seq 99999 | sort -rS 64k | head -1'},"
                 " 'Done']");
    TROUPE_OK("run", "--name", "look", "go");
    ASSERT_TEXT(pluck(host_events("look"), "tool.finished", "output"), " M a\na:needle\n99999\n");
}

HOST_TEST(permissions, a_command_leaves_the_sandbox_after_an_answer_or_by_its_rule)
{
    sandbox_turn_on();
    HOST_CONFIG("{'mode':'auto','permissions':{'allow':['bash']}}");
    const char *file = sandbox_neighbour("file");
    MODEL_SCRIPT(
        "[{'calls':[{'name':'bash','input':{'command':%s,'unsandboxed':true,'reason':'WHY'}}]}]",
        ARENA_CONCAT(test_arena(), "touch ", file));

    ASSERT_HAS(dig_text(ask("first"), "summary"), "WHY");
    cr_assert_not(test_exists(file));
    TROUPE_OK("answer", "first", "always");
    TROUPE_OK("wait", "first");

    cr_assert_eq(unlink(file), 0);
    ASSERT_HAS(TROUPE_OK("rules"), "unsandboxed(touch *)");
    TROUPE_OK("run", "go");
    cr_assert(test_exists(file));
}
