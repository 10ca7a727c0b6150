#include "tests/support/bare.h"

#include "proto/bus/bus.h"
#include "tests/support/host.h"

zsock_t *bare_connect(void)
{
    bus_init();
    zsock_t *socket = mem_check(zsock_new(ZMQ_DEALER));
    zsock_set_rcvtimeo(socket, EVENTUALLY_MS);
    zsock_connect(socket, "%s", home_endpoint(test_arena(), host_home(), SOCKET_BUS));
    return socket;
}

zmsg_t *bare_request(const char *from, const char *to, msg_t msg)
{
    return envelope_pack((header_t){.to = to, .from = from, .id = 1}, &msg, NULL);
}

envelope_t bare_receive(zsock_t *socket)
{
    envelope_t in;
    do {
        err_t err;
        zmsg_t *frames = zmsg_recv(socket);
        cr_assert_not_null(frames, "no answer came");
        cr_assert_eq(envelope_open(test_arena(), frames_of(frames), &in, &err), 0, "%s", err.text);
        zmsg_destroy(&frames);
    } while (in.msg.type == MSG_PING);
    return in;
}

msg_t bare_ask(zsock_t *socket, zmsg_t *frames)
{
    cr_assert_eq(zmsg_send(&frames, socket), 0);
    envelope_t in = bare_receive(socket);
    while (!in.header.re && in.msg.type != MSG_REFUSED)
        in = bare_receive(socket);
    return in.msg;
}

const char *bare_refusal(msg_t reply, refusal_t code)
{
    cr_assert_eq(reply.type, MSG_REFUSED, "it heard %s", enum_name(&kind_msg_type, reply.type));
    cr_assert_eq(reply.refused.code, code, "%s", reply.refused.reason);
    return reply.refused.reason;
}

zmsg_t *bare_bundle(const char *from, outbox_t *outbox)
{
    bundle_outbox(outbox, from, test_arena());
    cr_assert_eq(outbox_count(outbox), 1);
    zmsg_t *bundle = frames_copy(outbox->packets[0]->frames);
    outbox_free(outbox);
    return bundle;
}
