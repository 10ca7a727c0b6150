/* Executors on another machine: who gets in, what they may do, and what a partition does. */
#include "proto/base/text.h"
#include "proto/bus/bundle.h"
#include "store/home/remote_keys.h"
#include "tests/e2e/life.h"
#include "tests/e2e/network.h"
#include "tests/e2e/scene.h"
#include "tests/support/bare.h"

#define ENDPOINT "tcp://" NEAR_ADDRESS ":7450"

static const char *host_key;

/* Gives its public half. The file has the key's name. */
static const char *make_key(const char *name)
{
    return life_first_line(TROUPE_OK("remote", "key", name, name));
}

static void listen_for_far(void)
{
    host_key = life_first_line(TROUPE_OK("remote", "listen", ENDPOINT));
    TROUPE_OK("remote", "allow", "far", make_key("far"));
}

static command_t *start_executor(const char *key_file, const char *name)
{
    return FAR_START("executor", "--connect", (ENDPOINT), "--key", key_file, "--host-key", host_key,
                     "--name", name, .env = {"TROUPE_HOME=/nonexistent", "OPENAI_API_KEY"});
}

static command_t *join(const char *name)
{
    command_t *executor = start_executor("far", name);
    AWAIT_ERR(executor, "has joined");
    return executor;
}

/* Fills the host's one executor until test_write("free", ""), so that the next turn must go far. */
static void occupy_near(void)
{
    HOST_CONFIG("{'executors':1,'executor_capacity':1}");
    MODEL_SCRIPT("{'occupy':[{'wait':'free','text':'ok'}],'':['Near']}");
    host_await(PROMPT("occupy"), "turn.started", 1);
}

typedef struct {
    command_t *executor;
    const char *session;
} far_turn_t;

/* A turn on the far executor that has said "Far", and says " away" after scene_release. */
static far_turn_t far_turn(void)
{
    occupy_near();
    listen_for_far();
    network_start_far_model("[{'chunks':['Far',{'wait':'go'},' away']}]");
    command_t *executor = join("far");
    const char *session = PROMPT("talk");
    host_await(session, "text", 1);
    return (far_turn_t){executor, session};
}

static void assert_said(const char *session, const char *text, size_t interruptions)
{
    TROUPE_OK("wait", session);
    ASSERT_TEXT(pluck_joined(host_events(session), "text", "text", ""), text);
    ASSERT_TEXT(scene_endings(session), "1 completed");
    cr_assert_eq(scene_interruptions(session), interruptions);
}

static bool is_listening(void)
{
    return *network_sockets(false, "-l");
}

NETWORK_TEST(remote, nothing_listens_unless_asked_and_the_setting_outlives_the_broker)
{
    TROUPE_OK("remote", "allow", "far", make_key("far"));
    TROUPE_OK("run", "hi");
    cr_assert_eq(test_count(SH("PATH=$PATH:/usr/sbin ss -Htln"), "\n"), 1, "the model's alone");

    host_key = life_first_line(TROUPE_OK("remote", "listen", ENDPOINT));
    cr_assert(is_listening());
    host_crash("broker");
    cr_assert(is_listening());
    TROUPE_OK("down");
    TROUPE_OK("up");
    json_object *listing = TROUPE_JSON("remote", "ls", "--json");
    ASSERT_TEXT(dig_text(listing, "host_key"), host_key);
    ASSERT_TEXT(pluck(dig(listing, "allowed"), NULL, "name"), "far");
    command_t *executor = join("far");

    TROUPE_OK("remote", "off");
    AWAIT_ERR(executor, "connection is lost");
    EVENTUALLY(!is_listening());
    host_crash("broker");
    cr_assert_not(is_listening());
}

NETWORK_TEST(remote, a_bad_address_or_key_is_refused_and_changes_nothing)
{
    listen_for_far();
    const char *listing = TROUPE_OK("remote", "ls");
    const char *taken = text_replace(test_arena(), model_url(""), "http", "tcp");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("remote", "listen", taken), 1)->err, "already in use");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("remote", "listen", "7450"), 2)->err, "tcp://ADDRESS:PORT");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("remote", "key", "far", "far"), 1)->err, "exists");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("remote", "allow", "registry", host_key), 2)->err, "keeps");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("remote", "allow", "far", host_key), 1)->err, "revoke");
    const char *secret = life_first_line(test_read("far"));
    ASSERT_LACKS(ASSERT_EXIT(TROUPE("remote", "allow", "x", secret), 2)->err, secret);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("remote", "revoke", "nobody"), 1)->err, "no key");

    ASSERT_TEXT(TROUPE_OK("remote", "ls"), listing);
    join("far");
    ASSERT_TEXT(SH("stat -c %a far \"$TROUPE_HOME/remote/host.key\"; chmod 644 far"), "600\n600\n");
    ASSERT_HAS(ASSERT_EXIT(start_executor("far", "far"), 1)->err, "chmod 600");
}

NETWORK_TEST(remote, an_address_that_is_away_at_the_start_is_reported_and_tried_again)
{
    listen_for_far();
    SH("PATH=$PATH:/usr/sbin:/sbin ip address del " NEAR_ADDRESS "/24 dev near");
    host_crash("broker");
    ASSERT_HAS(TROUPE_OK("status"), "cannot listen at " ENDPOINT);
    scene_run_another();

    SH("PATH=$PATH:/usr/sbin:/sbin ip address add " NEAR_ADDRESS "/24 dev near");
    join("far");
    ASSERT_LACKS(TROUPE_OK("status"), "cannot listen");
}

HOST_TEST(remote, an_address_that_cannot_be_read_is_reported)
{
    test_write(host_path("remote/endpoint/in-the-way"), "");
    TROUPE_OK("up");
    ASSERT_HAS(TROUPE_OK("status"), "cannot listen for remote executors");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("remote", "ls"), 1)->err, "remote/endpoint");
}

NETWORK_TEST(remote, an_unknown_key_a_wrong_host_key_or_anothers_name_gets_nothing)
{
    listen_for_far();
    const char *stranger = make_key("stranger");
    TROUPE_OK("remote", "allow", "other", make_key("other"));

    ASSERT_HAS(ASSERT_EXIT(start_executor("stranger", "far"), 1)->err, "does not allow this key");
    ASSERT_HAS(ASSERT_EXIT(start_executor("far", "other"), 1)->err, "to be \"other\"");
    ASSERT_HAS(ASSERT_EXIT(start_executor("far", "farther"), 1)->err, "to be \"farther\"");
    host_key = stranger;
    ASSERT_HAS(ASSERT_EXIT(start_executor("far", "far"), 1)->err, "with this host key");

    ASSERT_TEXT(pluck(where(host_actors(), "role", "executor"), NULL, "name"),
                "executor-1 executor-2");
}

NETWORK_TEST(remote, an_allowed_key_runs_a_turn_whose_commands_run_on_the_host)
{
    occupy_near();
    listen_for_far();
    network_start_far_model("[{'bash':'readlink /proc/self/ns/net > where'},'Far']");
    command_t *tap = TROUPE_START("tap", "--json");
    join("far.1");

    const char *session = PROMPT("--mode", "auto", "work");

    assert_said(session, "Far", 0);
    ASSERT_TEXT(pluck(host_events(session), "turn.started", "executor"), "far.1");
    ASSERT_TEXT(test_read("where"), SH("readlink /proc/self/ns/net"));
    ASSERT_TEXT(dig_text(host_actor("far.1"), "pid"), "null");
    ASSERT_HAS(test_read(test_outside("far.jsonl")), MODEL_KEY);
    AWAIT_OUT(tap, "turn.ended");
    ASSERT_LACKS(tap->out, MODEL_KEY);
    const char *secret = life_first_line(strrchr(test_read("far"), ':') + 1);
    ASSERT_LACKS(tap->out, secret);
    ASSERT_LACKS(SH("cat \"$TROUPE_HOME\"/logs/*"), secret);
    cr_assert_eq(host_process_count(secret), 0);
}

NETWORK_TEST(remote, revoking_a_key_cuts_its_executor_and_moves_its_turn)
{
    far_turn_t far = far_turn();
    TROUPE_OK("remote", "allow", "other", make_key("other"));
    command_t *other = start_executor("other", "other");
    AWAIT_ERR(other, "has joined");

    TROUPE_OK("remote", "revoke", "far");
    scene_release();

    ASSERT_HAS(ASSERT_EXIT(far.executor, 1)->err, "does not allow this key");
    assert_said(far.session, "FarFar away", 1);
    ASSERT_TEXT(pluck(host_events(far.session), "turn.resumed", "executor"), "other");
}

/* G14 */
NETWORK_TEST(remote, a_short_partition_or_a_new_connection_changes_nothing)
{
    far_turn_t far = far_turn();
    host_crash("broker");
    host_crash("registry");
    EVENTUALLY(host_actor("far"));

    network_set_cut(true);
    scene_release();
    EVENTUALLY(strstr(network_sockets(true, "-i"), "backoff:"));
    network_set_cut(false);

    assert_said(far.session, "Far away", 0);
    cr_assert_eq(test_count(test_read(test_outside("far.jsonl")), "\n"), 1);
}

/* G15 */
NETWORK_TEST(remote, a_long_partition_moves_the_turn_and_who_comes_back_can_write_nothing)
{
    far_turn_t far = far_turn();
    const char *instance = dig_text(host_actor("far"), "instance");
    MODEL_SCRIPT("[{'chunks':['Near',{'wait':'healed'},'by']}]");

    network_set_cut(true);
    scene_release();
    test_write("free", "");
    host_await(far.session, "text", 2);
    AWAIT_ERR(far.executor, "connection is lost");
    EVENTUALLY(!host_actor("far"));
    network_set_cut(false);
    /* It repeats its last step as it comes back, and so before it takes a new turn. */
    ASSERT_TEXT(TROUPE_OK("run", "another"), "Far away\n");
    test_write("healed", "");

    assert_said(far.session, "FarNearby", 1);
    ASSERT_TEXT(dig_text(host_actor("far"), "instance"), instance);
}

/* G15 */
NETWORK_TEST(remote, a_second_executor_of_one_name_takes_over_but_not_from_a_local_one)
{
    far_turn_t far = far_turn();
    join("far");
    ASSERT_HAS(ASSERT_EXIT(far.executor, 1)->err, "has taken the name far");
    scene_release();
    assert_said(far.session, "FarFar away", 1);

    command_t *local = TROUPE_START("executor", "--name", "far.local", "--connect",
                                    home_endpoint(test_arena(), host_home(), SOCKET_BUS));
    AWAIT_ERR(local, "has joined");
    ASSERT_EXIT(start_executor("far", "far.local"), 1);
    cr_assert_eq(json_int(host_actor("far.local"), "pid", 0), local->pid);
}

/* A program of the test's own, with the key "far". */

static zsock_t *connect_as_far(void)
{
    key_file_t file;
    curve_key_t host;
    err_t err;
    cr_assert(key_file_read(test_arena(), test_path("far"), &file, &err) == 0 &&
              key_parse(host_key, &host, &err) == 0);
    bus_init();
    zsock_t *socket = zsock_new(ZMQ_DEALER);
    zsock_set_rcvtimeo(socket, EVENTUALLY_MS);
    zsock_set_curve_publickey_bin(socket, file.pair.public.bytes);
    zsock_set_curve_secretkey_bin(socket, file.pair.secret.bytes);
    zsock_set_curve_serverkey_bin(socket, host.bytes);
    cr_assert_eq(zsock_connect(socket, ENDPOINT), 0);
    return socket;
}

/* A bundle of ten claims, which an executor may send, and then a message of this type and sender.
 */
static zmsg_t *bundle_ending_in(const char *from, msg_type_t type)
{
    outbox_t outbox = {0};
    header_t header = {.to = NAME_REGISTRY, .from = "far", .id = 1};
    for (int i = 0; i < 10; i++)
        outbox_add(&outbox, packet_new(header, &(msg_t){.type = MSG_CLAIM}, NULL));
    header.from = from;
    outbox_add(&outbox, packet_new(header, &(msg_t){.type = type}, NULL));
    return bare_bundle("far", &outbox);
}

/* Whatever comes next, so that the test sees all that the broker lets through. */
static msg_t exchange(zsock_t *socket, zmsg_t *frames)
{
    cr_assert_eq(zmsg_send(&frames, socket), 0);
    return bare_receive(socket).msg;
}

static const char *refusal(zsock_t *socket, zmsg_t *frames, refusal_t code)
{
    return bare_refusal(exchange(socket, frames), code);
}

NETWORK_TEST(remote, an_allowed_key_can_do_only_what_an_executor_does)
{
    const char *session = scene_in_stream();
    listen_for_far();
    zsock_t *socket = connect_as_far();
    msg_t hello = {MSG_HELLO, .hello.role = NAME_EXECUTOR};
    msg_t welcome = exchange(socket, bare_request("far", NAME_BROKER, hello));
    cr_assert(welcome.type == MSG_WELCOME && welcome.welcome.actors.count == 0);
    host_crash("shell"); /* of which it hears nothing */

    static const char *const parties[] = {NAME_BROKER,     NAME_REGISTRY, NAME_COORDINATOR,
                                          NAME_SUPERVISOR, NAME_SHELL,    "executor-1"};
    static const msg_type_t forbidden[] = {MSG_PROMPT, MSG_LIST_SESSIONS, MSG_FIND,   MSG_ANSWER,
                                           MSG_STOP,   MSG_REPORT,        MSG_REVOKE, MSG_WATCH,
                                           MSG_SCALE,  MSG_REOPEN,        MSG_ROSTER, MSG_OFFER,
                                           MSG_FOLLOW, MSG_HELLO,         MSG_LEFT};
    for (size_t to = 0; to < ARRAY_COUNT(parties); to++)
        for (size_t i = 0; i < ARRAY_COUNT(forbidden); i++)
            refusal(socket, bare_request("far", parties[to], (msg_t){.type = forbidden[i]}),
                    REFUSAL_DENIED);
    refusal(socket, bare_request(NAME_REGISTRY, NAME_BROKER, hello), REFUSAL_DENIED);
    refusal(socket, bundle_ending_in("far", MSG_PROMPT), REFUSAL_DENIED);
    refusal(socket, bundle_ending_in("executor-1", MSG_STEP), REFUSAL_DENIED);

    /* Of a session that is another's, even with its id, epoch and position. */
    msg_t follow = {MSG_FOLLOW, .follow = {.session = session}};
    refusal(socket, bare_request("far", NAME_REGISTRY, follow), REFUSAL_DENIED);
    follow.follow.holder = true;
    refusal(socket, bare_request("far", NAME_REGISTRY, follow), REFUSAL_STALE);
    follow.follow.session = NULL;
    refusal(socket, bare_request("far", NAME_REGISTRY, follow), REFUSAL_STALE);
    event_t end = {.type = EVENT_TURN_ENDED, .turn_ended.status = TURN_FAILED};
    for (int64_t position = 0; position < 8; position++)
        refusal(socket,
                bare_request("far", NAME_REGISTRY,
                             (msg_t){MSG_STEP, .step = {session, 1, position, LIST_ONE(&end)}}),
                REFUSAL_STALE);

    /* The key is looked up for each message, and not only when it connects. */
    SH("rm \"$TROUPE_HOME\"/remote/allowed/far.*");
    refusal(socket, bare_request("far", NAME_BROKER, hello), REFUSAL_DENIED);
    zsock_destroy(&socket);
    scene_release();
    assert_said(session, "Hello", 0);
}

NETWORK_TEST(remote, an_allowed_key_can_claim_only_a_turn_that_it_was_offered)
{
    occupy_near();
    listen_for_far();
    const char *session = PROMPT("waits for an executor");
    zsock_t *socket = connect_as_far();
    msg_t claim = {MSG_CLAIM, .claim = {.session = session, .turn = 1, .instance = "1"}};

    refusal(socket, bare_request("far", NAME_REGISTRY, claim), REFUSAL_STALE);
    outbox_t outbox = {0};
    for (int64_t id = 1; id <= 10; id++)
        outbox_add(&outbox, packet_new((header_t){.to = NAME_REGISTRY, .from = "far", .id = id},
                                       &claim, NULL));
    refusal(socket, bare_bundle("far", &outbox), REFUSAL_STALE);
    for (int id = 2; id <= 10; id++)
        bare_refusal(bare_receive(socket).msg, REFUSAL_STALE);
    cr_assert_eq(count_of(host_events(session), "turn.started"), 0);

    msg_t hello = {MSG_HELLO, .hello.role = NAME_EXECUTOR};
    exchange(socket, bare_request("far", NAME_BROKER, hello));
    cr_assert_eq(bare_receive(socket).msg.type, MSG_OFFER);
    /* The second time the offer is spent, and the claim is a repeat. */
    for (int round = 0; round < 2; round++)
        cr_assert_eq(bare_ask(socket, bare_request("far", NAME_REGISTRY, claim)).type, MSG_CLAIMED);
    zsock_destroy(&socket);
}

/* G16 */
NETWORK_TEST(remote, another_version_is_refused_with_both_named_and_displaces_nobody)
{
    far_turn_t far = far_turn();
    zsock_t *socket = connect_as_far();
    zmsg_t *hello =
        bare_request("far", NAME_BROKER, (msg_t){MSG_HELLO, .hello.role = NAME_EXECUTOR});
    char *version =
        memmem(zframe_data(zmsg_first(hello)), zframe_size(zmsg_first(hello)), "\xa1v", 2);
    cr_assert_not_null(version);
    version[2] = 99;

    const char *reason = refusal(socket, hello, REFUSAL_VERSION);
    zsock_destroy(&socket);

    ASSERT_HAS(reason, "version 99");
    ASSERT_HAS(reason, FORMAT("version %d", WIRE_VERSION));
    scene_release();
    assert_said(far.session, "Far away", 0);
}
