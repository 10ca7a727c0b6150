/* An import has the conversation of its export, and a file that is not a whole export is refused.
 */
#include "proto/base/text.h"
#include "tests/e2e/life.h"

static const char *edited(const char *text, const char *old, const char *new)
{
    ASSERT_HAS(text, old);
    return text_replace(test_arena(), text, old, new);
}

static const char *first_lines(const char *text, size_t count)
{
    const char *end = text;
    while (count-- > 0)
        end = strchr(end, '\n') + 1;
    return arena_copy(test_arena(), text, (size_t)(end - text));
}

static const char *import(const char *text)
{
    return NEW_ID("import", "-", .input = text);
}

static const char *refusal(const char *text)
{
    command_t *command = ASSERT_EXIT(TROUPE("import", "-", .input = text), 1);
    ASSERT_TEXT(command->out, "");
    return command->err;
}

static const char *export_of_a_command(void)
{
    MODEL_SCRIPT("[{'text':%s,'bash':'echo $((6 * 7))'}]", "größe \u2028 🙂 \033[1m \"\\");
    test_write("notes.txt", "attached");
    TROUPE_OK("run", "--name", "source", "--mode", "auto", "--allow", "bash(*)", "-f", "notes.txt",
              "ALPHA");
    return TROUPE_OK("export", "source");
}

HOST_TEST(import, a_round_trip_keeps_the_conversation_and_brings_no_mode_or_rule)
{
    test_write("saved.jsonl", export_of_a_command());

    const char *copy = import(TROUPE_OK("export", NEW_ID("import", "saved.jsonl")));

    ASSERT_TEXT(pluck(host_events(copy), "session.created", "mode"), "ask");
    ASSERT_TEXT(pluck(host_events(copy), "session.created", "allow"), "null");
    ASSERT_TEXT(pluck(host_events(copy), "prompt", "time"),
                pluck(host_events("source"), "prompt", "time"));
    ASSERT_TEXT(life_conversation(copy), life_conversation("source"));
    ASSERT_TEXT(model_heard(-1, "tool"), "42\n");
}

HOST_TEST(import, it_takes_its_name_if_that_is_free_and_the_present_folder_if_its_own_is_missing)
{
    const char *saved = edited(export_of_a_command(), test_path(""), "/no/such/folder");
    TROUPE_OK("rm", "source");
    test_write("here/file", "");

    command_t *command =
        TROUPE("import", "-", .cwd = "here", .input = edited(saved, "openai/", "far/"));

    ASSERT_HAS(ASSERT_EXIT(command, 0)->err, "/no/such/folder");
    ASSERT_HAS(command->err, "far/mock");
    ASSERT_TEXT(dig_text(host_show("source"), "cwd"), test_path("here"));
    ASSERT_HAS(life_conversation("source"), "ALPHA");
}

HOST_TEST(import, crlf_a_bom_blank_lines_and_later_types_change_nothing)
{
    const char *saved = export_of_a_command();
    const char *odd =
        edited(saved, "\n", "\r\n \r\n{\"type\":\"from.a.later.release\",\"x\":[]}\r\n");

    const char *copy = import(FORMAT("\uFEFF\n%s", odd));

    ASSERT_TEXT(life_conversation(copy), life_conversation("source"));
}

HOST_TEST(import, a_file_that_is_cut_anywhere_is_refused_with_the_line)
{
    const char *saved = export_of_a_command();
    for (size_t count = 1; count < test_count(saved, "\n"); count++) {
        const char *whole = first_lines(saved, count);
        ASSERT_HAS(refusal(whole), FORMAT("line %zu: the file is cut", count));
        ASSERT_HAS(refusal(arena_copy(test_arena(), saved, strlen(whole) + 9)),
                   FORMAT("line %zu: it is not JSON", count + 1));
    }
    cr_assert_eq(life_session_count(), 1);
}

HOST_TEST(import, a_foreign_or_altered_file_is_refused_with_the_line)
{
    const char *saved = export_of_a_command();
    size_t end = test_count(saved, "\n");

    ASSERT_HAS(refusal(""), "line 1: there is no event");
    ASSERT_HAS(refusal("\n{\"role\":\"user\"}\n"), "line 2: it is no event");
    ASSERT_HAS(refusal("{\"type\":\"user\"}\n"), "line 1: it is no `session.created`");
    ASSERT_HAS(refusal("\xff\xfe{"), "line 1: it is not UTF-8");
    ASSERT_HAS(refusal(FORMAT("%s%s", saved, saved)),
               FORMAT("line %zu: it is of another session", end + 1));
    ASSERT_HAS(refusal(edited(saved, "\"c1\"", "\"c1/x\"")), "the call's id");
    ASSERT_HAS(refusal(edited(saved, "\"turn.started\"", "\"x\"")), "no executor holds the turn");
    ASSERT_HAS(refusal(edited(saved, "\"cost\":null", "\"cost\":1e308")), "out of range");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("import", "missing"), 1)->err, "No such file");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("import", "."), 1)->err, "Is a directory");
    cr_assert_eq(life_session_count(), 1);
}

HOST_TEST(import, a_file_that_another_program_has_reshaped_is_refused_with_the_way_back)
{
    const char *saved = export_of_a_command();

    ASSERT_HAS(refusal(SH("jq -s .", .input = saved)), "jq -c '.[]'");
    ASSERT_HAS(refusal(SH("jq .", .input = saved)), "jq -c .");
    ASSERT_HAS(refusal(edited(saved, "\n", "\r")), "CR alone");
    ASSERT_HAS(refusal(FORMAT("```json\n%s```", saved)), "Markdown");
    ASSERT_HAS(refusal(edited(saved, ":\"text\"", ":\"Text\"")), "\"Text\", has been altered");
    ASSERT_HAS(refusal(edited(saved, ":\"text\"", ":\" text\"")), "has been altered");
    cr_assert_eq(life_session_count(), 1);

    const char *copy = import(SH("jq -s . | jq -acS '.[]'", .input = saved));
    ASSERT_TEXT(life_conversation(copy), life_conversation("source"));
}

HOST_TEST(import, a_turn_that_was_open_has_failed_and_nothing_of_it_runs_again)
{
    const char *source = scene_in_command();
    PROMPT("-s", source, "QUEUED");

    const char *copy = import(TROUPE_OK("export", source));

    ASSERT_TEXT(scene_endings(copy), "1 failed error, 2 failed error");
    ASSERT_TEXT(pluck(host_events(copy), "tool.finished", "status"), "unknown");
    ASSERT_LACKS(life_conversation(copy), "QUEUED");
    ASSERT_TEXT(test_read("runs"), "x\n");
}

HOST_TEST(import, an_open_request_is_withdrawn)
{
    MODEL_SCRIPT("[{'bash':'touch made'}]");
    ASSERT_EXIT(TROUPE("run", "--name", "source", "go"), 3);

    const char *copy = import(TROUPE_OK("export", "source"));

    ASSERT_TEXT(dig_text(host_show(copy), "status"), "idle");
    ASSERT_EXIT(TROUPE("answer", copy, "allow"), 1);
    cr_assert_not(test_exists("made"));
}

static command_t *import_half(const char *saved)
{
    TROUPE_OK("up");
    size_t size = life_store_size();
    command_t *command = TROUPE_START("import", "-", .open_input = true);
    command_type(command, first_lines(saved, 1500));
    EVENTUALLY(life_store_size() > size + 100 * KIB);
    return command;
}

HOST_TEST(import, half_of_one_is_never_seen_and_it_goes_on_after_a_crash)
{
    const char *saved = life_long_export(600);
    command_t *command = import_half(saved);

    host_crash_all();

    cr_assert_eq(life_session_count(), 0);
    cr_assert_eq(json_count(host_events("--all")), 0);
    TROUPE_OK("gc");
    command_type(command, saved + strlen(first_lines(saved, 1500)));
    command_close_input(command);
    cr_assert_eq(count_of(host_events(life_first_line(ASSERT_EXIT(command, 0)->out)), "prompt"),
                 600);
}

HOST_TEST(import, one_that_is_refused_late_leaves_no_row)
{
    command_t *command = import_half(life_long_export(600));

    command_close_input(command);

    ASSERT_HAS(ASSERT_EXIT(command, 1)->err, "line 1500");
    life_await_purge();
    ASSERT_TEXT(life_tables(), "head meta reviews");
}

HOST_TEST(export, a_subagents_report_is_in_its_parents_export_and_its_conversation_in_its_own)
{
    MODEL_SCRIPT(
        "{'ROOT':[{'calls':[{'name':'agent','input':{'prompt':'LEAF'}}]}],'LEAF':['Found it']}");
    TROUPE_OK("run", "--name", "root", "ROOT");
    const char *agent = dig_text(host_await("root", "agent.started", 1), "agent");

    const char *parent = NEW_ID("import", "-", .input = TROUPE_OK("export", "root"));
    const char *child = NEW_ID("import", "-", .input = TROUPE_OK("export", agent));

    ASSERT_TEXT(pluck(host_events(parent), "tool.finished", "output"), "Found it");
    ASSERT_TEXT(dig_text(host_show(child), "parent"), "null");
    ASSERT_HAS(life_conversation(child), "Found it");
}
