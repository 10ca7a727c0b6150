#include "tests/e2e/hosted.h"

#define RECORD_PATH test_outside("agent.jsonl")

const char *hosted_steps(const char *const *steps)
{
    str_list_t list = {0};
    for (; *steps; steps++)
        *LIST_PUSH(test_arena(), &list) = test_json(*steps);
    return test_json("[%j]", str_list_join(&list, ",", test_arena()));
}

void hosted_config(const char *traits, const char *more)
{
    HOST_CONFIG("{%j'agents':{'mine':{'command':%s,'args':[%s,%s],'env':{'TOKEN':'$MY_TOKEN'}}}}",
                test_json(more), AGENT_PROGRAM, RECORD_PATH, test_json("{%j}", test_json(traits)));
}

void hosted_begin(const char *prompt)
{
    PROMPT("--agent", "mine", "--name", "it", prompt);
    host_await("it", "text", 1);
}

json_object *hosted_heard(void)
{
    return parse_lines(test_read(RECORD_PATH));
}

size_t hosted_count(const char *type)
{
    return count_of(hosted_heard(), type);
}

pid_t hosted_pid(void)
{
    return (pid_t)json_object_get_int(dig(where(hosted_heard(), "type", "start"), "-1.pid"));
}

size_t hosted_running(void)
{
    json_object *starts = where(hosted_heard(), "type", "start");
    size_t count = 0;
    for (size_t i = 0; i < json_count(starts); i++)
        count += pid_is_alive((pid_t)json_int(json_at(starts, i), "pid", 0));
    return count;
}

const char *hosted_answers(void)
{
    return pluck(hosted_heard(), "response", "result.outcome.optionId");
}

const char *hosted_logged(const char *type, const char *path)
{
    return pluck(host_events("it"), type, path);
}

const char *hosted_said(void)
{
    return pluck_joined(host_events("it"), "text", "text", "");
}
