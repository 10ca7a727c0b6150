/* Clients that `down` crosses, and stops that come after it. */
#include "tests/e2e/scene.h"

/* A client opens its sockets only once it has found the host running. */
static void await_connection(const command_t *client)
{
    const char *list = arena_printf(test_arena(), "ls -l /proc/%d/fd/ || true", client->pid);
    EVENTUALLY(strstr(SH(list), "socket:"));
}

HOST_TEST(crossing, a_client_with_no_answer_at_down_fails_and_a_follower_waits)
{
    const char *id = scene_in_stream();
    command_t *follower = TROUPE_START("log", id, "--follow");
    AWAIT_OUT(follower, "Hel");
    host_signal("registry", SIGSTOP);
    command_t *clients[] = {TROUPE_START("run", "go"), TROUPE_START("run", "--detach", "go"),
                            TROUPE_START("ls"), TROUPE_START("log", "--all")};
    for (size_t i = 0; i < ARRAY_COUNT(clients); i++)
        await_connection(clients[i]);
    host_signal("supervisor", SIGSTOP);
    host_kill("registry");

    TROUPE_OK("down");

    for (size_t i = 0; i < ARRAY_COUNT(clients); i++)
        ASSERT_HAS(ASSERT_EXIT(clients[i], 1)->err, "brought down before it answered");
    scene_release();
    TROUPE_OK("up");
    AWAIT_OUT(follower, "Hello");
}
