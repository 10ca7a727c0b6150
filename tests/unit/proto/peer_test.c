#include "proto/bus/peer.h"

#include "proto/bus/watcher.h"
#include "tests/support/support.h"

static peer_t *peer;
static request_t request;
static msg_t reply;

static void on_reply(void *context, const envelope_t *in)
{
    (void)context;
    reply = in->msg;
}

static void set_up(void)
{
    test_write("log", "");
    cr_assert(freopen(test_path("log"), "a", stderr));
    setbuf(stderr, NULL);
    peer = peer_new("me", "1", 0);
    peer_ask(peer, &request, NAME_REGISTRY, &(msg_t){.type = MSG_PING}, NULL, on_reply, NULL);
}

static void tear_down(void)
{
    peer_destroy(&peer);
}

TestSuite(peer, .init = set_up, .fini = tear_down, .timeout = 60);

static void receive_garbage(const char *from, int count)
{
    buf_t bytes = {0};
    header_t header = {.to = "me", .from = from, .type = "pong", .re = request.id};
    frames_t frames = envelope_encode_bytes(&bytes, header, (bytes_t){"\xc1", 1});
    while (count-- > 0)
        peer_receive(peer, frames);
    buf_free(&bytes);
}

Test(peer, a_client_that_cannot_decode_its_replies_gets_a_refusal_with_the_cause)
{
    receive_garbage("stranger", 5);
    receive_garbage(NAME_REGISTRY, 2);
    cr_assert(request_is_open(&request));

    receive_garbage(NAME_REGISTRY, 1);
    cr_assert_not(request_is_open(&request));
    cr_assert_eq(reply.type, MSG_REFUSED);
    ASSERT_HAS(reply.refused.reason, "cannot read the reply of registry: the body of `pong`");
    ASSERT_TEXT(test_read("log"), "");
}

Test(peer, an_actor_logs_an_undecodable_reply_once_and_goes_on_asking)
{
    peer->retries_forever = true;
    receive_garbage(NAME_REGISTRY, 5);
    cr_assert(request_is_open(&request));
    cr_assert_eq(test_count(test_read("log"), "cannot read the reply of registry"), 1);
}

Test(peer, a_refused_watch_is_logged_once_and_waits_for_its_repeat)
{
    watcher_t watcher;
    watcher_start(&watcher, peer, ROLE_FILES, &(watcher_ops_t){0}, NULL);
    int64_t id = watcher.request.id;
    zmsg_t *refusal =
        envelope_pack((header_t){.to = "me", .from = NAME_REGISTRY, .re = id},
                      &(msg_t){MSG_REFUSED, .refused = {REFUSAL_INVALID, "no such role"}}, NULL);

    peer_receive(peer, frames_of(refusal));
    peer_receive(peer, frames_of(refusal));

    cr_assert_eq(watcher.request.id, id);
    cr_assert(alarm_is_set(&watcher.request.alarm));
    cr_assert_eq(test_count(test_read("log"), "no such role"), 1);
    watcher_stop(&watcher);
    zmsg_destroy(&refusal);
}
