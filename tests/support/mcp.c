#include "tests/support/mcp.h"

#include "proto/base/text.h"

const char *mcp_stdio(const char *name, const char *trait)
{
    return test_json("'command':%s,'args':[%s,%s,%s]", MCP_PROGRAM, test_path(""), name, trait);
}

const char *mcp_http(const char *name, const char *trait)
{
    command_t *server = TROUPE_START(test_path(""), name, "http", trait, .program = MCP_PROGRAM);
    AWAIT_OUT(server, "\n");
    return test_json("'url':%s", FORMAT("%.*s/mcp", (int)strcspn(server->out, "\n"), server->out));
}

void mcp_config(const char *members)
{
    HOST_CONFIG("{'mode':'auto','mcpServers':{'docs':{%j}}}", members);
}

json_object *mcp_heard(const char *name, const char *type)
{
    return where(parse_lines(test_read(FORMAT("%s.jsonl", name))), "type", type);
}

size_t mcp_count(const char *name, const char *type)
{
    return json_count(mcp_heard(name, type));
}

pid_t mcp_pid(const char *name)
{
    pid_t pid = (pid_t)json_int(dig(mcp_heard(name, "start"), "-1"), "pid", 0);
    cr_assert_gt(pid, 0, "%s has not started", name);
    return pid;
}

const char *mcp_offered(void)
{
    json_object *tools = dig(model_body(-1), "tools");
    str_list_t names = {0};
    for (size_t i = 0; i < json_count(tools); i++)
        if (text_starts(dig_text(json_at(tools, i), "function.name"), "mcp__"))
            *LIST_PUSH(test_arena(), &names) = dig_text(json_at(tools, i), "function.name");
    return str_list_join(&names, " ", test_arena());
}

const char *mcp_results(const char *session)
{
    json_object *results = where(host_events(session), "type", "tool.finished");
    str_list_t lines = {0};
    for (size_t i = 0; i < json_count(results); i++)
        *LIST_PUSH(test_arena(), &lines) = FORMAT("%s: %s", dig_text(json_at(results, i), "status"),
                                                  dig_text(json_at(results, i), "output"));
    return str_list_join(&lines, "|", test_arena());
}

const char *mcp_notices(const char *session)
{
    return pluck(host_events(session), "notice", "text");
}

const char *mcp_turn(void)
{
    const char *id = PROMPT("work");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    return id;
}

const char *mcp_turn_in_call(void)
{
    const char *id = PROMPT("work");
    EVENTUALLY(mcp_count("docs", "tools/call"));
    return id;
}
