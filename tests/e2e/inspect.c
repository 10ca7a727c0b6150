#include "tests/e2e/inspect.h"

#include "proto/os/file.h"

const char *inspect_statuses(const char *session)
{
    return pluck(host_events(session), "tool.finished", "status");
}

const char *inspect_output(const char *session, size_t count)
{
    return dig_text(host_await(session, "tool.finished", count), "output");
}

const char *inspect_subagent(const char *session, size_t count)
{
    return dig_text(host_await(session, "agent.started", count), "agent");
}

const char *inspect_folder(const char *session)
{
    return dig_text(host_show(session), "cwd");
}

const char *inspect_last_request(void)
{
    return json_text(test_arena(), model_body(-1));
}

json_object *inspect_executors(void)
{
    return where(host_actors(), "role", "executor");
}

const char *inspect_troubles(void)
{
    return dig_text(TROUPE_JSON("status", "--json"), "troubles");
}

size_t inspect_file_count(const char *folder)
{
    return file_list(test_arena(), host_path(folder)).count;
}
