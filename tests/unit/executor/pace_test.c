#include "actors/executor/pace.h"
#include "tests/support/support.h"

TestSuite(pace, .timeout = 60);

static peer_t *peer;
static pace_t pace;

static int64_t round_at(int64_t now_ms, size_t reply_count)
{
    if (!peer)
        peer = peer_new("executor-1", "1", 0);
    peer->alarms.now_ms = now_ms;
    return pace_round_ms(&pace, peer, reply_count);
}

static void answer_ping(void)
{
    header_t header = {.to = peer->name, .from = NAME_REGISTRY, .re = pace.ping.id};
    zmsg_t *pong = envelope_pack(header, &(msg_t){MSG_PONG, .pong = {"1"}}, NULL);
    peer_receive(peer, frames_of(pong));
    zmsg_destroy(&pong);
}

Test(pace, a_few_replies_are_served_at_once_and_cost_no_ping)
{
    cr_assert_eq(round_at(1000, 32), 0);
    cr_assert_eq(outbox_count(&peer->outbox), 0);
}

Test(pace, the_round_lengthens_while_the_registry_is_behind_and_no_longer)
{
    int64_t usual_ms = round_at(1000, 1000);
    cr_assert(usual_ms > 0 && usual_ms < 50);

    cr_assert_gt(round_at(1200, 1000), 100);
    cr_assert_eq(round_at(9000, 1000), 500);

    answer_ping();
    round_at(9000, 1000);
    answer_ping();
    cr_assert_eq(round_at(9001, 1000), usual_ms);
}
