#include "tests/support/command.h"
#include "tests/unit/files/rig.h"

TestSuite(search, .init = rig_start, .fini = rig_stop, .timeout = 60);

static const char *globbed(const char *pattern, const char *path)
{
    return ASSERT_OK(CALL("glob", "{'pattern':%s,'path':%s}", pattern, path));
}

static const char *grepped(const char *pattern, const char *path)
{
    return ASSERT_OK(CALL("grep", "{'pattern':%s,'path':%s}", pattern, path));
}

static void write_all(const char *names, const char *text)
{
    char *rest = arena_strdup(test_arena(), names);
    for (const char *name; (name = strsep(&rest, " "));)
        test_write(name, text);
}

Test(search, glob_knows_stars_sets_and_braces_and_sorts_what_it_finds)
{
    write_all("z.c a.h src/b.c src/deep/c.c src/d.ts .hidden/e.c -f.c", "");
    ASSERT_TEXT(globbed("*.c", ""), "-f.c\n.hidden/e.c\nsrc/b.c\nsrc/deep/c.c\nz.c\n");
    ASSERT_TEXT(globbed("./*.[ch]", ""), "-f.c\na.h\nz.c\n");
    ASSERT_TEXT(globbed("src/*.{c,t{s,sx}}", ""), "src/b.c\nsrc/d.ts\n");
    ASSERT_TEXT(globbed("src/**/?.c", ""), "src/b.c\nsrc/deep/c.c\n");
    ASSERT_TEXT(globbed("**/deep/**", ""), "src/deep/c.c\n");
    ASSERT_TEXT(globbed("deep/*", "src"), "src/deep/c.c\n");
    ASSERT_TEXT(globbed(test_path("src/*.c"), ""), "src/b.c\n");
    ASSERT_TEXT(globbed("-*", ""), "-f.c\n");
    ASSERT_TEXT(globbed("{*.c", ""), "Nothing matches.");
    ASSERT_ERROR(CALL("glob", "{'pattern':'../*'}"), "as `path`");
    ASSERT_ERROR(CALL("glob", "{'pattern':'*','path':'missing'}"), "No such file");
    ASSERT_ERROR(CALL("glob", "{'pattern':'{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b}'}"), "256");
}

static void assert_ignore_files_hold(void)
{
    write_all("a.log build/b src/c.log src/gen/d src/kept", "word\n");
    test_write(".gitignore", "*.log\nbuild/\n/src/gen\n");
    ASSERT_TEXT(globbed("**", ""), ".gitignore\nsrc/kept\n");
    ASSERT_TEXT(globbed("*.log", ""), "Nothing matches.");
    ASSERT_TEXT(globbed("*", "src"), "src/kept\n");
    ASSERT_TEXT(grepped("word", ""), "src/kept:1:word\n");
    ASSERT_TEXT(grepped("word", "src"), "src/kept:1:word\n");
}

Test(search, ignore_files_hold_outside_a_repository)
{
    assert_ignore_files_hold();
}

Test(search, in_a_repository_its_own_ignore_files_hold_and_git_is_left_out)
{
    SH("git init -q && echo word > .git/description");
    test_write(test_outside(".gitignore"), "*\n");
    assert_ignore_files_hold();
}

Test(search, grep_gives_path_line_and_text)
{
    test_write("a", "one\r\n--files\r\ncaf\xe9 one\n");
    test_write("-b:\nc", "one");
    ASSERT_TEXT(grepped("one$", ""), "-b:\\nc:1:one\na:1:one\na:3:caf\uFFFD one\n");
    ASSERT_TEXT(grepped("--files", "a"), "a:2:--files\n");
    ASSERT_TEXT(grepped("(?i)ONE", "-b:\nc"), "-b:\\nc:1:one\n");
    ASSERT_TEXT(grepped("two", ""), "Nothing matches.");
    ASSERT_ERROR(CALL("grep", "{'pattern':'('}"), "unclosed group");
    ASSERT_ERROR(CALL("grep", "{'pattern':'a','path':'missing'}"), "No such file");

    test_write(test_outside("far/a"), "one\n");
    ASSERT_HAS(grepped("one", test_outside("far")), test_outside("far/a:1:one"));
}

Test(search, grep_shows_nothing_of_a_binary_file)
{
    test_write_bytes("a", "one\0", 4);
    const char *late = arena_printf(test_arena(), "one\n%0200000d\n", 0);
    test_write_bytes("b", late, strlen(late) + 1);
    test_write("c", "one\n");
    ASSERT_TEXT(grepped("one", ""), "b:1:one\nc:1:one\n");
    ASSERT_HAS(grepped("one", "a"), "binary file");
}

Test(search, long_lines_and_long_results_are_cut)
{
    buf_t lines = {0};
    buf_printf(&lines, "word %02000000d\n", 0);
    for (int i = 0; i < 100000; i++)
        buf_puts(&lines, "word\n");
    test_write("a", buf_finish(&lines, test_arena()));
    const char *output = grepped("word", "");
    ASSERT_HAS(output, "\na:2:word\n");
    ASSERT_HAS(output, ":word\n[There is more.");
}

/* F26 */
Test(search, files_that_may_not_be_read_are_left_out)
{
    write_all(".env sub/b.env sub/c", "word\n");
    cr_assert_eq(symlink(".env", test_path("link")), 0);
    offer_t offer = {"grep", test_json("{'pattern':'word'}"), .deny = "read(*.env)"};
    ASSERT_TEXT(ASSERT_OK(rig_call(offer).tool_finished), "sub/c:1:word\n");
    offer = (offer_t){"glob", test_json("{'pattern':'*'}"), .deny = "read(*.env)"};
    ASSERT_TEXT(ASSERT_OK(rig_call(offer).tool_finished), "sub/c\n");
}
