/* Taking git's patch apart by file. */
#include "tests/support/support.h"
#include "tools/client/review/patch.h"

TestSuite(patch, .timeout = 60);

static patch_file_t only_file(const char *text)
{
    patch_t patch = patch_parse(test_arena(), text);
    cr_assert_eq(patch.count, 1, "%s", text);
    return patch.items[0];
}

Test(patch, takes_no_line_of_a_file_for_a_header)
{
    patch_file_t file = only_file("diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1,2 +1,3 @@\n"
                                  "--- a/y\n+++ b/y\n+diff --git a/y b/y\n rename to y\n"
                                  "\\ No newline at end of file\n");

    ASSERT_TEXT(file.path, "x");
    cr_assert(file.change == FILE_MODIFIED && file.added == 2 && file.removed == 1);
    cr_assert_null(patch_remark(&file));
}

Test(patch, tells_what_has_no_lines)
{
    patch_file_t moved = only_file("diff --git a/a b/c \"b/d\\n\"\nsimilarity index 100%\n"
                                   "rename from a b/c\nrename to \"d\\n\"\n");
    patch_file_t image = only_file("diff --git a/i b/i\ndeleted file mode 100644\n"
                                   "Binary files a/i and /dev/null differ\n");
    patch_file_t script = only_file("diff --git a/s b/s\nold mode 100644\nnew mode 100755\n");
    patch_file_t empty = only_file("diff --git a/e b/e\nnew file mode 100644\n");

    ASSERT_TEXT(moved.from, "a b/c");
    ASSERT_TEXT(moved.path, "d\n");
    ASSERT_TEXT(patch_remark(&moved), "Its content is the same.");
    cr_assert(image.is_binary && image.change == FILE_DELETED);
    ASSERT_TEXT(patch_remark(&script), "It is now executable.");
    ASSERT_TEXT(patch_remark(&empty), "It is empty.");
}

Test(patch, reads_any_name_as_git_writes_it)
{
    static const struct {
        const char *own;
        const char *written;
    } parts[] = {{"a", "a"},    {" b/", " b/"}, {"é", "é"},     {"7", "7"},        {"\xff", "\xff"},
                 {"\t", "\\t"}, {"\n", "\\n"},  {"\"", "\\\""}, {"\x1b", "\\033"}, {"\\", "\\\\"}};
    for (uint64_t round = 1; round <= 2000; round++) {
        uint64_t seed = round;
        const char *name = "";
        const char *written = "";
        for (uint64_t count = 1 + test_random(&seed, 6); count; count--) {
            uint64_t part = test_random(&seed, ARRAY_COUNT(parts));
            name = ARENA_CONCAT(test_arena(), name, parts[part].own);
            written = ARENA_CONCAT(test_arena(), written, parts[part].written);
        }
        const char *quote = strchr(written, '\\') ? "\"" : "";
        const char *text = ARENA_CONCAT(test_arena(), "diff --git ", quote, "a/", written, quote,
                                        " ", quote, "b/", written, quote, "\n");

        ASSERT_TEXT(only_file(text).path, name);
    }
}
