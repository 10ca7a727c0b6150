/* What a user chooses: effort, fallbacks, short names, a provider's headers, and --quiet. */
#include "tests/e2e/hosted.h"
#include "tests/e2e/life.h"
#include "tests/support/acp.h"

static const char *choices_of(const char *session)
{
    json_object *shown = host_show(session);
    return FORMAT("%s %s", dig_text(shown, "effort"), dig_text(shown, "fallback"));
}

static json_object *last_settings(const char *session)
{
    return dig(where(host_events(session), "type", "settings"), "-1.settings");
}

HOST_TEST(choices, effort_and_fallbacks_stay_with_a_session_and_its_forks)
{
    HOST_CONFIG("{'effort':'low','fallback':['openai/theirs'],'models':{'anthropic/spare':{}}}");
    TROUPE_OK("run", "--name", "it", "--effort", "high", "--fallback", "spare", "one");
    TROUPE_OK("run", "-s", "it", "two");
    ASSERT_TEXT(choices_of("it"), "high [\"anthropic/spare\"]");
    ASSERT_TEXT(dig_text(last_settings("it"), "effort"), "high");
    ASSERT_TEXT(pluck(dig(last_settings("it"), "fallbacks"), NULL, "model"), "anthropic/spare");

    TROUPE_OK("run", "-s", "it", "--effort", "max", "--fallback", "openai/mock", "three");
    ASSERT_TEXT(dig_text(last_settings("it"), "fallbacks"), "null");
    const char *fork = NEW_ID("fork", "it");
    ASSERT_TEXT(choices_of(fork), "max [\"openai/mock\"]");

    TROUPE_OK("run", "--name", "plain", "go");
    ASSERT_TEXT(choices_of("plain"), "null []");
    ASSERT_TEXT(dig_text(last_settings("plain"), "effort"), "low");
}

HOST_TEST(choices, a_subagent_has_its_parents_effort_and_fallbacks)
{
    MODEL_SCRIPT("{'lead':[{'calls':[{'name':'agent','input':{'prompt':'help'}}]}]}");
    TROUPE_OK("run", "--name", "it", "--mode", "auto", "--effort", "low", "--fallback",
              "openai/spare", "lead");
    const char *agent = dig_text(host_await("it", "agent.started", 1), "agent");
    ASSERT_TEXT(choices_of(agent), "low [\"openai/spare\"]");
    ASSERT_TEXT(dig_text(last_settings(agent), "fallbacks.0.model"), "openai/spare");
}

HOST_TEST(choices, the_shell_completes_efforts_and_short_names)
{
    HOST_CONFIG("{'models':{'ollama/zebra':{}}}");
    ASSERT_TEXT(TROUPE_OK("complete", "--", "run", "--effort", "m"), "medium\t\nmax\t\n");
    ASSERT_TEXT(TROUPE_OK("complete", "--", "run", "--fallback", "ze"), "zebra\t\n");
    ASSERT_TEXT(TROUPE_OK("complete", "--", "run", "-m", "ol"), "ollama/zebra\t\n");
}

HOST_TEST(choices, a_fallback_that_cannot_be_used_is_told_at_the_prompt)
{
    command_t *run = ASSERT_EXIT(TROUPE("run", "--fallback", "openrouter/x", "go"), 0);
    ASSERT_HAS(run->err, "the fallback openrouter/x is left out");
    run = ASSERT_EXIT(TROUPE("run", "--fallback", "antropic/x", "go"), 1);
    ASSERT_HAS(run->err, "did you mean anthropic?");
    ASSERT_EXIT(TROUPE("run", "--fallback", "nameless", "go"), 2);
}

HOST_TEST(choices, the_interactive_session_sets_the_effort_and_a_new_session_keeps_it)
{
    HOST_CONFIG("{'models':{'openai/other':{}}}");
    const char *lines = "/effort low\none\n/effort max\n/model other\n/new\ntwo\n";
    TROUPE_OK("chat", "--fallback", "openai/spare", .input = lines);
    json_object *events = host_events("--all");
    ASSERT_TEXT(pluck(events, "session.created", "effort"), "low max");
    ASSERT_TEXT(pluck(events, "session.created", "model"), "openai/mock openai/other");
    ASSERT_TEXT(pluck(events, "session.created", "fallback.0"), "openai/spare openai/spare");
}

HOST_TEST(choices, an_editor_sets_the_effort)
{
    const char *template = "{'sessionId':%s,'configId':'effort','value':%s}";
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    ACP_CALL(acp, "session/set_config_option", template, id, "default");
    json_object *response = ACP_CALL(acp, "session/set_config_option", template, id, "low");
    ASSERT_TEXT(dig_text(response, "result.configOptions.2.category"), "thought_level");
    ASSERT_TEXT(dig_text(response, "result.configOptions.2.currentValue"), "low");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "hi")), "end_turn");
    ASSERT_TEXT(dig_text(last_settings(id), "effort"), "low");
}

HOST_TEST(choices, a_hosted_agent_takes_no_effort_and_no_fallback)
{
    hosted_config("", "");
    ASSERT_HAS(TROUPE("run", "--agent", "mine", "--effort", "low", "x")->err, "leave out --effort");
    ASSERT_HAS(TROUPE("run", "--agent", "mine", "--fallback", "openai/x", "x")->err,
               "leave out --effort and --fallback");
}

#define PASS "pass-7d1e04c9b3a5"

HOST_TEST(choices, a_secret_header_reaches_no_command_log_or_report)
{
    HOST_CONFIG("{'providers':{'openai':{'headers':{'X-Pass':'$GATE'}}}}");
    command_setenv("GATE", PASS);
    test_write("notes", PASS);
    MODEL_SCRIPT("[{'bash':'echo gate=$GATE.; cat notes'},'done']");
    TROUPE_OK("run", "--name", "it", "--mode", "auto", "go");
    ASSERT_HAS(model_heard(-1, "tool"), "gate=.\n[redacted]");
    ASSERT_LACKS(TROUPE_OK("export", "it"), PASS);
    const char *report = TROUPE("doctor")->out;
    ASSERT_HAS(report, "openai");
    ASSERT_LACKS(report, PASS);
}

HOST_TEST(choices, a_short_credential_is_masked_and_an_ordinary_value_is_not)
{
    HOST_CONFIG("{'providers':{'openai':{"
                "'headers':{'X-Pass':'$GATE','X-Region':'us-east-1','X-Key':'public'},"
                "'body':{'vault':{'token':'t0k3n9'},'prompt_cache_key':'parser-v2'}}}}");
    command_setenv("GATE", "hunter2");
    test_write("notes", "hunter2 t0k3n9 us-east-1 public parser-v2");
    MODEL_SCRIPT("[{'bash':'echo gate=$GATE.; cat notes'},'done']");
    TROUPE_OK("run", "--mode", "auto", "go");
    ASSERT_HAS(model_heard(-1, "tool"), "gate=.\n[redacted] [redacted] us-east-1 public parser-v2");
}

HOST_TEST(choices, quiet_prints_the_last_reply_alone_and_none_of_a_turn_that_failed)
{
    MODEL_SCRIPT(
        "{'fails':[{'text':'Looking.','bash':'true'},{'status':400}],"
        "'':[{'text':'Looking.','bash':'echo seen'},[{'text':'It w','cut':true},'It is.']]}");
    command_t *run = ASSERT_EXIT(TROUPE("run", "--quiet", "--mode", "auto", "go"), 0);
    ASSERT_TEXT(run->out, "It is.\n");
    ASSERT_TEXT(run->err, "");
    run = ASSERT_EXIT(TROUPE("run", "-q", "--mode", "auto", "fails"), 1);
    ASSERT_TEXT(run->out, "");
    ASSERT_HAS(run->err, "400");
    ASSERT_TEXT(TROUPE_OK("run", "-q", "--shell", "echo own"), "own\n");
    ASSERT_EXIT(TROUPE("run", "-q", "--json", "go"), 2);
}
