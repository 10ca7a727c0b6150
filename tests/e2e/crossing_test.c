/* Clients that `down` crosses, and stops that come after it. */
#include "store/home/pending_stop.h"
#include "tests/e2e/scene.h"

/* A client opens its sockets only once it has found the host running. */
static void await_connection(const command_t *client)
{
    const char *list = FORMAT("ls -l /proc/%d/fd/ || true", client->pid);
    EVENTUALLY(strstr(SH(list), "socket:"));
}

HOST_TEST(crossing, a_client_with_no_answer_at_down_fails_and_a_follower_waits)
{
    const char *id = scene_in_stream();
    command_t *follower = TROUPE_START("log", id, "--follow");
    AWAIT_OUT(follower, "Hel");
    host_signal("registry", SIGSTOP);
    command_t *clients[] = {TROUPE_START("run", "go"), TROUPE_START("run", "--detach", "go"),
                            TROUPE_START("ls"), TROUPE_START("log", "--all"), NULL};
    for (size_t i = 0; clients[i]; i++)
        await_connection(clients[i]);
    host_signal("supervisor", SIGSTOP);
    host_kill("registry");

    TROUPE_OK("down");

    for (size_t i = 0; clients[i]; i++)
        ASSERT_HAS(ASSERT_EXIT(clients[i], 1)->err, "brought down before it answered");
    scene_release();
    TROUPE_OK("up");
    AWAIT_OUT(follower, "Hello");
}

static const char *cut_by_down(void)
{
    MODEL_SCRIPT("[{'hang':true}]");
    const char *id = PROMPT("--name", "job", "work");
    EVENTUALLY(model_request_count() == 1);
    TROUPE_OK("down");
    return id;
}

static void assert_never_went_on(const char *id)
{
    json_object *events = host_events(id);
    cr_assert_eq(count_of(events, "turn.resumed") + count_of(events, "turn.interrupted"), 0);
    cr_assert_eq(model_request_count(), 1);
}

HOST_TEST(crossing, a_stop_after_down_comes_before_the_turn_goes_on)
{
    const char *id = cut_by_down();

    ASSERT_TEXT(ASSERT_EXIT(TROUPE("stop"), 0)->err, "");

    ASSERT_TEXT(scene_endings(id), "1 stopped user");
    assert_never_went_on(id);
}

HOST_TEST(crossing, a_stop_in_a_subfolder_after_down_comes_before_the_turn_goes_on)
{
    SH("git init -q . && mkdir -p deep/down");
    const char *id = cut_by_down();

    ASSERT_TEXT(ASSERT_EXIT(TROUPE("stop", .cwd = test_path("deep/down")), 0)->err, "");

    ASSERT_TEXT(scene_endings(id), "1 stopped user");
    assert_never_went_on(id);
}

HOST_TEST(crossing, a_ctrl_c_after_down_comes_before_the_turn_goes_on)
{
    MODEL_SCRIPT("[{'hang':true}]");
    command_t *run = TROUPE_START("run", "--name", "job", "work");
    EVENTUALLY(model_request_count() == 1);
    TROUPE_OK("down");

    kill(run->pid, SIGINT);

    ASSERT_EXIT(run, 130);
    ASSERT_TEXT(scene_endings("job"), "1 stopped user");
    assert_never_went_on("job");
}

HOST_TEST(crossing, a_pause_after_down_comes_before_any_other_event)
{
    const char *id = cut_by_down();

    TROUPE_OK("pause", "job");

    host_await(id, "turn.interrupted", 1);
    ASSERT_HAS(pluck(host_events(id), NULL, "type"), "session.paused turn.interrupted");
    cr_assert_eq(model_request_count(), 1);
}

HOST_TEST(crossing, the_stop_of_a_client_that_died_holds_up_nothing_and_hits_no_later_turn)
{
    const char *id = cut_by_down();
    cr_assert(pending_stop_save(test_arena(), host_home(), (pending_stop_t){.session = "job"}));

    ASSERT_EXIT(TROUPE("wait", id), 4);
    assert_never_went_on(id);

    MODEL_SCRIPT("[" SLOW_TEXT "]");
    PROMPT("-s", id, "again");
    host_await(id, "text", 1);
    host_crash("registry");
    scene_release();
    ASSERT_EXIT(TROUPE("wait", id), 0);
}
