/* G25: an answer, typed at a terminal, that reaches the host just after its question has closed. */
#include "tests/support/host.h"

#define ASKS_COLOUR                                                                                \
    "{'calls':[{'name':'ask','input':{'question':'Which colour?','options':['teal']}}]}"

/* A client makes an answer's settings just before it sends it. So this key_command, once the test
 * has made `hold`, keeps the answer back until another has won and the turn has ended. */
static void hold_answers_back(void)
{
    HOST_CONFIG(
        "{'mode':'auto','providers':{'mine':{'base_url':%s,'key_command':%s}}}", model_url("/v1"),
        "cd ~; if rm hold; then touch held; " SH_AWAIT("go") "; fi; "
                                                             "test ! -e fail && echo " MODEL_KEY);
    command_setenv("TROUPE_MODEL", "mine/mock");
    MODEL_SCRIPT("[" ASKS_COLOUR ", 'Painted', {'bash':'echo $CLIENT > client'}]");
}

static void lose_the_race(command_t *client)
{
    test_write("../hold", "");
    command_type(client, "mauve\r");
    EVENTUALLY(test_exists("../held"));
    TROUPE_OK("answer", "asks", "teal");
    host_await("asks", "turn.ended", 1);
}

static void assert_its_turn_works(void)
{
    ASSERT_TEXT(dig_text(host_await("asks", "turn.ended", 2), "status"), "completed");
    ASSERT_HAS(model_heard(-1, "user"), "My answer: mauve");
    ASSERT_TEXT(test_read("client"), "late\n");
}

HOST_TEST(late_answer, from_run_it_is_a_turn_with_that_clients_model_and_environment)
{
    hold_answers_back();
    command_t *run =
        TROUPE_START("run", "--name", "asks", "paint", .pty = true, .env = {"CLIENT=late"});
    AWAIT_OUT(run, "Answer: ");

    lose_the_race(run);
    test_write("../go", "");

    AWAIT_OUT(run, "the answer is the prompt of turn 2");
    assert_its_turn_works();
    ASSERT_EXIT(run, 0);
}

HOST_TEST(late_answer, from_the_interactive_session_it_is_a_turn_with_that_clients_environment)
{
    hold_answers_back();
    ASSERT_EXIT(TROUPE("run", "--name", "asks", "paint"), 3);
    command_t *chat = TROUPE_START("attach", "asks", .pty = true, .env = {"CLIENT=late"});
    AWAIT_OUT(chat, "answer, and Enter");

    lose_the_race(chat);
    test_write("../go", "");

    assert_its_turn_works();
}

HOST_TEST(late_answer, from_a_client_with_no_key_it_is_refused_and_makes_no_turn)
{
    hold_answers_back();
    command_t *run = TROUPE_START("run", "--name", "asks", "paint", .pty = true);
    AWAIT_OUT(run, "Answer: ");

    lose_the_race(run);
    test_write("../fail", "");
    test_write("../go", "");

    AWAIT_OUT(run, "send it as a prompt");
    ASSERT_EXIT(run, 0);
    ASSERT_TEXT(pluck(host_events("asks"), "prompt", "text"), "paint");
}

HOST_TEST(late_answer, a_repeat_of_an_options_number_is_that_option_and_starts_no_turn)
{
    MODEL_SCRIPT("[" ASKS_COLOUR ", 'Painted']");
    ASSERT_EXIT(TROUPE("run", "--name", "asks", "paint"), 3);
    const char *request = dig_text(host_await("asks", "request.opened", 1), "request");
    ASSERT_EXIT(TROUPE("answer", "asks", ""), 2);

    TROUPE_OK("answer", "asks", "1");
    host_await("asks", "turn.ended", 1);
    TROUPE_OK("answer", "asks", "1", "--request", request);

    ASSERT_TEXT(pluck(host_events("asks"), "request.closed", "answer"), "teal");
    ASSERT_TEXT(pluck(host_events("asks"), "prompt", "text"), "paint");
}
