/* ls, show and log: what they list, and how it looks at a terminal and in a pipe. */
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "tests/support/host.h"
#include "tools/client/listing.h"

#include <fcntl.h>
#include <poll.h>

/* More than two pages. */
enum { MANY = 450 };

/* Empty sessions, named s0, s1 and so on. */
static void make_many(const char *folder)
{
    err_t err;
    TROUPE_OK("up");
    client_t *client = client_open(host_home(), CLIENT_OBSERVES, &err);
    cr_assert(client, "%s", err.text);
    for (int i = 0; i < MANY; i++) {
        const char *name = FORMAT("s%d", i);
        setup_t setup = {.cwd = folder, .root = folder, .name = name, .mode = MODE_ASK};
        query_t create = {.msg = {MSG_CREATE, .create = {name, setup}}};
        cr_assert_eq(client_ask(client, test_arena(), &create, &(msg_t){0}, &err), 0, "%s",
                     err.text);
    }
    client_close(&client);
}

static const char *names_of(json_object *sessions)
{
    return pluck(sessions, NULL, "name");
}

/* What a terminal of this width shows, with no colours. */
static const char *screen(int columns, const char *words)
{
    const char *line = FORMAT("stty cols %d; NO_COLOR=1 exec \"$0\" %s", columns, words);
    const char *text = text_replace(test_arena(), SH(line, TROUPE_PROGRAM, .pty = true), "\r", "");
    ASSERT_LACKS(text, "\033");
    return text;
}

static size_t widest_line(const char *text)
{
    size_t widest = 0;
    char *rest = arena_strdup(test_arena(), text);
    for (const char *line; (line = strtok_r(rest, "\n", &rest));)
        widest = text_width(line) > widest ? text_width(line) : widest;
    return widest;
}

/* The terminal's column in which `part` starts. */
static size_t column_of(const char *text, const char *part)
{
    ASSERT_HAS(text, part);
    const char *before = arena_copy(test_arena(), text, (size_t)(strstr(text, part) - text));
    return text_width(strrchr(before, '\n') ? strrchr(before, '\n') + 1 : before);
}

HOST_TEST(listing, pages_come_as_they_are_read_and_a_session_that_moves_is_listed_once)
{
    make_many(SH("printf %s \"$PWD\""));
    for (int here = 0; here <= 1; here++) {
        int ends[2];
        cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
        fcntl(ends[1], F_SETPIPE_SZ, 4 * KIB);
        command_t *ls = TROUPE_START("ls", "--json", here ? "--here" : NULL, .output_fd = ends[1]);
        close(ends[1]);
        /* It is held up in its first page, which has the second of these and not the first. */
        EVENTUALLY(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0) > 0);
        const char *unlisted = FORMAT("s%d", here);
        TROUPE_OK("run", "-s", unlisted, "go");
        TROUPE_OK("run", "-s", FORMAT("s%d", MANY - 1), "go");

        bytes_t output;
        cr_assert_eq(file_read_fd(test_arena(), ends[0], "ls", MIB, &output, &(err_t){0}), 0);
        close(ends[0]);

        ASSERT_EXIT(ls, 0);
        json_object *sessions = parse_json(output.data);
        cr_assert_eq(json_count(sessions), MANY);
        ASSERT_TEXT(dig_text(sessions, "-1.name"), unlisted);
    }
    ASSERT_TEXT(names_of(TROUPE_JSON("ls", "--json", "-n", "3")), "s449 s1 s0");
}

HOST_TEST(listing, here_and_waiting_find_subagents_and_an_idle_parent_of_one_that_asks)
{
    MODEL_SCRIPT("{'JOB':[{'bash':'true'}],'ROOT':[{'calls':[{'name':'agent','input':"
                 "{'prompt':'JOB','background':true}}]}]}");
    test_write("other/file", "");
    TROUPE_OK("run", "--name", "done", "hello");
    ASSERT_EXIT(TROUPE("run", "--name", "far", "--cwd", "other", "JOB"), 3);
    const char *root = PROMPT("--name", "root", "ROOT");
    host_await(root, "request.opened", 1);
    host_await(root, "turn.ended", 1);
    host_await(dig_text(host_await(root, "agent.started", 1), "agent"), "turn.released", 1);
    TROUPE_OK("run", "-s", "root", "more");

    ASSERT_TEXT(names_of(TROUPE_JSON("ls", "--json", "--here")), "root null done");
    ASSERT_TEXT(names_of(TROUPE_JSON("ls", "--json", "--waiting")), "root null far");
    ASSERT_TEXT(names_of(TROUPE_JSON("ls", "--json", "--waiting", "--here", .cwd = "other")),
                "far");
    TROUPE_OK("rm", "--force", "root");
    ASSERT_TEXT(names_of(TROUPE_JSON("ls", "--json", "--here")), "done");
    ASSERT_TEXT(names_of(TROUPE_JSON("ls", "--json", "--waiting")), "far");
}

static void make_mixed_sessions(void)
{
    MODEL_SCRIPT("{'deploy':[{'bash':'make deploy'}],'quota':[{'status':400,'text':'No credit'}],"
                 "'':[%s]}",
                 "日本語 and then a long line, which no narrow terminal has room for, "
                 "with a_word_that_is_wider_than_all_the_room_that_is_left_for_text");
    test_write("日本語/file", "");
    TROUPE_OK("run", "--name", "wide", "--cwd", "日本語",
              "first 🙂 \033[2J 这个项目这个项目这个项目这个项目这个项目");
    ASSERT_EXIT(TROUPE("run", "--name", "broke", "quota"), 1);
    ASSERT_EXIT(TROUPE("run", "--name", "a-name-that-is-longer-than-its-column", "deploy now"), 3);
}

HOST_TEST(listing, ls_says_who_waits_and_who_failed_and_fits_any_terminal)
{
    make_mixed_sessions();

    const char *wide = screen(160, "ls");
    cr_assert_eq(column_of(wide, "first"), column_of(wide, "TITLE"));
    cr_assert_eq(column_of(wide, "deploy now"), column_of(wide, "TITLE"));
    ASSERT_HAS(wide, "\n  └ asks: bash: make deploy\n");
    ASSERT_HAS(wide, "No credit");
    ASSERT_HAS(wide, "\n1 waiting for you");
    ASSERT_HAS(wide, "\n1 failed");
    for (int columns = 10; columns < 100; columns += 17)
        cr_assert_leq(widest_line(screen(columns, "ls 2>/dev/null")), columns);
    ASSERT_HAS(screen(50, "ls"), "  waiting  deploy now");
    ASSERT_HAS(TROUPE_OK("ls", .pty = true), "\033[31mfailed\033[m");

    const char *piped = TROUPE_OK("ls");
    cr_assert_eq(test_count(piped, "\n"), 4);
    ASSERT_HAS(piped, "a-name-that-is-longer-than-its-column  waiting");
    ASSERT_HAS(piped, "deploy now (asks: bash: make deploy)\n");
}

HOST_TEST(listing, show_and_log_wrap_at_a_terminal_and_not_in_a_pipe)
{
    make_mixed_sessions();

    for (int columns = 40; columns <= 80; columns += 40) {
        const char *log = screen(columns, "log wide");
        cr_assert_leq(widest_line(log), columns, "%s", log);
        ASSERT_HAS(text_replace(test_arena(), text_replace(test_arena(), log, " ", ""), "\n", ""),
                   "hasroomfor,witha_word_that_is_wider_than_all_the_room_that_is_left_for_text");
    }
    ASSERT_HAS(TROUPE_OK("log", "wide"),
               "a long line, which no narrow terminal has room for, with a_");
    const char *failed = screen(80, "show broke");
    cr_assert_eq(column_of(failed, "turn 1:"), column_of(failed, "failed"));
    ASSERT_HAS(screen(80, "show"), " allow|always|session|deny --request ");
}

/* Each session's name by its id, as a live listing has it. */
typedef struct {
    map_t *names;
    bool is_listed;
} mirror_t;

static void mirror_page(void *context, const sessions_msg_t *page)
{
    LIST_EACH (session, &page->sessions)
        map_put(((mirror_t *)context)->names, session->id,
                FORMAT("%s %s", session->name, session_status(session)));
}

static void mirror_listed(void *context, const err_t *err)
{
    cr_assert_null(err, "%s", err->text);
    ((mirror_t *)context)->is_listed = true;
}

static void mirror_deleted(void *context, const char *session)
{
    map_remove(((mirror_t *)context)->names, session);
}

static void await_entry(client_t *client, const mirror_t *mirror, const char *id, const char *entry)
{
    err_t err;
    while (!mirror->is_listed || (entry ? !text_equal(map_get(mirror->names, id), entry)
                                        : map_get(mirror->names, id) != NULL))
        cr_assert_eq(client_step(client, &err), 0, "%s", err.text);
}

HOST_TEST(listing, a_live_list_has_every_session_and_each_change_through_a_crash)
{
    static const listing_ops_t ops = {mirror_page, mirror_listed, mirror_deleted};
    make_many(test_path(""));
    client_t *client = client_open(host_home(), CLIENT_OBSERVES, &(err_t){0});
    mirror_t mirror = {.names = map_new()};
    listing_t listing;
    listing_start(&listing, client, (list_sessions_msg_t){0}, &ops, &mirror);
    await_entry(client, &mirror, "none", NULL);
    cr_assert_eq(map_count(mirror.names), MANY);

    MODEL_SCRIPT("[{'bash':'touch x'}, 'Done']");
    const char *id = PROMPT("--name", "new", "--mode", "ask", "work");
    await_entry(client, &mirror, id, "new waiting");
    host_crash("registry");
    TROUPE_OK("answer", id, "allow");
    await_entry(client, &mirror, id, "new idle");
    TROUPE_OK("rm", id);
    await_entry(client, &mirror, id, NULL);
    cr_assert_eq(map_count(mirror.names), MANY);

    listing_stop(&listing);
    map_destroy(&mirror.names, NULL);
    client_close(&client);
}
