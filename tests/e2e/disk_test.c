/* A disk that is full, and stores that are damaged, newer or read from outside (F35, F36). */
#include "proto/base/hash.h"
#include "proto/os/file.h"
#include "store/db/store.h"
#include "tests/e2e/scene.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

/* More than a store has in free pages, so that saving it takes room on the disk. */
static const char *large_text(void)
{
    return arena_printf(test_arena(), "%0*d", MIB, 7);
}

static void put_home_on_a_small_disk(void)
{
    cr_assert_eq(mkdir(host_home()->folder, 0700), 0);
    test_mount_tmpfs(host_home()->folder, "size=32m");
}

static void fill_the_disk(void)
{
    SH("! cat /dev/zero >> \"$TROUPE_HOME/ballast\"");
}

static void make_room(void)
{
    cr_assert_eq(unlink(host_path("ballast")), 0);
}

HOST_TEST(full_disk, refuses_a_prompt_with_the_cause_and_kills_nobody_and_works_once_there_is_room)
{
    put_home_on_a_small_disk();
    TROUPE_OK("up");
    TROUPE_OK("run", "--name", "old", "go");
    const char *pids = host_pids_except(NULL);
    fill_the_disk();

    command_t *run = TROUPE("run", "--detach", "-s", "old", "-", .input = large_text());

    ASSERT_TEXT(ASSERT_EXIT(run, 1)->out, "");
    ASSERT_HAS(run->err, "is full");
    ASSERT_LACKS(run->err, "goes on");
    ASSERT_HAS(TROUPE_OK("ls"), "old");
    make_room();
    TROUPE_OK("run", "-s", "old", "again");
    ASSERT_TEXT(pluck(host_events("old"), "prompt", "text"), "go again");
    ASSERT_TEXT(host_pids_except(NULL), pids);
}

HOST_TEST(full_disk, leaves_no_executor_waiting_for_the_turn_of_a_refused_prompt)
{
    put_home_on_a_small_disk();
    TROUPE_OK("run", "--name", "old", "go");
    fill_the_disk();

    ASSERT_EXIT(TROUPE("run", "--detach", "-s", "old", "-", .input = large_text()), 1);

    TROUPE_OK("restart", "executor-1");
    TROUPE_OK("restart", "executor-2");
    cr_assert_eq(model_request_count(), 1);
}

static command_t *run_into_a_full_disk(void)
{
    put_home_on_a_small_disk();
    MODEL_SCRIPT("[{'chunks':['first',{'wait':'go'},%s]}]", large_text());
    command_t *run = TROUPE_START("run", "--name", "talk", "go");
    AWAIT_OUT(run, "first");
    fill_the_disk();
    scene_release();
    return run;
}

HOST_TEST(full_disk, holds_a_turn_up_and_says_so_and_loses_none_of_the_reply)
{
    command_t *run = run_into_a_full_disk();

    AWAIT_ERR(run, "is full");
    command_t *wait = TROUPE_START("wait", "talk");
    AWAIT_ERR(wait, "is full; free some space. The turn goes on");
    ASSERT_TEXT(scene_endings("talk"), "");
    make_room();
    ASSERT_EXIT(wait, 0);

    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, arena_printf(test_arena(), "first%s\n", large_text()));
    cr_assert_eq(model_request_count(), 1);
}

/* As a keeper's stream may be held up then. */
HOST_TEST(full_disk, is_told_of_even_while_the_registry_has_nothing_to_write)
{
    put_home_on_a_small_disk();
    MODEL_SCRIPT("[{'wait':'go','text':'Done'}]");
    command_t *run = TROUPE_START("run", "go");
    EVENTUALLY(model_request_count() == 1);

    fill_the_disk();

    AWAIT_ERR(run, "is full");
    ASSERT_HAS(TROUPE("status")->out, "is full");
    make_room();
    scene_release();
    ASSERT_EXIT(run, 0);
}

HOST_TEST(full_disk, still_lets_a_turn_be_stopped)
{
    command_t *run = run_into_a_full_disk();
    AWAIT_ERR(run, "is full");

    TROUPE_OK("stop", "talk");

    ASSERT_EXIT(run, 4);
}

HOST_TEST(full_disk, that_another_writer_keeps_full_still_lets_a_turn_be_stopped)
{
    put_home_on_a_small_disk();
    const char *session = scene_in_command();
    fill_the_disk();
    ASSERT_EXIT(TROUPE("run", "--detach", "-", .input = large_text()), 1);
    ASSERT_HAS(TROUPE_OK("log", session), "work");
    fill_the_disk();

    TROUPE_OK("stop", session);

    ASSERT_TEXT(scene_endings(session), "1 stopped user");
}

HOST_TEST(full_disk, still_lets_a_session_be_deleted_and_purged)
{
    command_t *run = run_into_a_full_disk();
    AWAIT_ERR(run, "is full");

    TROUPE_OK("rm", "--force", "talk");

    ASSERT_EXIT(run, 4);
    ASSERT_TEXT(TROUPE_OK("ls", "--json"), "[]\n");
    EVENTUALLY(json_count(host_events("--all")) == 0);
}

HOST_TEST(full_disk, does_not_keep_a_crashed_host_from_coming_back_to_be_read)
{
    put_home_on_a_small_disk();
    const char *session = scene_in_command();
    fill_the_disk();

    host_crash_all();

    ASSERT_HAS(TROUPE_OK("log", session), "work");
    make_room();
    scene_finish_command(session);
}

HOST_TEST(full_disk, at_the_first_start_is_a_plain_error)
{
    put_home_on_a_small_disk();
    fill_the_disk();

    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "go"), 1)->err, "full");

    make_room();
    scene_run_another();
}

static const char *data_file(const char *actor)
{
    return host_path(arena_printf(test_arena(), "state/%s/data.mdb", actor));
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

/* It is killed in its transaction, since its output is more than a pipe holds. */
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

/* F35: LMDB has 126 slots. */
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
