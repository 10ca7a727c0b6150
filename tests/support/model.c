#include "tests/support/model.h"

#include "tools/mock-model/launch.h"

#include <stdio.h>
#include <sys/stat.h>

static pid_t pid;
static const char *url;
static size_t refusals_taken;

void model_script(const char *json)
{
    test_write(test_outside("script.new"), json);
    cr_assert_eq(rename(test_outside("script.new"), test_outside("script.json")), 0);
}

const char *model_url(const char *path)
{
    if (!pid) {
        if (!test_exists(test_outside("script.json")))
            model_script("[]");
        const mock_launch_t launch = {BUILD_FOLDER "/libexec/troupe/mock-model",
                                      test_outside("script.json"), test_outside("journal.jsonl"),
                                      test_path("")};
        err_t err;
        pid = mock_launch(test_arena(), &launch, &url, &err);
        cr_assert_gt(pid, 0, "%s", err.text);
    }
    return FORMAT("%s%s", url, path);
}

pid_t model_pid(void)
{
    return pid;
}

/* Tests poll it, so it is read again only when it has grown. */
static json_object *journal(void)
{
    static json_object *lines;
    static off_t size;
    struct stat info;
    if (stat(test_outside("journal.jsonl"), &info) == 0 && info.st_size != size) {
        size = info.st_size;
        lines = parse_lines(test_read(test_outside("journal.jsonl")));
    }
    return lines;
}

json_object *model_requests(void)
{
    return where(journal(), "abandoned", "null");
}

size_t model_request_count(void)
{
    return json_count(model_requests());
}

size_t model_abandoned_count(void)
{
    return json_count(where(journal(), "abandoned", "true"));
}

json_object *model_body(int index)
{
    EVENTUALLY(model_request_count() > (size_t)(index < 0 ? 0 : index));
    return dig(model_requests(), FORMAT("%d.body", index));
}

const char *model_heard(int index, const char *role)
{
    json_object *body = model_body(index);
    json_object *messages = json_get(body, json_get(body, "input") ? "input" : "messages");
    return pluck_joined(where(messages, "role", role), NULL, "content", "|");
}

const char *model_take_refusals(void)
{
    buf_t reasons = {0};
    for (json_object *lines = journal(); refusals_taken < json_count(lines); refusals_taken++) {
        const char *reason = json_str(json_at(lines, refusals_taken), "refusal");
        if (reason)
            buf_printf(&reasons, "%s\n", reason);
    }
    return buf_finish(&reasons, test_arena());
}
