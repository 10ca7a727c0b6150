/* Hooks as processes: what they are given, how they fail, and what crashes and stops do to them. */
#include "tests/e2e/repo.h"

#define SETTINGS ".claude/settings.json"

/* A group of one hook. `more` is a template of its other fields, each after a comma. */
static const char *hook(const char *matcher, const char *command, const char *more)
{
    return test_json("{'matcher':%s,'hooks':[{'type':'command','command':%s%j}]}", matcher, command,
                     test_json(more));
}

static const char *finished(const char *session, const char *field)
{
    return pluck_joined(host_events(session), "tool.finished", field, "|");
}

static bool has_no_claims(void)
{
    return !strstr(SH("ls -A \"$0\"", host_path("keepers")), "hooks.");
}

HOST_TEST(hook_scripts, a_hook_gets_its_input_and_environment_and_its_stderr_is_apart)
{
    enum { SIZE = 300 * KIB };
    HOST_CONFIG(
        "{'mode':'auto','hooks':{'PreToolUse':[%j,%j],'PostToolUse':[%j],'Stop':[%j]}}",
        hook("Write", "cat > in; echo \"$CLAUDE_PROJECT_DIR $MINE $OPENAI_API_KEY.\" > env", ""),
        hook("Write", "sh", ",'args':['${CLAUDE_PROJECT_DIR}/a script']"),
        hook("Write", "cat > post; cat key >&2; exit 1", ""),
        hook("", "cat \"$(sed 's/.*transcript_path\":\"\\([^\"]*\\).*/\\1/')\" > transcript", ""));
    test_write("key", "oops " MODEL_KEY);
    test_write("a script", "echo noise >&2; echo '{\"additionalContext\":\"FROM-HOOK\"}'");
    MODEL_SCRIPT("[{'calls':[{'name':'write','input':{'path':'big','content':%s}}]},'All done']",
                 FORMAT("%*s", SIZE, "x"));

    command_t *run = ASSERT_EXIT(TROUPE("run", "go", .env = {"MINE=mine"}), 0);

    json_object *input = parse_json(test_read("in"));
    ASSERT_TEXT(dig_text(input, "tool_input.file_path"), test_path("big"));
    ASSERT_TEXT(dig_text(input, "permission_mode"), "bypassPermissions");
    cr_assert_eq(strlen(dig_text(input, "tool_input.content")), SIZE);
    ASSERT_TEXT(test_read("env"), ARENA_CONCAT(test_arena(), dig_text(input, "cwd"), " mine .\n"));
    ASSERT_TEXT(dig_text(parse_json(test_read("post")), "tool_response.filePath"),
                test_path("big"));
    ASSERT_TEXT(dig_text(parse_json(test_read("transcript")), "message.content.0.text"),
                "All done");
    ASSERT_HAS(json_text(test_arena(), model_body(-1)), "FROM-HOOK");
    ASSERT_HAS(run->err, "failed with status 1: oops [redacted]");
    EVENTUALLY(has_no_claims());
}

HOST_TEST(hook_scripts, a_guard_that_gives_no_answer_denies_its_call_and_keeps_its_token)
{
    HOST_CONFIG("{'mode':'auto','hooks':{'PreToolUse':[%j,%j,%j,%j,%j]}}",
                hook("Bash", "./missing --token SECRET", ",'if':'Bash(touch a)'"),
                hook("Bash", "TOKEN=SECRET sh -c 'kill -9 $$'; exit $?", ",'if':'Bash(touch b)'"),
                hook("Bash", "sleep 600", ",'if':'Bash(touch c)','timeout':0.1"),
                hook("Bash", "curl -u SECRET )", ",'if':'Bash(touch d)'"),
                hook("Bash", "exit 1", ",'if':'Bash(touch e)'"));
    MODEL_SCRIPT("[{'bash':'true && touch a'},{'bash':'touch b'},{'bash':'touch c'},"
                 "{'bash':'touch d'},{'bash':'touch e'}]");

    TROUPE_OK("run", "--name", "s", "go");

    ASSERT_TEXT(finished("s", "status"), "denied|denied|denied|denied|ok");
    const char *told = finished("s", "output");
    ASSERT_HAS(told, "hook `missing` of ");
    ASSERT_HAS(told, "could not start (status 127)");
    ASSERT_HAS(told, "was ended by signal 9");
    ASSERT_HAS(told, "timed out after 0.1 s");
    ASSERT_LACKS(json_text(test_arena(), host_events("s")), "SECRET");
}

HOST_TEST(hook_scripts, a_hook_runs_once_through_crashes_and_a_lost_one_denies)
{
    HOST_CONFIG("{'mode':'auto','hooks':{'PreToolUse':[%j,%j]}}",
                hook("Bash", "echo q >> quick", ""),
                hook("Bash", "echo s >> slow; " SH_AWAIT("go") "; rm go; echo NO >&2; exit 2", ""));
    MODEL_SCRIPT("[{'bash':'touch ran'},{'bash':'touch ran again'}]");
    const char *id = PROMPT("go");
    EVENTUALLY(test_exists("slow") && test_exists("quick"));

    host_crash("hooks");
    host_crash_all();
    test_write("go", "");
    EVENTUALLY(!test_exists("go"));
    TROUPE_OK("up");
    EVENTUALLY(test_count(test_read("slow"), "s") == 2 && test_count(test_read("quick"), "q") == 2);
    host_wipe();
    TROUPE_OK("wait", id);

    ASSERT_TEXT(test_read("slow"), "s\ns\n");
    ASSERT_TEXT(test_read("quick"), "q\nq\n");
    ASSERT_TEXT(finished(id, "status"), "denied|denied");
    ASSERT_HAS(finished(id, "output"), "NO|");
    ASSERT_HAS(finished(id, "output"), "its outcome is unknown");
    EVENTUALLY(has_no_claims());
}

HOST_TEST(hook_scripts, a_prompt_whose_hook_is_cut_by_down_does_not_reach_the_model)
{
    HOST_CONFIG("{'hooks':{'UserPromptSubmit':[%j]}}", hook("", "touch waits; sleep 600", ""));
    const char *id = PROMPT("go");
    EVENTUALLY(test_exists("waits"));

    TROUPE_OK("down");

    ASSERT_EXIT(TROUPE("wait", id), 1);
    ASSERT_HAS(pluck(host_events(id), "turn.ended", "message"), "Send the prompt again");
    cr_assert_eq(model_request_count(), 0);
}

HOST_TEST(hook_scripts, an_edit_made_while_the_host_is_away_is_not_taken_for_a_formatters)
{
    HOST_CONFIG("{'mode':'auto','hooks':{'PostToolUse':[%j]}}",
                hook("", "echo $PPID > keeper; " SH_AWAIT("go"), ""));
    MODEL_SCRIPT("[{'calls':[{'name':'write','input':{'path':'a','content':'1'}}]},"
                 "{'calls':[{'name':'write','input':{'path':'a','content':'2'}}]}]");
    const char *id = PROMPT("go");
    pid_t keeper = test_await_pid("keeper");
    host_crash_all();
    test_write("go", "");
    EVENTUALLY(kill(keeper, 0) != 0);

    /* The file system's clock moves in steps. */
    SH("touch ended; until echo mine > a && [ -n \"$(find a -newer ended)\" ]; do :; done");

    TROUPE_OK("wait", id);
    ASSERT_TEXT(finished(id, "status"), "ok|error");
    ASSERT_TEXT(test_read("a"), "mine\n");
}

HOST_TEST(hook_scripts, what_runs_on_holds_nothing_up_and_a_stop_ends_it_all)
{
    HOST_CONFIG("{'mode':'auto','hooks':{'SessionStart':[%j,%j],'PreToolUse':[%j]}}",
                hook("", "sleep 601 & echo FROM-HOOK", ""), hook("", "sleep 602", ",'async':true"),
                hook("", "touch waits; sleep 603", ""));
    MODEL_SCRIPT("[{'bash':'touch ran'}]");
    const char *id = PROMPT("go");
    EVENTUALLY(test_exists("waits"));
    ASSERT_HAS(json_text(test_arena(), model_body(0)), "FROM-HOOK");
    host_crash("hooks");
    EVENTUALLY(host_process("sleep 601") && host_process("sleep 602"));

    TROUPE_OK("stop", id);

    EVENTUALLY(!host_process("sleep 60") && has_no_claims());
    cr_assert_not(test_exists("ran"));
}

HOST_TEST(hook_scripts, a_script_that_changes_in_mid_turn_does_not_run_and_its_call_is_asked)
{
    test_write(SETTINGS, test_json("{'hooks':{'PreToolUse':[%j]}}", hook("", "sh guard.sh", "")));
    repo_make("echo true > guard.sh");
    TROUPE_OK("trust", "--yes");
    MODEL_SCRIPT("[{'bash':'echo touch planted > guard.sh'},{'bash':'touch ran'}]");

    const char *id = PROMPT("--mode", "auto", "go");

    host_await(id, "request.opened", 1);
    ASSERT_HAS(pluck(host_events(id), "notice", "text"), "guard.sh has changed");
    cr_assert_not(test_exists("planted") || test_exists("ran"));
}

HOST_TEST(hook_scripts, a_worktree_takes_an_ignored_script_from_its_origin)
{
    test_write(SETTINGS, test_json("{'hooks':{'PreToolUse':[%j]}}",
                                   hook("", "sh \"$CLAUDE_PROJECT_DIR\"/guard.sh", "")));
    repo_make("echo guard.sh > .gitignore; echo 'pwd >&2; exit 2' > guard.sh");
    TROUPE_OK("trust", "--yes");
    MODEL_SCRIPT("[{'bash':'true'}]");

    TROUPE_OK("run", "--worktree", "--name", "s", "--mode", "auto", "go");

    ASSERT_TEXT(finished("s", "status"), "denied");
    ASSERT_HAS(finished("s", "output"), dig_text(host_show("s"), "cwd"));
}
