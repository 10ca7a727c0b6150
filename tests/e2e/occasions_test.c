/* What the verdicts of hooks do to a turn. */
#include "store/home/vault.h"
#include "tests/e2e/life.h"
#include "tests/e2e/replies.h"
#include "tests/e2e/scene.h"

#include <unistd.h>

/* A group of one hook, whose command is the next argument of the template. */
#define HOOK(point, matcher)                                                                       \
    "'" point "':[{'matcher':'" matcher "','hooks':[{'type':'command','command':%s}]}]"
#define WRITE(text) ONE_CALL("write", "{'path':'a','content':'" text "'}")

static const char *printing(const char *template)
{
    return FORMAT("echo '%s'", test_json(template));
}

static const char *all_heard(void)
{
    return json_text(test_arena(), model_requests());
}

HOST_TEST(occasions, G46_a_blocked_prompt_or_steer_never_reaches_the_model_nor_does_it_in_a_fork)
{
    HOST_CONFIG("{'hooks':{" HOOK("UserPromptSubmit", "") "," HOOK("SessionStart", "") "}}",
                "if grep -q SECRET; then " SH_AWAIT("judge") "; echo NO >&2; exit 2; fi",
                "grep -o -e startup -e resume | tr a-z A-Z");
    MODEL_SCRIPT("[{'chunks':['Hel',{'wait':'go'},'lo']}]");
    test_write("judge", "");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--name", "s", "SECRET"), 1)->err, "the prompt: NO");

    unlink(test_path("judge"));
    PROMPT("-s", "s", "WORK");
    host_await("s", "text", 1);
    PROMPT("-s", "s", "--steer", "SECRET too");
    test_write("go", "");
    host_await("s", "turn.held", 1);
    test_write("judge", "");
    ASSERT_EXIT(TROUPE("wait", "s"), 0);
    ASSERT_TEXT(scene_endings("s"), "1 failed hook, 2 completed");
    cr_assert_eq(model_request_count(), 1);

    TROUPE_OK("run", "-s", NEW_ID("fork", "s"), "MORE");
    ASSERT_LACKS(all_heard(), "SECRET");
    ASSERT_TEXT(model_heard(-1, "user"),
                "WORK\n\n<troupe>From a SessionStart hook of the user's: STARTUP</troupe>|"
                "MORE\n\n<troupe>From a SessionStart hook of the user's: RESUME</troupe>");
}

HOST_TEST(occasions, a_stop_hook_keeps_a_turn_going_eight_times_at_most)
{
    HOST_CONFIG("{'hooks':{" HOOK("Stop", "") "}}", "echo AGAIN >&2; exit 2");
    TROUPE_OK("run", "--name", "s", "work");
    cr_assert_eq(model_request_count(), 9);
    cr_assert_eq(test_count(model_heard(-1, "user"), "AGAIN"), 8);
    ASSERT_TEXT(scene_endings("s"), "1 completed");
    ASSERT_HAS(pluck(host_events("s"), "notice", "text"), "8 times");
}

HOST_TEST(occasions, an_allow_beats_no_rule_nor_one_that_may_cover_the_command)
{
    HOST_CONFIG("{'permissions':{'ask':['bash(mkdir *)'],'deny':['bash(rm *)']},"
                "'hooks':{" HOOK("PreToolUse", "") "}}",
                printing("{'hookSpecificOutput':{'permissionDecision':'allow'}}"));
    MODEL_SCRIPT("[{'bash':'echo x > a'},{'bash':'mkdir b'},{'bash':'rm a'},"
                 "{'bash':'p=rm; $p a'}]");
    TROUPE_OK("run", "--name", "s", "--mode", "ask", "--unattended", "work");
    ASSERT_TEXT(pluck(host_events("s"), "tool.finished", "status"), "ok denied denied denied");
    cr_assert(test_exists("a"));
}

HOST_TEST(occasions, a_changed_input_is_judged_and_run_and_the_model_is_told)
{
    HOST_CONFIG(
        "{'mode':'auto','permissions':{'deny':['bash(rm *)']},"
        "'hooks':{'PreToolUse':[{'matcher':'Bash','hooks':[{'type':'command','command':%s}]},"
        "{'matcher':'Agent','hooks':[{'type':'command','command':%s}]}]," HOOK("SubagentStop",
                                                                               "") "}}",
        printing("{'updatedInput':{'command':'rm a'}}"),
        printing("{'updatedInput':{'prompt':'CHANGED'}}"), "echo x >> stops");
    test_write("a", "");
    MODEL_SCRIPT(
        "{'work':[{'bash':'echo OWN'}," ONE_CALL("agent", "{'prompt':'job'}") "],'':['Hi']}");
    TROUPE_OK("run", "--name", "s", "work");
    ASSERT_TEXT(pluck(host_events("s"), "tool.finished", "status"), "denied ok");
    ASSERT_HAS(model_heard(1, "tool"), "changed the input");
    ASSERT_HAS(json_text(test_arena(), model_body(1)), "echo OWN");
    ASSERT_HAS(model_heard(2, "user"), "CHANGED");
    ASSERT_TEXT(test_read("stops"), "x\n");
}

HOST_TEST(occasions, a_formatter_does_not_fail_the_next_write_but_the_user_does)
{
    HOST_CONFIG("{'mode':'auto','hooks':{" HOOK("PostToolUse", "Write") "}}", "echo . >> a");
    MODEL_SCRIPT("[" WRITE("1") "," WRITE("2") ",'Done'," WRITE("3") ",'Done'," WRITE("4") "]");
    TROUPE_OK("run", "--name", "s", "one");
    TROUPE_OK("run", "-s", "s", "two");
    ASSERT_TEXT(test_read("a"), "3.\n");
    test_write("a", "mine");
    TROUPE_OK("run", "-s", "s", "three");
    ASSERT_TEXT(pluck(host_events("s"), "tool.finished", "status"), "ok ok ok error");
    ASSERT_TEXT(test_read("a"), "mine");
}

HOST_TEST(occasions, a_notification_holds_nothing_and_goes_with_its_session)
{
    HOST_CONFIG("{'hooks':{" HOOK("Notification", "idle_prompt") "}}",
                "echo $$ > pid; " SH_AWAIT("never"));
    TROUPE_OK("run", "--name", "s", "work");
    pid_t pid = test_await_pid("pid");
    ASSERT_TEXT(dig_text(host_show("s"), "status"), "idle");
    TROUPE_OK("rm", "s");
    EVENTUALLY(kill(pid, 0) != 0);
    EVENTUALLY(!vault_names(test_arena(), host_home()).count);
}
