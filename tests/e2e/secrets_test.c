/* What a prompt's client hands on: the keys to mask, its umask and its limit on open files. */
#include "tests/e2e/hosted.h"

#define OTHER_KEY "sk-or-9c41e7a05d2b86f3c1"
#define WITH_OTHER_KEY .env = {"OPENROUTER_API_KEY=" OTHER_KEY}

HOST_TEST(secrets, the_key_of_a_provider_that_is_not_in_use_reaches_no_log)
{
    test_write("AGENTS.md", "Use " OTHER_KEY ".\n");
    test_write("notes", "key " OTHER_KEY "\nport 80\n");
    MODEL_SCRIPT(
        "[{'calls':[{'name':'read','input':{'path':'notes'}}]},"
        "{'calls':[{'name':'grep','input':{'pattern':'^key'}}]},"
        "{'calls':[{'name':'edit','input':{'path':'notes','old':'80','new':'81'}}]},"
        "{'bash':'cat notes'},"
        "{'calls':[{'name':'bash','input':{'command':'cat notes','background':true}}]},'a','b']");
    TROUPE_OK("run", "--name", "it", "--mode", "auto", "go", WITH_OTHER_KEY);
    ASSERT_HAS(dig_text(host_await("it", "task.ended", 1), "output"), "key [redacted]");
    cr_assert_eq(test_count(hosted_logged("tool.finished", "output"), "key [redacted]"), 3);
    ASSERT_HAS(hosted_logged("tool.finished", "diff"), "key [redacted]");
    ASSERT_HAS(TROUPE_OK("run", "--shell", "cat notes", WITH_OTHER_KEY), "key [redacted]");
    ASSERT_LACKS(TROUPE_OK("log", "--all", "--json"), OTHER_KEY);
}

HOST_TEST(secrets, a_key_that_was_masked_is_not_overwritten_by_a_prompt_that_lacks_it)
{
    test_write("notes", "key " OTHER_KEY "\n");
    MODEL_SCRIPT(
        "[{'calls':[{'name':'read','input':{'path':'notes'}}]},'a',"
        "{'calls':[{'name':'write','input':{'path':'notes','content':'key [redacted]'}}]},'b']");
    TROUPE_OK("run", "--name", "it", "--mode", "auto", "read", WITH_OTHER_KEY);
    TROUPE_OK("run", "-s", "it", "write");
    ASSERT_TEXT(hosted_logged("tool.finished", "status"), "ok error");
    ASSERT_TEXT(test_read("notes"), "key " OTHER_KEY "\n");
}

HOST_TEST(secrets, a_command_does_not_redirect_a_mark_over_the_bytes_that_it_stands_for)
{
    test_write("d/key", OTHER_KEY "\n");
    test_write("latin", "caf\xe9\n");
    MODEL_SCRIPT("[{'bash':'cd d && cat >key <<EOF\\n[redacted]\\nEOF'},"
                 "{'bash':'echo caf\uFFFD >latin'},"
                 "{'bash':'echo =[redacted] >>d/key; echo =[redacted] >new'},'done']");
    TROUPE_OK("run", "--name", "it", "--mode", "auto", "go", WITH_OTHER_KEY);
    ASSERT_TEXT(hosted_logged("tool.finished", "status"), "error error ok");
    ASSERT_TEXT(test_read("d/key"), OTHER_KEY "\n=[redacted]\n");
    ASSERT_TEXT(test_read("latin"), "caf\xe9\n");
}

HOST_TEST(secrets, a_command_puts_no_mark_over_a_key_with_tee_a_move_or_a_script)
{
    test_write("d/key", OTHER_KEY "\n");
    MODEL_SCRIPT("[{'bash':'echo [redacted] | tee d/key'},"
                 "{'bash':'cd d && echo [redacted] >new && mv new key'},{'bash':%s},"
                 "{'bash':'echo =[redacted] | tee -a d/key; cp d/key copy'},'done']",
                 "perl <<EOF\n\\$path = 'd/key'; open F, '>', \\$path; print F '[redacted]'\nEOF");
    TROUPE_OK("run", "--name", "it", "--mode", "auto", "go", WITH_OTHER_KEY);
    ASSERT_TEXT(hosted_logged("tool.finished", "status"), "error error error ok");
    ASSERT_TEXT(test_read("d/key"), OTHER_KEY "\n=[redacted]\n");
}

HOST_TEST(secrets, a_hosted_agent_gives_no_key_away_even_in_pieces)
{
    hosted_config("", "");
    const char *first = "{'say':'a " OTHER_KEY " b s'}";
    const char *steps = STEPS(first, "{'say':'k-or-9c41'}", "{'say':'e7a05d2b86f3c1 c sk-or'}",
                              "{'say':'-1 d sk-or-9'}");
    TROUPE_OK("run", "--agent", "mine", "--name", "it", steps, WITH_OTHER_KEY);
    ASSERT_TEXT(hosted_said(), "a [redacted] b sk-[redacted] c sk-or-1 d sk-or-9");

    steps = STEPS("{'log':'bad " OTHER_KEY "'}", "{'exit':3}");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "it", steps, WITH_OTHER_KEY), 1)->err,
               "bad [redacted]");
}

static void run_with_limits(const char *mask, const char *nofile, const char *arguments)
{
    SH(FORMAT("umask %s; ulimit -Sn %s; \"$0\" run %s || true", mask, nofile, arguments),
       TROUPE_PROGRAM);
}

HOST_TEST(secrets, commands_and_new_files_get_the_clients_umask_and_limit_on_open_files)
{
    TROUPE_OK("up");
    MODEL_SCRIPT("[{'calls':[{'name':'write','input':{'path':'d/a','content':''}}]},"
                 "{'bash':'ulimit -Sn >b'},'done']");
    run_with_limits("002", "700", "--mode auto go");
    run_with_limits("077", "600", "--shell 'ulimit -Sn >c'");
    ASSERT_TEXT(SH("stat -c %a d d/a b c; cat b c"), "775\n664\n664\n600\n700\n600\n");
}

HOST_TEST(secrets, agents_and_servers_get_them_too)
{
    TROUPE_OK("up");
    HOST_CONFIG("{'agents':{'mine':{'command':'sh','args':['-c','ulimit -Sn >agent']}},"
                "'mcpServers':{'docs':{'command':'sh','args':['-c','ulimit -Sn >server']}}}");
    run_with_limits("027", "500", "--agent mine go");
    run_with_limits("007", "400", "go");
    ASSERT_TEXT(SH("stat -c %a agent server; cat agent server"), "640\n660\n500\n400\n");
}
