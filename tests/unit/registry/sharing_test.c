/* A turn's claim shares the commit of its prompt, and neither is acknowledged before that. */
#include "actors/registry/registry.h"
#include "tests/support/solo.h"

static actor_t *registry;

static void set_up(void)
{
    registry = solo_start(&registry_behaviour);
}

TestSuite(sharing, .init = set_up, .fini = solo_stop, .timeout = 60);

static void prompt(const char *key, const char *session)
{
    prompt_msg_t msg = {key, session, .setup.cwd = session ? NULL : "/", .text = "go"};
    solo_hear("editor", (msg_t){MSG_PROMPT, .prompt = msg});
}

static bool batch_waits(void)
{
    return registry->peer->open_until_ms;
}

Test(sharing, the_batch_of_a_prompt_to_an_idle_session_waits_for_its_claim)
{
    prompt("first", NULL);
    session_t foretold = solo_sent(MSG_FORECAST).forecast.session;
    cr_assert(foretold.id && batch_waits());

    solo_hear("executor-1", (msg_t){MSG_CLAIM, .claim = {foretold.id, 1, foretold.epoch, "1"}});
    cr_assert_not(batch_waits());
    cr_assert_not(solo_sent(MSG_ACCEPTED).type || solo_sent(MSG_CLAIMED).type);

    solo_pass(0);
    cr_assert(solo_sent(MSG_ACCEPTED).type && solo_sent(MSG_CLAIMED).type);
}

Test(sharing, a_prompt_that_must_queue_waits_for_nothing)
{
    prompt("first", NULL);
    const char *session = solo_sent(MSG_FORECAST).forecast.session.id;
    solo_hear("executor-1", (msg_t){MSG_CLAIM, .claim = {session, 1, 0, "1"}});
    solo_pass(0);

    prompt("second", session);
    cr_assert_not(batch_waits());
    solo_pass(0);
    cr_assert_not(solo_sent(MSG_FORECAST).type);
}
