/* G5: a hosted agent that cannot start or work fails its turn with the cause. */
#include "tests/e2e/hosted.h"

static void assert_fails(const char *traits, const char *more, const char *cause)
{
    hosted_config(traits, more);
    ASSERT_HAS(ASSERT_EXIT(HOSTED_RUN("work"), 1)->err, cause);
    cr_assert_eq(hosted_running(), 0);
    hosted_config("", "");
    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "again"), "heard again\n");
}

HOST_TEST(hosted_failure, a_missing_program_names_the_command_that_installs_it)
{
    HOST_CONFIG("{'agents':{'gemini':{'command':%s},'mine':{'command':%s}}}", test_path("none"),
                test_path("none"));
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--agent", "gemini", "work"), 1)->err,
               "npm install -g @google/gemini-cli");
    ASSERT_HAS(ASSERT_EXIT(HOSTED_RUN("work"), 1)->err, "agents.mine.command");
}

HOST_TEST(hosted_failure, a_login_that_is_needed_is_told_in_the_agents_words)
{
    assert_fails("'initialize':[{'result':{'protocolVersion':1,'authMethods':[{'description':'Run "
                 "my-login'}]}}],"
                 "'session/new':[{'fail':-32000}]",
                 "", "Run my-login");
}

HOST_TEST(hosted_failure, another_version_is_refused_with_both_named)
{
    assert_fails("'initialize':[{'result':{'protocolVersion':2}}]", "",
                 "version 2, and troupe speaks 1");
}

HOST_TEST(hosted_failure, an_exit_at_the_start_shows_its_stderr)
{
    assert_fails("'initialize':[{'log':'bad flag'},{'exit':2}]", "",
                 "exited with status 2; its stderr ends with: bad flag");
}

HOST_TEST(hosted_failure, junk_in_place_of_a_greeting_is_quoted)
{
    assert_fails("'initialize':[{'print':'Usage: agent'},{'wait':'go'}]", "",
                 "printed \"Usage: agent\" and no ACP");
}

HOST_TEST(hosted_failure, a_flood_of_junk_is_cut_off)
{
    HOST_CONFIG("{'agents':{'mine':{'command':'yes','args':['junk-flood']}}}");
    ASSERT_HAS(ASSERT_EXIT(HOSTED_RUN("work"), 1)->err, "keeps printing what is not ACP");
    cr_assert_eq(host_process_count("junk-flood"), 0);
}

HOST_TEST(hosted_failure, a_hang_at_the_start_is_given_up)
{
    assert_fails("'session/new':[{'wait':'go'}]", "'hosting':{'start':0.5},", "hosting.start");
}

/* G12, G38 */
HOST_TEST(hosted_failure, a_crash_loop_ends_at_the_ceiling)
{
    const char *steps =
        STEPS("{'say':'x'}", CALL("a", "'title':'a','status':'completed'"), "{'die':9}");
    assert_fails(test_json(RESUMES ",'session/prompt':%j", steps), "", "5 times");
    ASSERT_TEXT(hosted_logged("turn.interrupted", "resumes"), "true true true true false");
}

HOST_TEST(hosted_failure, an_error_for_a_prompt_fails_its_turn_and_spares_the_process)
{
    hosted_config("", "");
    ASSERT_HAS(ASSERT_EXIT(HOSTED_RUN(STEPS("{'fail':-32603}")), 1)->err, "it went wrong");
    TROUPE_OK("run", "-s", "it", "next");
    cr_assert_eq(hosted_count("start"), 1);
}

HOST_TEST(hosted_failure, what_it_quotes_of_its_mcp_servers_as_it_fails_stays_out_of_the_log)
{
    static const char *const failures[] = {
        "'session/new':[{'log':'cannot start with hunter2-hunter2'},{'exit':1}]",
        "'session/new':[{'print':'cannot start with hunter2-hunter2'},{'exit':1}]",
    };
    for (size_t i = 0; i < ARRAY_COUNT(failures); i++) {
        hosted_config(failures[i],
                      "'mcpServers':{'db':{'command':'db','env':{'PW':'hunter2-hunter2'}}},");
        ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--agent", "mine", "hi"), 1)->err,
                   "cannot start with [redacted]");
    }
    ASSERT_LACKS(TROUPE_OK("log", "--all", "--json"), "hunter2");
}
