/* Stores that are damaged, of a newer format or read from outside. */
#include "proto/base/hash.h"
#include "proto/os/file.h"
#include "store/db/store.h"
#include "tests/e2e/scene.h"

#include <fcntl.h>

/* A MiB of digits, which is no store, and more than a pipe holds. */
static const char *large_text(void)
{
    return FORMAT("%0*d", MIB, 7);
}

static const char *data_file(const char *actor)
{
    return host_path(FORMAT("state/%s/data.mdb", actor));
}

static bytes_t read_store(const char *actor)
{
    bytes_t data;
    err_t err;
    cr_assert_eq(file_read(test_arena(), data_file(actor), 64 * MIB, &data, &err), 0, "%s",
                 err.text);
    return data;
}

static const char *digest_of_store(const char *actor)
{
    bytes_t data = read_store(actor);
    return hash_bytes(test_arena(), data.data, data.size);
}

/* Changes one bit in each record that holds this text. */
static void damage_records(const char *text)
{
    bytes_t data = read_store("registry");
    size_t count = 0;
    for (char *at; (at = memmem(data.data, data.size, text, strlen(text))); count++)
        *at ^= 1;
    cr_assert_gt(count, 0);
    test_write_bytes(data_file("registry"), data.data, data.size);
}

/* G5 */
HOST_TEST(damage, to_one_session_is_named_and_the_others_list_and_recover)
{
    const char *damaged = PROMPT("--name", "MARKED", "go");
    TROUPE_OK("wait", damaged);
    const char *sound = scene_in_command();
    host_crash_all();

    damage_records("MARKED");

    scene_finish_command(sound);
    command_t *ls = TROUPE("ls", "--json");
    ASSERT_HAS(ls->out, sound);
    ASSERT_HAS(ls->err, "damaged");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", damaged, "more"), 1)->err, "damaged");
    scene_run_another();
}

HOST_TEST(damage, to_a_session_does_not_keep_it_from_being_deleted_with_its_name_and_its_task)
{
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'command':'echo $$ > pid; exec sleep 99',"
                 "'background':true}}]}]");
    TROUPE_OK("run", "--mode", "auto", "--name", "MARKED", "go");
    pid_t task = test_await_pid("pid");
    host_crash_all();
    damage_records("MARKED");

    TROUPE_OK("rm", "MARKED");

    ASSERT_TEXT(ASSERT_EXIT(TROUPE("ls", "--json"), 0)->err, "");
    EVENTUALLY(kill(task, 0) != 0);
    EVENTUALLY(!*TROUPE("log", "--all")->out);
    TROUPE_OK("run", "--shell", "--name", "MARKED", "true");
}

HOST_TEST(damage, to_one_event_is_shown_in_its_place_and_never_reaches_the_model)
{
    MODEL_SCRIPT("{'first':['MARKED']}");
    TROUPE_OK("run", "--name", "talk", "first");
    TROUPE_OK("down");

    damage_records("MARKED");

    const char *log = ASSERT_EXIT(TROUPE("log", "talk"), 1)->out;
    ASSERT_HAS(log, "first");
    ASSERT_HAS(log, "damaged");
    ASSERT_LACKS(log, "ARKED");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "talk", "more"), 1)->err, "damaged");
    cr_assert_eq(model_request_count(), 1);
    scene_run_another();
}

HOST_TEST(damage, to_the_registrys_store_stops_the_host_with_the_way_out_and_changes_nothing)
{
    TROUPE_OK("run", "go");
    TROUPE_OK("down");
    bytes_t sound = read_store("registry");
    const bytes_t damages[] = {{sound.data, 8 * KIB}, {large_text(), sound.size}};

    for (size_t i = 0; i < ARRAY_COUNT(damages); i++) {
        test_write_bytes(data_file("registry"), damages[i].data, damages[i].size);
        const char *digest = digest_of_store("registry");
        command_t *ls = ASSERT_EXIT(TROUPE("ls"), 1);
        ASSERT_HAS(ls->err, host_path("state/registry"));
        ASSERT_HAS(ls->err, "damaged");
        TROUPE_OK("down");
        ASSERT_TEXT(digest_of_store("registry"), digest);
    }

    test_write_bytes(data_file("registry"), sound.data, sound.size);
    cr_assert_eq(json_count(TROUPE_JSON("ls", "--json")), 1);
}

HOST_TEST(damage, that_emptied_the_registrys_store_is_not_taken_for_a_new_host)
{
    TROUPE_OK("run", "go");
    TROUPE_OK("down");

    test_write(data_file("registry"), "");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("ls"), 1)->err, "damaged");
}

/* G8 */
HOST_TEST(damage, to_any_other_store_has_it_set_aside_and_runs_no_command_again)
{
    static const char *const actors[] = {"supervisor", "coordinator", "executor-1", "files",
                                         "shell"};
    const char *session = scene_in_command();
    host_crash_all();

    for (size_t i = 0; i < ARRAY_COUNT(actors); i++)
        test_write(data_file(actors[i]), large_text());

    TROUPE_OK("up");
    scene_finish_command(session);
    ASSERT_TEXT(SH("ls \"$TROUPE_HOME\"/state/*/damaged-* | wc -l"), "5\n");
}

HOST_TEST(store, of_a_newer_format_is_refused_by_number_and_left_untouched)
{
    err_t err;
    file_make_folder(host_path("state/registry"), 0700, &err);
    store_t *store = store_open(host_path("state/registry"), 99, &err);
    cr_assert_not_null(store, "%s", err.text);
    store_close(&store);
    const char *digest = digest_of_store("registry");

    command_t *run = ASSERT_EXIT(TROUPE("run", "go"), 1);

    ASSERT_HAS(run->err, "format 99");
    ASSERT_HAS(run->err, "upgrade");
    TROUPE_OK("down");
    ASSERT_TEXT(digest_of_store("registry"), digest);
}

HOST_TEST(store, that_is_damaged_while_its_actor_runs_is_replaced_and_the_command_runs)
{
    TROUPE_OK("run", "--shell", "echo one >> log");
    SH("dd if=/dev/zero of=\"$0\" bs=$(getconf PAGESIZE) seek=2 count=64 conv=notrunc",
       host_path("state/shell/data.mdb"));

    TROUPE_OK("run", "--shell", "echo two >> log");

    ASSERT_TEXT(test_read("log"), "one\ntwo\n");
    ASSERT_HAS(SH("ls \"$0\"", host_path("state/shell")), "damaged-");
}

/* The reader is still in its transaction at the kill, since its output is more than a pipe holds.
 */
static void kill_a_reader(void)
{
    int output[2];
    cr_assert_eq(pipe2(output, O_CLOEXEC), 0);
    command_t *dump =
        TROUPE_START(host_path("state/registry"), .program = "mdb_dump", .output_fd = output[1]);
    close(output[1]);
    cr_assert_eq(read(output[0], &(char){0}, 1), 1, "%s", command_wait(dump)->err);
    kill(dump->pid, SIGKILL);
    ASSERT_EXIT(dump, 128 + SIGKILL);
    close(output[0]);
}

/* LMDB has 126 slots. */
HOST_TEST(store, frees_the_slots_of_readers_that_were_killed)
{
    TROUPE_OK("run", "-", .input = large_text());

    for (int count = 1; count <= 200; count++) {
        kill_a_reader();
        if (count % 100 == 0)
            scene_run_another();
    }

    ASSERT_HAS(TROUPE("-r", host_path("state/registry"), .program = "mdb_stat")->out,
               "no active readers");
}
