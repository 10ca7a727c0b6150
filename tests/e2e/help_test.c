/* What is made from the table of commands: the help, suggestions, completions and the manual page.
 */
#include "tests/support/host.h"

/* The words that `troupe complete` offers, with spaces between. */
static const char *offered(const char *words)
{
    return SH(FORMAT("\"$0\" complete -- %s | cut -f1 | xargs -r printf '%%s '", words),
              TROUPE_PROGRAM);
}

static str_list_t split(const char *text)
{
    str_list_t words = {0};
    char *rest = arena_strdup(test_arena(), text);
    for (const char *word; (word = strtok_r(rest, " ", &rest));)
        *LIST_PUSH(test_arena(), &words) = word;
    return words;
}

HOST_TEST(help, every_command_has_an_example_and_is_in_the_manual_with_all_its_options)
{
    const char *overview = TROUPE_OK("--help", .env = {"HOME", "TROUPE_HOME"});
    const char *page = SH("\"$0\" help --man | sed 's/\\\\-/-/g'", TROUPE_PROGRAM);
    const char *reference = test_read(SOURCE_FOLDER "/docs/commands.md");
    str_list_t names = split(offered("''"));
    cr_assert_gt(names.count, 30);

    LIST_EACH (name, &names) {
        const char *help = TROUPE_OK(*name, "--help");
        ASSERT_HAS(overview, FORMAT("\n  %s ", *name));
        ASSERT_HAS(help, "\nExample:\n");
        ASSERT_HAS(strstr(help, "\nExample:\n"),
                   strcmp(*name, "chat") ? FORMAT("troupe %s", *name) : "troupe -");
        ASSERT_HAS(page, FORMAT(".SS\ntroupe %s", *name));
        ASSERT_HAS(reference, FORMAT("`%s", *name));
        str_list_t options = split(offered(FORMAT("%s --", *name)));
        LIST_EACH (option, &options) {
            ASSERT_HAS(help, *option);
            ASSERT_HAS(page, *option);
            ASSERT_HAS(reference, *option);
        }
    }
    cr_assert_eq(host_process_count(NULL), 0);
}

HOST_TEST(help, a_slip_in_any_command_or_its_option_gets_a_suggestion)
{
    str_list_t names = split(offered("''"));
    LIST_EACH (name, &names) {
        ASSERT_HAS(ASSERT_EXIT(TROUPE(FORMAT("%c%s", **name, *name)), 2)->err,
                   FORMAT("did you mean %s?", *name));
        ASSERT_HAS(ASSERT_EXIT(TROUPE(*name, "--hlep"), 2)->err, "did you mean --help?");
    }
    static const char *const slips[][3] = {
        {"list", NULL, "did you mean ls?"},
        {"--verison", NULL, "did you mean --version?"},
        {"help", "rewnid", "did you mean rewind?"},
        {"ls", "-json", "did you mean --json?"},
        {"run", "--max", "--max-cost or --max-time"},
        {"remote", "lisen", "did you mean listen?"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(slips); i++)
        ASSERT_HAS(ASSERT_EXIT(TROUPE(slips[i][0], slips[i][1]), 2)->err, slips[i][2]);
}

HOST_TEST(help, the_manual_page_has_every_exit_code_of_the_reference)
{
    ASSERT_TEXT(
        SH("\"$0\" help --man | sed -n '/^EXIT STATUS/,$p' | grep -x '[0-9]\\+'", TROUPE_PROGRAM),
        SH("sed -n '/^## Exit codes/,/^## /s/^| \\([0-9]\\+\\) .*/\\1/p' \"$0\"",
           SOURCE_FOLDER "/docs/commands.md"));
}

HOST_TEST(help, the_manual_page_formats_with_no_warning)
{
    ASSERT_TEXT(SH("\"$0\" help --man | groff -man -ww -Tutf8 -z 2>&1", TROUPE_PROGRAM), "");
}

HOST_TEST(help, completion_knows_each_kind_of_value_and_starts_nothing)
{
    HOST_CONFIG("{'models':{'local/qwen:7b':{}},'agents':{'cousin':{'command':'x'}}}");
    static const char *const cases[][2] = {
        {"re", "rewind rename restart remote "},
        {"help unp", "unpause "},
        {"run --mo", "--model --mode "},
        {"run --mode ''", "plan ask edit auto "},
        {"-c --mode e", "edit "},
        {"run --mode=a", "--mode=ask --mode=auto "},
        {"run -m lo", "local/qwen:7b "},
        {"run --agent co", "cousin codex "},
        {"run --name ''", ""},
        {"run -- --mo", ""},
        {"answer --request r1 fix al", "allow always "},
        {"answer fix deny ''", ""},
        {"remote l", "listen ls "},
        {"show ''", ""},
        {"nonsense ''", ""},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_TEXT(offered(cases[i][0]), cases[i][1]);
    ASSERT_TEXT(TROUPE_OK("complete", "--", "import", ""), "\tfiles\n");
    ASSERT_TEXT(TROUPE_OK("complete", "--", "run", "--cwd", ""), "\tfolders\n");
    cr_assert_eq(host_process_count(NULL), 0);
}

HOST_TEST(help, completion_knows_the_sessions_and_actors_of_a_running_host)
{
    TROUPE_OK("run", "--name", "_fix", "mend it");
    const char *id = dig_text(host_show("_fix"), "id");

    ASSERT_TEXT(TROUPE_OK("complete", "--", "show", ""), "_fix\tidle: mend it\n");
    ASSERT_TEXT(offered(FORMAT("run -s %.3s", id)), FORMAT("%s ", id));
    ASSERT_TEXT(offered("restart executor"), "executor-1 executor-2 ");
}

/* Each line is typed at a real shell, which then runs the completed line with echo for troupe. */
static void assert_shell_completes(command_t *shell, const char *set_up)
{
    static const char *const cases[][2] = {
        {"rewi\t--dry\t", "[rewind][--dry-run]"},
        {"run --mode=au\t-m local/qwen:\t", "[run][--mode=auto][-m][local/qwen:7b]"},
        {"answer my\talw\t", "[answer][my $fix][always]"},
        {"import expo\t", "[import][export.jsonl]"},
    };
    HOST_CONFIG("{'models':{'local/qwen:7b':{}}}");
    test_write("export.jsonl", "");
    TROUPE_OK("run", "--name", "my $fix", "mend it");
    command_type(shell, FORMAT("PATH='%s/bin':$PATH; %s; echo set''tled\r", BUILD_FOLDER, set_up));
    AWAIT_OUT(shell, "settled");
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        /* Ctrl-A and Alt-D take the first word away. */
        command_type(shell, FORMAT("troupe %s\001\033dprintf '[%%s]'\r", cases[i][0]));
        AWAIT_OUT(shell, cases[i][1]);
    }
}

HOST_TEST(help, bash_completes_commands_options_values_and_files)
{
    assert_shell_completes(TROUPE_START("--norc", .program = "bash", .pty = true),
                           ". '" SOURCE_FOLDER "/tools/package/troupe.bash'");
}

HOST_TEST(help, zsh_completes_commands_options_values_and_files)
{
    SH("mkdir functions && cp \"$0\" functions/_troupe", SOURCE_FOLDER "/tools/package/troupe.zsh");
    assert_shell_completes(
        TROUPE_START("-f", .program = "zsh", .pty = true),
        "bindkey -e; fpath=($PWD/functions $fpath); autoload compinit; compinit -uD");
}
