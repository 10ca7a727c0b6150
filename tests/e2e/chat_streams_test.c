/* The interactive session, as the bytes that it writes and the state that it leaves a terminal in.
 */
#include "proto/base/text.h"
#include "tests/e2e/repo.h"
#include "tests/support/host.h"

#include <sys/resource.h>
#include <termios.h>

#define READY "Ctrl-D leaves"
#define PASTES_MARKED "\033[?2004h"
#define PASTES_UNMARKED "\033[?2004l"

static bool is_cooked(const command_t *chat)
{
    struct termios settings;
    cr_assert_eq(tcgetattr(chat->input_fd, &settings), 0);
    tcflag_t wanted = ECHO | ICANON | ISIG;
    return (settings.c_lflag & wanted) == wanted && settings.c_iflag & ICRNL;
}

HOST_TEST(chat_streams, the_terminal_is_restored_whatever_signal_ends_it)
{
    static const int signals[] = {SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGABRT};
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    for (size_t i = 0; i < ARRAY_COUNT(signals); i++) {
        command_t *chat = TROUPE_START("chat", .pty = true);
        AWAIT_OUT(chat, READY);
        cr_assert_not(is_cooked(chat));

        kill(chat->pid, signals[i]);

        ASSERT_EXIT(chat, 128 + signals[i]);
        cr_assert(is_cooked(chat), "after %s", strsignal(signals[i]));
        ASSERT_HAS(strstr(chat->out, PASTES_MARKED), PASTES_UNMARKED);
    }
}

HOST_TEST(chat_streams, a_closed_terminal_stops_no_turn)
{
    MODEL_SCRIPT("[{'chunks':['Hel', {'wait':'go'}, 'lo']}]");
    command_t *chat = TROUPE_START("--name", "work", .pty = true);
    AWAIT_OUT(chat, READY);
    command_type(chat, "hi\r");
    AWAIT_OUT(chat, "Hel");

    command_close_input(chat);
    command_wait(chat);
    test_write("go", "");

    ASSERT_EXIT(TROUPE("wait", "work"), 0);
}

HOST_TEST(chat_streams, no_sequence_of_a_model_or_a_command_reaches_the_terminal)
{
    MODEL_SCRIPT("[{'chunks':['a\\u001b', ']0;x\\u0007 \\u009b2J \\u202e'],'bash':%s}, 'Finished']",
                 "printf '\\033[?1049h\\302\\233'; " SH_AWAIT("go") " # \033]0;y");
    command_t *chat = TROUPE_START("chat", .pty = true, .env = {"NO_COLOR=1", "LANG"});
    AWAIT_OUT(chat, READY);
    command_type(chat, "hi\r");
    AWAIT_OUT(chat, "allow it once");
    command_type(chat, "y\r");
    AWAIT_OUT(chat, "\\x1b[?1049h\\u009b");
    test_write("go", "");
    AWAIT_OUT(chat, "Finished");
    command_type(chat, "\004");
    ASSERT_EXIT(chat, 0);

    ASSERT_HAS(chat->out, "a\\x1b]0;x\\x07 \\u009b2J \\u202e");
    /* With no colour, all that is left moves the cursor, erases, marks pastes, rings, or keeps the
     * title, which is ours. With no locale, it is all ASCII. */
    for (const char *at = chat->out; *at; at++) {
        bool is_ours =
            text_starts(at, "\033[?2004") || text_starts(at, "\033]2;troupe: ") ||
            text_starts(at, "\033]2;\033\\") || text_starts(at, "\033\\") ||
            text_starts(at, "\033[22;2t") || text_starts(at, "\033[23;2t") ||
            (text_starts(at, "\033[") && strchr("ACJK", at[2 + strspn(at + 2, "0123456789")]));
        if (!is_ours && !strchr("\a\r\n", *at) && (*at < ' ' || *at > '~'))
            cr_assert_fail("it wrote %.20s", text_escaped(test_arena(), at));
    }
}

HOST_TEST(chat_streams, a_dumb_terminal_gets_no_sequence_and_all_still_works)
{
    MODEL_SCRIPT("[{'bash':'touch a'}, {'chunks':['Größe ', {'wait':'go'}, '日本'],'hang':true}]");
    command_t *chat = TROUPE_START("chat", .pty = true, .env = {"TERM=dumb"});
    AWAIT_OUT(chat, "openai/mock | ask");
    command_type(chat, "hé!\177\r");
    AWAIT_OUT(chat, "allow it once");
    command_type(chat, "y");
    AWAIT_OUT(chat, "Größe");
    test_write("go", "");
    AWAIT_OUT(chat, "Größe 日本");
    command_type(chat, "\033");
    AWAIT_OUT(chat, "Interrupted");
    command_type(chat, "\004");

    ASSERT_LACKS(ASSERT_EXIT(chat, 0)->out, "\033");
    cr_assert_eq(test_count(chat->out, "Größe"), 1);
    ASSERT_TEXT(model_heard(0, "user"), "hé");
    cr_assert(is_cooked(chat));
}

HOST_TEST(chat_streams, lines_from_a_pipe_run_in_turn_and_answer_no_request)
{
    MODEL_SCRIPT("['**One**', 'Two', {'bash':'touch a'}]");
    command_t *chat = TROUPE("chat", .input = "\uFEFFfirst\r\n\nsecond\\\nline\n!echo out");
    ASSERT_HAS(ASSERT_EXIT(chat, 0)->out,
               "> first\n\n**One**\n\n> second\n  line\n\nTwo\n\n> !echo out\nout\n✓ bash");
    ASSERT_HAS(chat->err, "troupe attach ");

    chat = ASSERT_EXIT(TROUPE("-c", .input = "third\ny\n"), 3);
    ASSERT_HAS(chat->err, "troupe answer ");
    cr_assert_not(test_exists("a"));

    ASSERT_HAS(TROUPE_OK("attach"), "> third\n");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("chat", .input = "/hlep\n"), 1)->err, "did you mean /help?");
}

HOST_TEST(chat_streams, diff_undo_and_tasks_take_their_options_and_fail_as_commands_do)
{
    repo_make("echo old > a");
    const char *out =
        ASSERT_EXIT(
            TROUPE("chat",
                   .input = "!echo 'troupe: new' > a\n/diff --stat\n/diff\n/undo\n/tasks --json\n"),
            0)
            ->out;
    ASSERT_HAS(out, "1 file changed");
    ASSERT_HAS(out, "\n-old\n+troupe: new\n");
    ASSERT_HAS(out, "to before turn 1\n  a\n");
    ASSERT_HAS(out, "\n[]\n");
    ASSERT_TEXT(test_read("a"), "old\n");

    command_t *chat = ASSERT_EXIT(
        TROUPE("-c", .input = "/diff -xy\n/undo --files --chat\n/tasks --kill t9\n"), 1);
    ASSERT_HAS(chat->out, "A turn here has been rewound");
    ASSERT_HAS(chat->err, "/diff: there is no option -xy");
    ASSERT_HAS(chat->err, "give one of --files and --chat");
    ASSERT_HAS(chat->err, "t9");
}

HOST_TEST(chat_streams, a_prompt_that_is_refused_is_given_back)
{
    command_t *chat = TROUPE_START("chat", .pty = true);
    AWAIT_OUT(chat, READY);
    test_write(host_home()->config, "{\"mode\":");
    command_type(chat, "keep me\r");
    AWAIT_OUT(chat, "config.json");

    HOST_CONFIG("{}");
    command_type(chat, "\r");
    ASSERT_HAS(model_heard(0, "user"), "keep me");
    command_type(chat, "\004");
    ASSERT_EXIT(chat, 0);
}

HOST_TEST(chat_streams, a_choice_that_cannot_work_is_refused_at_once)
{
    PROMPT("--name", "taken", "hi");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("--name", "taken", .pty = true), 1)->out, "already");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("-c", "-m", "no/such", .pty = true), 1)->out, "unknown provider");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("attach", "nothing", .pty = true), 1)->out, "no session");
}
