/* What earlier builds have stored and sent, from tests/fixtures. */
#include "proto/wire/envelope.h"
#include "tests/e2e/life.h"
#include "tests/e2e/repo.h"

#include <sodium.h>

#define FIXTURES SOURCE_FOLDER "/tests/fixtures/"

static void load(const char *dump)
{
    SH("mkdir -p \"$TROUPE_HOME/state/registry\" && mdb_load -f \"$0\" "
       "\"$TROUPE_HOME/state/registry\"",
       dump);
}

static void assert_opens_whole(const char *dump)
{
    load(dump);
    json_object *events = host_events("old");
    ASSERT_TEXT(pluck(TROUPE_JSON("ls", "--json"), NULL, "name"), "old null");
    ASSERT_LACKS(pluck(host_events("--all"), NULL, "type"), "damaged");
    ASSERT_TEXT(pluck(events, "text", "text"), "Let me look. It is 42. Still 42. Regretted.");
    ASSERT_TEXT(pluck(events, "turn.ended", "status"), "completed completed completed");
    ASSERT_HAS(TROUPE_OK("rules", .cwd = "/"), "bash(echo forty-two)");
    ASSERT_HAS(TROUPE_OK("run", "--detach", "--idempotency-key", "first", "--name", "old",
                         "What is the answer?", .cwd = "/"),
               dig_text(events, "0.session"));

    TROUPE_OK("run", "-s", "old", "And now?");

    ASSERT_TEXT(model_heard(-1, "user"), "What is the answer?|Are you sure?|And now?");
    ASSERT_TEXT(model_heard(-1, "tool"), "forty-two\n");
    ASSERT_TEXT(dig_text(host_show("old"), "last_turn.turn"), "4");
    cr_assert_eq(model_request_count(), 1);
}

HOST_TEST(formats, a_store_of_format_1_opens_whole_and_takes_a_new_turn)
{
    assert_opens_whole(FIXTURES "registry-1.dump");
}

HOST_TEST(formats, a_store_of_format_2_opens_whole_and_takes_a_new_turn)
{
    assert_opens_whole(FIXTURES "registry-2.dump");
}

/* The vault is not in the sample, and so the turn gets only as far as saying that. */
HOST_TEST(formats, a_turn_that_was_open_in_format_1_is_taken_up)
{
    load(FIXTURES "registry-1-open.dump");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("wait", "open"), 1)->err, "environment is lost");

    TROUPE_OK("rm", "open");
    life_await_purge();
    ASSERT_TEXT(life_tables(), "head meta reviews");
}

HOST_TEST(formats, a_session_of_format_1_is_purged_whole)
{
    load(FIXTURES "registry-1.dump");
    json_object *sessions = TROUPE_JSON("ls", "--json");
    TROUPE_OK("rm", dig_text(sessions, "0.id"));
    TROUPE_OK("rm", dig_text(sessions, "1.id"));
    life_await_purge();
    ASSERT_TEXT(life_tables(), "granted head meta reviews");
}

/* The sample's repository must be where it was made. */
#define IN_SAMPLE(script) SH("cd /mnt/work && " script)

static void load_points(void)
{
    test_mount_tmpfs("/mnt", "size=8m");
    SH("tar -C /mnt -xzf \"$0\" && cp -a /mnt/home/. \"$TROUPE_HOME\"", FIXTURES "points-1.tar.gz");
    load("/mnt/registry.dump");
}

HOST_TEST(formats, restore_points_of_format_1_move_out_of_the_repository_and_still_work)
{
    load_points();

    TROUPE_OK("gc");
    ASSERT_TEXT(IN_SAMPLE("git gc -q --prune=now && git for-each-ref refs/troupe"), "");

    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", "old", "--turn", "1")), "-.env|-0|+1");
    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", "old", "--turn", "3")), "+3");
    TROUPE_OK("rewind", "old", "--undo");
    ASSERT_TEXT(IN_SAMPLE("cat c"), "3\n");
    TROUPE_OK("rewind", "old", "--turn", "1");
    ASSERT_TEXT(IN_SAMPLE("ls; cat .env a b; stat -c %a loose"), "a\nb\nloose\nkey\n0\n0\n600\n");
}

HOST_TEST(formats, the_files_of_the_workspaces_sessions_move_into_its_store)
{
    load_points();
    TROUPE_OK("up");
    EVENTUALLY(!test_exists(host_path("state/workspace/sessions")));
    host_crash("workspace");

    TROUPE_OK("gc"); /* which learns of the repository only from that row */

    ASSERT_TEXT(IN_SAMPLE("git for-each-ref refs/troupe"), "");
}

HOST_TEST(formats, restore_points_of_format_1_are_found_without_the_workspaces_store)
{
    load_points();
    SH("rm -r \"$TROUPE_HOME/state/workspace\"");

    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", "old", "--turn", "3")), "+3");
}

HOST_TEST(formats, a_new_turn_ends_the_changes_of_a_restore_point_of_format_1)
{
    load_points();

    TROUPE_OK("run", "-s", "old", "--shell", "echo 4 > d");
    IN_SAMPLE("echo mine > later");
    TROUPE_OK("rewind", "old", "--turn", "2");

    ASSERT_TEXT(IN_SAMPLE("ls; cat a b; git for-each-ref refs/troupe"),
                "a\nb\nlater\nloose\n1\n0\n");
}

/* Gives its size. */
static size_t add_frame(zmsg_t *frames, const char *hex)
{
    size_t size = strlen(hex) / 2;
    unsigned char *bytes = arena_alloc(test_arena(), size);
    cr_assert_eq(sodium_hex2bin(bytes, size, hex, 2 * size, NULL, NULL, NULL), 0);
    zmsg_addmem(frames, bytes, size);
    return size;
}

Test(formats, the_messages_of_version_1_are_read_and_lose_no_field, .timeout = 60)
{
    char *text = arena_strdup(test_arena(), test_read(FIXTURES "frames-1.txt"));
    cr_assert_str_not_empty(text);
    while (*text) {
        const char *type = strsep(&text, " ");
        zmsg_t *frames = zmsg_new();
        add_frame(frames, strsep(&text, " "));
        size_t size = add_frame(frames, strsep(&text, "\n"));
        envelope_t in;
        err_t err;
        cr_assert_eq(envelope_open(test_arena(), frames_of(frames), &in, &err), 0, "%s: %s", type,
                     err.text);
        ASSERT_TEXT(enum_name(&kind_msg_type, in.msg.type), type);
        zmsg_destroy(&frames);

        frames = envelope_pack(in.header, &in.msg, NULL);
        cr_assert_geq(zframe_size(zmsg_last(frames)), size, "%s has lost a field", type);
        zmsg_destroy(&frames);
    }
}
