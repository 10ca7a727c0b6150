/* Kinds of subagent. A script is chosen by a word of a session's first prompt. */
#include "tests/support/host.h"

#define AGENT(type, prompt) "{'name':'agent','input':{'type':'" type "','prompt':'" prompt "'}}"
#define WRITE(path) "{'name':'write','input':{'path':'" path "','content':'x'}}"
#define CALLS(calls) "{'calls':[" calls "]}"

static const char *agent_of(const char *session, size_t number)
{
    return dig_text(host_await(session, "agent.started", number), "agent");
}

static const char *results_of(const char *session)
{
    return pluck(host_events(session), "tool.finished", "status");
}

static const char *tools_of(const char *session)
{
    return pluck(parse_json(dig_text(host_await(session, "context", 1), "tools")), NULL, "name");
}

HOST_TEST(kinds, explore_only_reads_and_an_unknown_type_is_told_the_known_ones)
{
    MODEL_SCRIPT("{'ROOT':[" CALLS(AGENT("Explore", "LOOK") "," AGENT(
        "explorer", "LOOK")) "],"
                             "'LOOK':[" CALLS(WRITE("made") "," AGENT("general", "DEEP")) "]}");
    TROUPE_OK("run", "--mode", "auto", "--name", "root", "ROOT");
    const char *child = agent_of("root", 1);
    ASSERT_TEXT(results_of(child), "error error");
    cr_assert(!test_exists("made"));
    ASSERT_TEXT(tools_of(child), "read glob grep");
    ASSERT_HAS(model_heard(-1, "tool"), "The types are: explore, general.");
    ASSERT_TEXT(dig_text(host_show(child), "kind"), "explore");
    ASSERT_HAS(TROUPE_OK("ls"), "[subagent explore]");

    TROUPE_OK("run", "--deny", "Task(Explore)", "--name", "barred", "ROOT");
    ASSERT_TEXT(results_of("barred"), "denied error");
}
