/* The real mcp actor and a real server, on a clock that the test moves. */
#include "actors/capability/mcp/mcp.h"
#include "store/home/vault.h"
#include "tests/support/mcp.h"
#include "tests/support/solo.h"

TestSuite(idle, .timeout = 120);

enum { IDLE_MS = 600 * SECOND_MS };

static bool has_listed(void)
{
    event_t event;
    solo_pass(0);
    return solo_take(&event) && event.type == EVENT_TOOLS_LISTED;
}

static bool has_gone(pid_t server)
{
    solo_pass(0);
    return !pid_is_alive(server);
}

/* A turn that lists its tools and ends. Gives the pid of the server that it had. */
static pid_t take_turn(const actor_t *actor, int64_t number)
{
    str_t args[] = {test_path(""), "docs", ""};
    server_t server = {
        "docs", MCP_PROGRAM, {.items = args, .count = ARRAY_COUNT(args)}, .url = NULL};
    secrets_t secrets = {.servers = LIST_ONE(&server)};
    turn_t turn = {.turn = number, .servers = true, .pending[PREP_TOOLS] = true};
    err_t err;
    work_t work = {
        .session = {.id = "s",
                    .cwd = test_path(""),
                    .root = test_path(""),
                    .mode = MODE_AUTO,
                    .turns = LIST_ONE(&turn)},
        .secrets = vault_put(test_arena(), actor->home, "salt", &secrets, &err),
    };
    solo_tell((work_list_t)LIST_ONE(&work));
    EVENTUALLY(has_listed());
    work.session.turns.count = 0;
    solo_tell((work_list_t)LIST_ONE(&work));
    return mcp_pid("docs");
}

Test(idle, a_server_stops_ten_minutes_after_its_last_turn_though_a_client_is_attached)
{
    const actor_t *actor = solo_start(&mcp_behaviour);
    pid_t server = take_turn(actor, 1);
    for (int64_t turn = 2; turn <= 3; turn++) {
        solo_pass(IDLE_MS - 1);
        cr_assert_eq(take_turn(actor, turn), server);
    }

    solo_pass(IDLE_MS);

    EVENTUALLY(has_gone(server));
    solo_stop();
}
