#include "proto/base/text.h"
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
    ASSERT_HAS(globbed("{*.c", ""), "Nothing matches. Ignored files were left out");
    ASSERT_ERROR(CALL("glob", "{'pattern':'../*'}"), "as `path`");
    ASSERT_ERROR(CALL("glob", "{'pattern':'*','path':'missing'}"), "No such file");
    ASSERT_ERROR(CALL("glob", "{'pattern':'{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b}'}"), "256");
}

static void assert_ignore_files_hold(void)
{
    write_all("a.log build/b src/c.log src/gen/d src/kept", "word\n");
    test_write(".gitignore", "*.log\nbuild/\n/src/gen\n");
    ASSERT_TEXT(globbed("**", ""), ".gitignore\nsrc/kept\n");
    ASSERT_HAS(globbed("*.log", ""), "Nothing matches. Ignored files were left out");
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
    ASSERT_HAS(grepped("two", ""), "Nothing matches. Ignored files were left out");
    ASSERT_ERROR(CALL("grep", "{'pattern':'('}"), "unclosed group");
    ASSERT_ERROR(CALL("grep", "{'pattern':'a','path':'missing'}"), "No such file");

    test_write(test_outside("far/a"), "one\n");
    ASSERT_HAS(grepped("one", test_outside("far")), test_outside("far/a:1:one"));
}

Test(search, grep_shows_nothing_of_a_binary_file)
{
    test_write_bytes("a", "one\0", 4);
    const char *late = FORMAT("one\n%0200000d\n", 0);
    test_write_bytes("b", late, strlen(late) + 1);
    test_write("c", "one\n");
    ASSERT_TEXT(grepped("one", ""), "b:1:one\nc:1:one\n");
    ASSERT_HAS(grepped("one", "a"), "binary file");
}

#define GREP(...) ASSERT_OK(CALL("grep", __VA_ARGS__))

Test(search, grep_takes_context_case_plain_text_and_files_only)
{
    test_write("a", "1\r\n2\r\nf(x)\r\n4\r\n5\r\n6\r\nF(X)");
    test_write("b", "f(x)\n7:8\n");
    ASSERT_TEXT(GREP("{'pattern':'f(x)','literal':true,'ignore_case':true,'context':1}"),
                "a-2-2\na:3:f(x)\na-4-4\n--\na-6-6\na:7:F(X)\n--\nb:1:f(x)\nb-2-7:8\n");
    ASSERT_TEXT(GREP("{'pattern':'x','after':1,'limit':1}"),
                "a:3:f(x)\na-4-4\n[Shown: 1 of 2 matches in 2 files. Narrow the pattern, `path` or "
                "`glob`, or set `files_only`.]\n");
    ASSERT_TEXT(GREP("{'pattern':'x','files_only':true,'context':1}"), "a\nb\n");
    ASSERT_LACKS(ASSERT_ERROR(CALL("grep", "{'pattern':'a\\nb'}"), "one line"), "--");
    ASSERT_LACKS(ASSERT_ERROR(CALL("grep", "{'pattern':'a(?=b)'}"), "look-around"), "--");
}

Test(search, the_glob_of_grep_only_narrows)
{
    write_all("a.c src/b.c src/c.h gen/d.c private/e.c .env", "word\n");
    test_write(".gitignore", "gen\n");
    offer_t offer = {"grep", test_json("{'pattern':'word','glob':'{*.c,.env}','files_only':true}"),
                     .deny = "read(private/)"};
    ASSERT_TEXT(ASSERT_OK(rig_call(offer).tool_finished), "a.c\nsrc/b.c\n");
    ASSERT_TEXT(GREP("{'pattern':'word','glob':'!*.c'}"), "src/c.h:1:word\n");
    ASSERT_TEXT(GREP("{'pattern':'word','glob':'src/*.h','path':'src'}"), "src/c.h:1:word\n");
    ASSERT_TEXT(GREP("{'pattern':'word','glob':'.env'}"),
                "Nothing matches. `glob` left out 4 files with a match.");
    ASSERT_TEXT(globbed("*", "gen"), "gen/d.c\n");
}

Test(search, a_long_line_shows_its_match_and_no_part_of_a_key)
{
    test_write("a", FORMAT("%02000000d word %02000000d\nword\n", 1, 2));
    const char *output = grepped("word", "");
    ASSERT_HAS(output, "a:1:…000");
    ASSERT_HAS(output, "01 word 00");
    ASSERT_HAS(output, "0… [part of a line of 4000006 bytes]\na:2:word\n");
    cr_assert_lt(strlen(output), KIB);

    buf_t lines = {0};
    const char *keys = text_replace(test_arena(), "KKKKKKKKKKKKKKKKKKKKKKKK", "K", RIG_KEY);
    for (int shift = 1; shift <= 20; shift++)
        buf_printf(&lines, "%s%*sword%s\n", keys, shift, "", keys);
    test_write("a", buf_finish(&lines, test_arena()));
    output = text_replace(test_arena(), grepped("word", ""), "[redacted]", "");
    cr_assert_eq(test_count(output, " word… [part"), 20, "%s", output);
    cr_assert_eq(test_count(output, ":… "), 20, "%s", output);
}

Test(search, a_long_result_keeps_to_its_room_and_counts_the_rest)
{
    buf_t lines = {0};
    for (int i = 0; i < 1000; i++)
        buf_puts(&lines, "word\n");
    buf_puts(&lines, "last\n");
    const char *text = buf_finish(&lines, test_arena());
    test_write("a", text);
    for (int i = 0; i < 9; i++)
        test_write(FORMAT("b%0199d", i), "word\n");
    ASSERT_HAS(grepped("word", ""), "\na:200:word\n[Shown: 200 of 1009 matches in 10 files.");
    ASSERT_HAS(rig_call_in_little_room("grep", "{'pattern':'word'}"), "of 1009 matches");
    ASSERT_HAS(rig_call_in_little_room("grep", "{'pattern':'last','context':500}"),
               "a:1001:last\n");
    ASSERT_HAS(rig_call_in_little_room("glob", "{'pattern':'*'}"), "[Shown: 4 of 10 files.");
}

Test(search, files_that_may_not_be_read_are_left_out)
{
    write_all(".env sub/b.env sub/c", "word\n");
    cr_assert_eq(symlink(".env", test_path("link")), 0);
    offer_t offer = {"grep", test_json("{'pattern':'word'}"), .deny = "read(*.env)"};
    ASSERT_TEXT(ASSERT_OK(rig_call(offer).tool_finished), "sub/c:1:word\n");
    offer = (offer_t){"glob", test_json("{'pattern':'*'}"), .deny = "read(*.env)"};
    ASSERT_TEXT(ASSERT_OK(rig_call(offer).tool_finished), "sub/c\n");
}
