/* A standing credit, as a reader on a bare socket has it. */
#include "tests/support/bare.h"
#include "tests/support/host.h"

#define READER "reader"

static zsock_t *follow(const char *session, int64_t after, zsock_t *socket)
{
    socket = socket ? socket : bare_connect();
    msg_t msg = {MSG_FOLLOW, .follow = {.session = session, .after = after, .standing = true}};
    zmsg_t *frames = bare_request(READER, NAME_REGISTRY, msg);
    cr_assert_eq(zmsg_send(&frames, socket), 0);
    return socket;
}

static page_msg_t next_page(zsock_t *socket)
{
    msg_t msg;
    do
        msg = bare_receive(socket).msg;
    while (msg.type == MSG_ARRIVED);
    cr_assert_eq(msg.type, MSG_PAGE);
    return msg.page;
}

static void assert_nothing_more(zsock_t *socket)
{
    const msg_t ping = {.type = MSG_PING};
    cr_assert_eq(bare_ask(socket, bare_request(READER, NAME_REGISTRY, ping)).type, MSG_PONG);
}

static const char *idle_session(void)
{
    const char *session = PROMPT("one");
    TROUPE_OK("wait", session);
    return session;
}

static int64_t revision(const char *session)
{
    return json_int(host_show(session), "revision", 0);
}

HOST_TEST(credit, brings_a_whole_turn_for_one_request_with_no_gap)
{
    const char *session = idle_session();
    zsock_t *socket = follow(session, revision(session), NULL);
    page_msg_t page = next_page(socket);
    cr_assert(page.open && page.events.count == 0);

    TROUPE_OK("run", "-s", session, "two");

    for (int64_t last = revision(session), cursor = page.next; cursor < last; cursor = page.next) {
        page = next_page(socket);
        cr_assert(page.open);
        cr_assert_eq(page.after, cursor);
    }
    cr_assert_eq(page.state.last.turn, 2);
    zsock_destroy(&socket);
}

HOST_TEST(credit, sends_again_what_a_repeat_has_not_seen)
{
    const char *session = idle_session();
    int64_t before = revision(session);
    zsock_t *socket = follow(session, before, NULL);
    next_page(socket);
    TROUPE_OK("pause", session);
    page_msg_t lost = next_page(socket);

    page_msg_t again = next_page(follow(session, before, socket));

    cr_assert_eq(again.after, before);
    cr_assert_gt(lost.events.count, 0);
    cr_assert(record_equal(&kind_event_list, &again.events, &lost.events));
    zsock_destroy(&socket);
}

HOST_TEST(credit, is_void_once_a_later_one_replaces_it)
{
    const char *session = idle_session();
    zsock_t *socket = follow(session, revision(session), NULL);
    msg_t later = {MSG_FOLLOW, .follow = {.session = session,
                                          .after = next_page(socket).next,
                                          .wait = true,
                                          .replaces = 1}};
    zmsg_t *frames =
        envelope_pack((header_t){.to = NAME_REGISTRY, .from = READER, .id = 2}, &later, NULL);
    cr_assert_eq(zmsg_send(&frames, socket), 0);
    assert_nothing_more(socket);

    TROUPE_OK("pause", session);

    cr_assert_not(next_page(socket).open);
    assert_nothing_more(socket);
    zsock_destroy(&socket);
}

HOST_TEST(credit, ends_at_a_large_page_so_that_nothing_piles_up_for_a_stalled_reader)
{
    const char *session = idle_session();
    zsock_t *socket = follow(session, revision(session), NULL);
    next_page(socket);

    test_write("large", FORMAT("%0*d", 200 * KIB, 0));
    TROUPE_OK("run", "-s", session, "-f", "large", "two");

    cr_assert_not(next_page(socket).open);
    assert_nothing_more(socket);
    zsock_destroy(&socket);
}
