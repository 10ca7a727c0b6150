/* A hosted agent's process, through stops, crashes of the host and its own death. */
#include "proto/base/text.h"
#include "tests/e2e/hosted.h"

#define SLOW_CALL_STEPS                                                                            \
    STEPS(CALL("a", "'title':'a','status':'in_progress'"), "{'say':'before;'}", "{'wait':'go'}")

/* G37 */
HOST_TEST(hosted_life, no_crash_of_the_host_cuts_a_turn_or_repeats_a_message)
{
    hosted_config("", "");
    hosted_begin(SLOW_STEPS);
    host_crash("agents");
    host_crash("registry");
    host_crash("coordinator");
    host_crash_all();
    scene_release();

    TROUPE_OK("wait", "it");
    ASSERT_TEXT(hosted_said(), "before;after;");
    cr_assert_eq(scene_interruptions("it"), 0);
    ASSERT_TEXT(pluck(hosted_heard(), NULL, "type"), "start initialize session/new session/prompt");
}

/* G36, G37 */
HOST_TEST(hosted_life,
          turns_go_on_whole_while_the_actor_and_the_registry_are_killed_again_and_again)
{
    enum { TURN_COUNT = 12 };
    hosted_config("", "'mode':'auto',");
    const char *steps = STEPS("{'say':'ab','times':500}", "{'ask':'x'}", "{'answers':1}",
                              UPDATE("x", "'status':'completed'"), "{'say':'.'}");
    for (int i = 0; i < TURN_COUNT; i++) {
        PROMPT(i ? "-s" : "--name", "it", "--agent", "mine", steps);
        host_kill(i % 3 == 2 ? "registry" : "agents");
        EVENTUALLY(host_pid("agents") && host_pid("registry"));
    }

    TROUPE_OK("wait", "it");
    cr_assert_eq(strlen(hosted_said()), TURN_COUNT * (size_t)1001);
    cr_assert_eq(test_count(hosted_logged("tool.finished", "status"), "ok"), TURN_COUNT);
    cr_assert_eq(hosted_count("session/prompt"), TURN_COUNT);
    cr_assert_eq(hosted_count("response"), TURN_COUNT);
    cr_assert_eq(hosted_count("start"), 1);
}

/* G11 */
HOST_TEST(hosted_life, a_request_outlives_a_crash_and_an_answer_waits_for_the_actor)
{
    hosted_config("", "");
    ASSERT_EXIT(HOSTED_RUN(STEPS("{'ask':'deploy'}", "{'answers':1}")), 3);
    const char *request = dig_text(host_show("it"), "requests.0.request");
    host_crash_all();
    TROUPE_OK("up");
    host_signal("agents", SIGSTOP);
    TROUPE_OK("answer", "it", "always", "--request", request);
    host_crash("agents");

    TROUPE_OK("wait", "it");
    ASSERT_TEXT(hosted_answers(), "ever");
}

/* G6 */
HOST_TEST(hosted_life, a_stop_cancels_the_prompt_its_requests_and_its_calls_and_spares_the_process)
{
    hosted_config("", "");
    ASSERT_EXIT(HOSTED_RUN(STEPS(CALL("a", "'title':'a','status':'in_progress'"), "{'ask':'b'}",
                                 "{'wait':'go'}")),
                3);
    TROUPE_OK("stop", "it");

    ASSERT_TEXT(pluck(hosted_heard(), "response", "result.outcome.outcome"), "cancelled");
    cr_assert_eq(hosted_count("session/cancel"), 1);
    ASSERT_TEXT(hosted_logged("tool.finished", "status"), "cancelled cancelled");
    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "next"), "heard next\n");
    ASSERT_TEXT(scene_endings("it"), "1 stopped user, 2 completed");
    cr_assert_eq(hosted_count("start"), 1);
}

/* G6, G10, G36 */
HOST_TEST(hosted_life, an_agent_that_ignores_a_stop_is_killed_and_is_not_asked_to_continue)
{
    hosted_config("'deaf':true," RESUMES, "");
    hosted_begin(SLOW_STEPS);
    pid_t first = hosted_pid();
    TROUPE_OK("stop", "it");

    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "next"), "heard next\n");
    cr_assert_not(pid_is_alive(first));
    ASSERT_TEXT(hosted_said(), "before;heard next");
    ASSERT_TEXT(scene_endings("it"), "1 stopped user, 2 completed");
}

/* G6 */
HOST_TEST(hosted_life, a_stop_ends_the_turn_though_the_actor_is_hung)
{
    hosted_config("", "");
    hosted_begin(SLOW_CALL_STEPS);
    host_signal("agents", SIGSTOP);
    TROUPE_OK("stop", "it");
    ASSERT_TEXT(hosted_logged("tool.finished", "status"), "unknown");
    PROMPT("-s", "it", "next");
    host_crash("agents");

    TROUPE_OK("wait", "it");
    ASSERT_TEXT(hosted_said(), "before;heard next");
    ASSERT_TEXT(pluck(hosted_heard(), "session/prompt", "overlaps"), "false false");
}

/* G6 */
HOST_TEST(hosted_life, a_stop_while_the_agent_starts_ends_it_before_it_hears_the_prompt)
{
    hosted_config("'initialize':[{'wait':'go'}]", "");
    PROMPT("--agent", "mine", "--name", "it", "work");
    EVENTUALLY(hosted_count("initialize"));
    TROUPE_OK("stop", "it");
    cr_assert_eq(hosted_running(), 0);
    ASSERT_TEXT(scene_endings("it"), "1 stopped user");
}

static void assert_continued(const char *method)
{
    TROUPE_OK("wait", "it");
    ASSERT_TEXT(pluck(hosted_heard(), method, "params.sessionId"), "the-conversation");
    ASSERT_HAS(hosted_said(), "before;heard Your process was restarted");
    ASSERT_TEXT(hosted_logged("turn.interrupted", "resumes"), "true");
    ASSERT_TEXT(scene_endings("it"), "1 completed");
    cr_assert_eq(hosted_count("session/prompt"), 2);
}

/* G13, G38 */
HOST_TEST(hosted_life,
          a_dead_agent_loses_its_requests_and_the_user_is_told_once_the_next_has_reopened)
{
    hosted_config(RESUMES ",'session/resume':[{'wait':'go'}]", "");
    ASSERT_EXIT(
        HOSTED_RUN(STEPS("{'say':'before;'}", CALL("a", "'title':'a','status':'in_progress'"),
                         "{'ask':'b'}", "{'answers':1}")),
        3);
    kill(hosted_pid(), SIGKILL);

    EVENTUALLY(hosted_count("session/resume"));
    ASSERT_TEXT(hosted_logged("request.closed", "answer"), "null");
    ASSERT_TEXT(hosted_logged("tool.finished", "status"), "unknown cancelled");
    ASSERT_TEXT(hosted_logged("notice", "text"), "");
    cr_assert_eq(scene_interruptions("it"), 0);
    scene_release();
    assert_continued("session/resume");
}

/* G38 */
HOST_TEST(hosted_life, a_turn_goes_on_after_down_and_the_replay_of_a_load_is_dropped)
{
    hosted_config(LOADS, "");
    hosted_begin(SLOW_STEPS);
    TROUPE_OK("down");
    cr_assert_eq(hosted_running(), 0);
    assert_continued("session/load");
}

/* G38 */
HOST_TEST(hosted_life, a_turn_goes_on_after_a_power_cut_by_load_if_resume_fails)
{
    hosted_config("'offers':{'loadSession':true,'sessionCapabilities':{'resume':{}}},'session/"
                  "resume':[{'fail':-32002}]",
                  "");
    hosted_begin(SLOW_STEPS);
    host_wipe();
    assert_continued("session/load");
}

/* A prompt that is not read. */

/* The keeper's record of its frames: the last that it has offered, and the last that was read. */
static bool progress_is(const char *expected)
{
    return text_equal(
        SH("echo $(od -An -td8 -N16 \"$0\"/.agents.*/progress)", host_path("keepers")), expected);
}

/* Gives the pid of a suspended agent, with the second turn's prompt in its pipe. */
static pid_t leave_unread(const char *traits, const char *prompt)
{
    hosted_config(traits, "");
    ASSERT_EXIT(HOSTED_RUN("one"), 0);
    pid_t pid = hosted_pid();
    kill(pid, SIGSTOP);
    TROUPE_OK("run", "--detach", "-s", "it", "-", .input = prompt);
    EVENTUALLY(progress_is("4 3\n"));
    return pid;
}

static void assert_heard_once(const char *prompt)
{
    TROUPE_OK("wait", "it");
    ASSERT_TEXT(pluck(hosted_heard(), "session/prompt", "params.prompt.0.text"),
                ARENA_CONCAT(test_arena(), "one ", prompt));
    ASSERT_TEXT(scene_endings("it"), "1 completed, 2 completed");
}

HOST_TEST(hosted_life, a_prompt_that_down_finds_unread_goes_to_the_next_process)
{
    leave_unread(RESUMES, "two");
    TROUPE_OK("down");
    assert_heard_once("two");
}

HOST_TEST(hosted_life, a_large_unread_prompt_reaches_the_next_process_though_that_starts_over)
{
    enum { SIZE = 300 * KIB };
    const char *prompt = memset(arena_alloc(test_arena(), SIZE + 1), 'a', SIZE);
    kill(leave_unread("", prompt), SIGKILL);
    assert_heard_once(prompt);
    ASSERT_HAS(hosted_logged("notice", "text"), "starts over");
}

HOST_TEST(hosted_life, a_turn_fails_if_a_power_cut_leaves_it_unknown_whether_its_prompt_was_read)
{
    leave_unread(RESUMES, "two");
    host_wipe();
    ASSERT_EXIT(TROUPE("wait", "it"), 1);
    ASSERT_HAS(hosted_logged("turn.ended", "message"),
               "whether it had read the prompt is not known");
    cr_assert_eq(hosted_count("session/prompt"), 1);
}

HOST_TEST(hosted_life, a_prompt_that_was_read_in_silence_is_not_sent_again)
{
    hosted_config(RESUMES, "");
    PROMPT("--agent", "mine", "--name", "it", STEPS("{'wait':'go'}"));
    EVENTUALLY(hosted_count("session/prompt") && progress_is("3 3\n"));
    host_wipe();
    TROUPE_OK("wait", "it");
    cr_assert(text_starts(hosted_said(), "heard Your process was restarted"));
}

static void assert_starts_over(void)
{
    ASSERT_HAS(ASSERT_EXIT(HOSTED_RUN(STEPS("{'exit':3}")), 1)->err, "the next prompt starts over");
    ASSERT_TEXT(hosted_logged("turn.interrupted", "resumes"), "false");
    cr_assert_eq(hosted_running(), 0);
    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "next"), "heard next\n");
    cr_assert_eq(hosted_count("session/new"), 2);
}

/* G38 */
HOST_TEST(hosted_life, the_turn_fails_if_its_agent_dies_and_offers_no_way_to_reopen)
{
    hosted_config("", "");
    assert_starts_over();
}

/* G38 */
HOST_TEST(hosted_life, the_turn_fails_if_its_agent_dies_and_then_cannot_reopen)
{
    hosted_config(RESUMES ",'session/resume':[{'fail':-32002}]", "");
    assert_starts_over();
}

/* G12 */
HOST_TEST(hosted_life, a_cut_turn_fails_if_the_config_says_not_to_resume)
{
    hosted_config(RESUMES, "'resume':false,");
    ASSERT_EXIT(HOSTED_RUN(STEPS("{'exit':3}")), 1);
    ASSERT_TEXT(scene_endings("it"), "1 failed restart");
    TROUPE_OK("run", "-s", "it", "next");
    cr_assert_eq(hosted_count("session/resume"), 1);
}

/* G39 */
HOST_TEST(hosted_life, an_idle_agent_is_shut_down_only_if_it_can_reopen_its_conversation)
{
    hosted_config("", "'hosting':{'idle':0.1},");
    TROUPE_OK("run", "--agent", "mine", "stay");
    pid_t staying = hosted_pid();
    hosted_config(LOADS, "'hosting':{'idle':0.1},");
    ASSERT_EXIT(HOSTED_RUN("one"), 0);

    host_await("it", "hosting.ended", 1);
    cr_assert_eq(hosted_running(), 1);
    cr_assert(pid_is_alive(staying));
    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "two"), "heard two\n");
    cr_assert_eq(hosted_count("session/load"), 1);
    cr_assert_eq(scene_interruptions("it"), 0);
}

/* G36 */
HOST_TEST(hosted_life, no_agent_outlives_its_session_even_if_the_actor_was_away)
{
    hosted_config("", "");
    ASSERT_EXIT(HOSTED_RUN("idle"), 0);
    TROUPE_OK("rm", "it");
    EVENTUALLY(hosted_running() == 0);

    hosted_begin(SLOW_STEPS);
    host_signal("agents", SIGSTOP);
    TROUPE_OK("rm", "it", "--force");
    host_crash("agents");
    EVENTUALLY(hosted_running() == 0);
    EVENTUALLY(!*SH("ls \"$0\"", host_path("keepers")));
}
