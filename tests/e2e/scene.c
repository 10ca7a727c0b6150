#include "tests/e2e/scene.h"

const char *scene_in_command(void)
{
    MODEL_SCRIPT("{'work':[" SLOW_CALL "]}");
    TROUPE_OK("up");
    const char *session = PROMPT("--mode", "auto", "work");
    EVENTUALLY(*test_read("runs"));
    return session;
}

const char *scene_in_stream(void)
{
    MODEL_SCRIPT("{'talk':[" SLOW_TEXT "]}");
    TROUPE_OK("up");
    const char *session = PROMPT("talk");
    host_await(session, "text", 1);
    return session;
}

void scene_release(void)
{
    test_write("go", "");
}

void scene_finish_command(const char *session)
{
    scene_release();
    TROUPE_OK("wait", session);
    ASSERT_TEXT(test_read("runs"), "x\n");
    ASSERT_TEXT(pluck(host_events(session), "tool.finished", "status"), "ok");
    ASSERT_HAS(model_heard(-1, "tool"), "42");
    ASSERT_TEXT(scene_endings(session), "1 completed");
}

const char *scene_endings(const char *session)
{
    json_object *ends = where(host_events(session), "type", "turn.ended");
    buf_t text = {0};
    for (size_t i = 0; i < json_count(ends); i++) {
        json_object *end = json_at(ends, i);
        buf_printf(&text, "%s%s %s", i ? ", " : "", dig_text(end, "turn"), dig_text(end, "status"));
        if (json_str(end, "reason"))
            buf_printf(&text, " %s", json_str(end, "reason"));
    }
    return buf_finish(&text, test_arena());
}

size_t scene_interruptions(const char *session)
{
    return count_of(host_events(session), "turn.interrupted");
}

void scene_run_another(void)
{
    ASSERT_TEXT(TROUPE_OK("run", "another"), "done\n");
}

const char *scene_install(void)
{
    /* By way of a new file, as a package manager does: a running program cannot be written. */
    SH("mkdir -p \"$0\" && cp -R --remove-destination \"$1/bin\" \"$1/libexec\" \"$0\"",
       test_outside("prefix"), BUILD_FOLDER);
    return test_outside("prefix/bin/troupe");
}

const char *scene_installed(const char *program)
{
    return test_outside(FORMAT("prefix/libexec/troupe/%s", program));
}
