/* Other programs on the test's own bus: of another version, with bad frames, or under an actor's
 * name. */
#include "proto/bus/bundle.h"
#include "proto/bus/bus.h"
#include "tests/e2e/scene.h"
#include "tests/support/bare.h"

enum { OTHER_VERSION = 99, PING_COUNT = 20 };

static zsock_t *new_socket(int type)
{
    bus_init();
    zsock_t *socket = zsock_new(type);
    zsock_set_rcvtimeo(socket, EVENTUALLY_MS);
    return socket;
}

static const char *endpoint(void)
{
    return home_endpoint(test_arena(), host_home(), SOCKET_BUS);
}

static zsock_t *join_as(const char *name, const char *instance)
{
    zsock_t *socket = new_socket(ZMQ_DEALER);
    zsock_set_identity(socket, FORMAT("%s/%s", name, instance));
    cr_assert_eq(zsock_connect(socket, "%s", endpoint()), 0);
    return socket;
}

static zsock_t *join(const char *name)
{
    return join_as(name, bus_new_instance(test_arena()));
}

static zmsg_t *in_another_version(zmsg_t *frames)
{
    zframe_t *header = zmsg_first(frames);
    char *key = memmem(zframe_data(header), zframe_size(header), "\xa1v", 2);
    cr_assert(key && key[2] == WIRE_VERSION);
    key[2] = OTHER_VERSION;
    return frames;
}

static void assert_names_both_versions(const char *text)
{
    ASSERT_HAS(text, FORMAT("version %d", OTHER_VERSION));
    ASSERT_HAS(text, FORMAT("version %d", WIRE_VERSION));
}

/* G16 */
HOST_TEST(peer, of_another_version_is_refused_with_both_named_and_displaces_nobody)
{
    const char *session = scene_in_command();
    const char *pids = host_pids_except(NULL);
    const char *name = host_busy_executor();
    zsock_t *socket = join(name);

    const msg_t hello = {MSG_HELLO, .hello = {.role = "executor", .pid = getpid()}};
    msg_t reply = bare_ask(socket, in_another_version(bare_request(name, NAME_BROKER, hello)));
    zsock_destroy(&socket);

    assert_names_both_versions(bare_refusal(reply, REFUSAL_VERSION));
    scene_finish_command(session);
    cr_assert_eq(scene_interruptions(session), 0);
    ASSERT_TEXT(host_pids_except(NULL), pids);
}

static void refuse_as_another_version(zsock_t *router)
{
    zmsg_t *frames = zmsg_recv(router);
    if (!frames)
        return;
    const msg_t refused = {MSG_REFUSED, .refused = {REFUSAL_VERSION, "another version"}};
    zmsg_t *reply = in_another_version(bare_request(NAME_BROKER, "unknown", refused));
    zmsg_push(reply, zmsg_pop(frames));
    zmsg_send(&reply, router);
    zmsg_destroy(&reply);
    zmsg_destroy(&frames);
}

/* G16. The test binds in the broker's place, which also leaves `restart` no bus to use. */
HOST_TEST(peer, that_meets_a_host_of_another_version_names_both_and_can_restart_it)
{
    const char *session = scene_in_command();
    zsock_t *router = new_socket(ZMQ_ROUTER);
    zsock_set_rcvtimeo(router, 5);
    cr_assert_eq(zsock_bind(router, "%s", endpoint()), 0);

    command_t *ls = TROUPE_START("ls");
    while (command_poll(ls)->exit < 0)
        refuse_as_another_version(router);
    zsock_destroy(&router);

    assert_names_both_versions(ASSERT_EXIT(ls, 1)->err);
    TROUPE_OK("restart");
    scene_finish_command(session);
}

HOST_TEST(peer, that_meets_a_host_of_another_version_can_bring_it_down)
{
    scene_in_command();
    zsock_t *router = new_socket(ZMQ_ROUTER);
    zsock_set_rcvtimeo(router, 5);
    cr_assert_eq(zsock_bind(router, "%s", endpoint()), 0);

    command_t *down = TROUPE_START("down");
    while (command_poll(down)->exit < 0)
        refuse_as_another_version(router);
    zsock_destroy(&router);

    ASSERT_EXIT(down, 0);
    cr_assert_eq(host_process_count(NULL), 0);
}

/* G16 */
HOST_TEST(peer, that_is_an_executor_and_meets_a_host_of_another_version_names_both_and_exits)
{
    const char *other = FORMAT("ipc://%s", test_outside("other"));
    zsock_t *router = new_socket(ZMQ_ROUTER);
    cr_assert_eq(zsock_bind(router, "%s", other), 0);

    command_t *executor = TROUPE_START("executor", "--connect", other);
    refuse_as_another_version(router);

    assert_names_both_versions(ASSERT_EXIT(executor, 1)->err);
    zsock_destroy(&router);
}

static zmsg_t *with_frame(zmsg_t *frames, bool is_header, const void *data, size_t size)
{
    zframe_reset(is_header ? zmsg_first(frames) : zmsg_last(frames), data, size);
    return frames;
}

HOST_TEST(peer, that_sends_malformed_frames_is_told_so_and_disturbs_nothing)
{
    /* Empty, not msgpack, not a map, cut short, and claiming four billion members. */
    static const char *const faults[] = {"", "\xc1", "\x07", "\x81\xa5se", "\xdf\xff\xff\xff\xff"};
    const char *session = scene_in_command();
    const char *pids = host_pids_except(NULL);
    json_object *actors = host_actors();
    const msg_t ping = {.type = MSG_PING};
    zsock_t *socket = join("script");

    for (size_t i = 0; i < ARRAY_COUNT(faults); i++) {
        size_t size = strlen(faults[i]);
        zmsg_t *frames =
            with_frame(bare_request("script", NAME_REGISTRY, ping), true, faults[i], size);
        ASSERT_HAS(bare_refusal(bare_ask(socket, frames), REFUSAL_INVALID), "header");
        for (size_t to = 0; to < json_count(actors); to++) {
            frames = bare_request("script", json_str(json_at(actors, to), "name"), ping);
            frames = with_frame(frames, false, faults[i], size);
            ASSERT_HAS(bare_refusal(bare_ask(socket, frames), REFUSAL_INVALID), "body");
        }
    }
    zsock_destroy(&socket);

    scene_finish_command(session);
    ASSERT_TEXT(host_pids_except(NULL), pids);
}

HOST_TEST(peer, that_stalls_on_the_tap_is_kept_only_so_many_bytes)
{
    enum { LARGE_SIZE = 8 * MIB, KEPT_COUNT = 8, SENT_COUNT = 3 * KEPT_COUNT };
    TROUPE_OK("up");
    zsock_t *socket = join("script");
    zsock_t *tap = new_socket(ZMQ_SUB);
    zsock_set_rcvhwm(tap, 1);
    zsock_set_subscribe(tap, "");
    cr_assert_eq(zsock_connect(tap, "%s", home_endpoint(test_arena(), host_home(), SOCKET_TAP)), 0);
    const msg_t ping = {.type = MSG_PING};
    EVENTUALLY(bare_ask(socket, bare_request("script", NAME_BROKER, ping)).type &&
               zsock_events(tap) & ZMQ_POLLIN);

    const msg_t large = {MSG_FIND, .find.session = FORMAT("%*s", LARGE_SIZE, "")};
    for (int i = 0; i < SENT_COUNT; i++)
        bare_ask(socket, bare_request("script", "nobody", large));
    bare_ask(socket, bare_request("script", "the-last", ping));

    int kept_count = 0;
    for (bool is_last = false; !is_last;) {
        zmsg_t *copy = zmsg_recv(tap);
        cr_assert_not_null(copy);
        frames_t frames = frames_of(copy);
        kept_count += frames.body.size > LARGE_SIZE;
        is_last = memmem(frames.header.data, frames.header.size, "the-last", strlen("the-last"));
        zmsg_destroy(&copy);
    }
    cr_assert(kept_count >= KEPT_COUNT && kept_count <= KEPT_COUNT + 2, "%d", kept_count);
    zsock_destroy(&tap);
    zsock_destroy(&socket);
}

/* G15 */
HOST_TEST(peer, that_is_a_new_instance_of_an_executor_takes_over_and_the_old_one_exits)
{
    const char *session = scene_in_command();
    const char *name = host_busy_executor();
    pid_t old = host_pid(name);
    zsock_t *socket = join(name);

    const msg_t hello = {MSG_HELLO, .hello = {.role = "executor", .pid = getpid()}};
    cr_assert_eq(bare_ask(socket, bare_request(name, NAME_BROKER, hello)).type, MSG_WELCOME);

    EVENTUALLY(!pid_is_alive(old));
    zsock_destroy(&socket);
    scene_finish_command(session);
    cr_assert_eq(scene_interruptions(session), 1);
}

/* Only this refusal by the broker stops a late report from a capability that has been replaced. */
HOST_TEST(peer, that_has_a_successor_reaches_nobody)
{
    TROUPE_OK("up");
    zsock_t *old = join_as("twin", "1");
    zsock_t *successor = join_as("twin", "2");
    const msg_t ping = {.type = MSG_PING};
    cr_assert_eq(bare_ask(successor, bare_request("twin", NAME_REGISTRY, ping)).type, MSG_PONG);

    msg_t reply = bare_ask(old, bare_request("twin", NAME_REGISTRY, ping));

    zsock_destroy(&old);
    zsock_destroy(&successor);
    ASSERT_HAS(bare_refusal(reply, REFUSAL_STALE), "another peer has this name");
}

/* G15 */
HOST_TEST(peer, that_writes_from_an_earlier_epoch_cannot_end_the_turn)
{
    const char *session = scene_in_stream();
    const char *name = host_busy_executor();
    zsock_t *socket = join("script");
    const msg_t find = {MSG_FIND, .find.session = session};
    session_t held = bare_ask(socket, bare_request("script", NAME_REGISTRY, find)).found.session;
    zsock_destroy(&socket);
    host_crash(name);
    host_await(session, "text", 2);

    event_t end = {.type = EVENT_TURN_ENDED, .turn = 1, .turn_ended.status = TURN_COMPLETED};
    const msg_t step = {MSG_STEP, .step = {session, held.epoch, held.position, LIST_ONE(&end)}};
    socket = join(name);
    bare_refusal(bare_ask(socket, bare_request(name, NAME_REGISTRY, step)), REFUSAL_STALE);
    zsock_destroy(&socket);

    ASSERT_TEXT(scene_endings(session), "");
}

HOST_TEST(peer, that_fills_a_queue_is_refused_at_the_limit_also_while_no_turn_runs)
{
    const char *session = PROMPT("first");
    TROUPE_OK("wait", session);
    TROUPE_OK("pause", session);
    zsock_t *socket = join("script");
    for (int count = 1; count <= QUEUED_COUNT_MAX; count++) {
        const char *key = FORMAT("%d", count);
        const msg_t prompt = {MSG_PROMPT, .prompt = {.key = key, .session = session, .text = key}};
        cr_assert_eq(bare_ask(socket, bare_request("script", NAME_REGISTRY, prompt)).type,
                     MSG_ACCEPTED);
    }
    zsock_destroy(&socket);

    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--detach", "-s", session, "more"), 1)->err, "1000");
    TROUPE_OK("stop", session);
    ASSERT_TEXT(dig_text(host_show(session), "last_turn"),
                "{\"turn\":1001,\"status\":\"stopped\"}");
}

HOST_TEST(peer, that_offers_a_turn_to_its_holder_does_not_make_it_drop_the_turn)
{
    const char *session = scene_in_stream();
    const msg_t offer = {MSG_OFFER, .offer = {session, 1, 99}};
    zsock_t *socket = join("script");
    bare_refusal(bare_ask(socket, bare_request("script", host_busy_executor(), offer)),
                 REFUSAL_INVALID);
    zsock_destroy(&socket);

    scene_release();
    TROUPE_OK("wait", session);
    cr_assert_eq(model_request_count(), 1);
}

static zmsg_t *bundled_pings(const char *from, const char *to)
{
    outbox_t outbox = {0};
    header_t header = {.to = to, .from = from, .id = 1};
    for (int i = 0; i < PING_COUNT; i++)
        outbox_add(&outbox, packet_new(header, &(msg_t){.type = MSG_PING}, NULL));
    return bare_bundle(from, &outbox);
}

HOST_TEST(peer, that_takes_no_bundles_gets_their_messages_one_by_one)
{
    TROUPE_OK("up");
    zsock_t *socket = join("plain");
    static const struct {
        const char *to;
        msg_type_t reply;
    } cases[] = {{NAME_REGISTRY, MSG_PONG}, {"nobody", MSG_UNREACHABLE}};

    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        cr_assert_eq(bare_ask(socket, bundled_pings("plain", cases[i].to)).type, cases[i].reply);
        for (int heard = 1; heard < PING_COUNT; heard++)
            cr_assert_eq(bare_ask(socket, NULL).type, cases[i].reply);
    }
    zsock_destroy(&socket);
}
