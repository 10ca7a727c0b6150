#include "store/project/imports.h"
#include "tests/support/support.h"

TestSuite(imports, .timeout = 60);

/* Pages are made of these pieces, each of which has a name that no other has. */
static const struct {
    const char *before, *after;
    bool imports;
} pieces[] = {
    {"@", " ", true},
    {"See @", ".\n", true},
    {"See\u00A0@", "\u00A0", true},
    {"(@", "), ", true},
    {"\n- **@", "**\n", true},
    {"@", "#part ", true},
    {"\n\na ` alone @", "\n\n", true},
    {"\\` @", " \\` ", true},
    {"\n```a``` @", " ", true},
    {"me@", " ", false},
    {"https://host/@", " ", false},
    {"\\@", " ", false},
    {"`npm i @", "` ", false},
    {"``a ` @", "`` ", false},
    {"`one\n @", " two` ", false},
    {"<!--\n@", "\n--> ", false},
    {"\n```sh\n\n@", "\n```\n", false},
    {"\n````\n```\n@", "\n````\n", false},
    {"\n1. ~~~\n   ```\n   @", "\n   ~~~\n", false},
    {"\n> ```\n> @", "\n> ```\n", false},
};

Test(imports, are_exactly_the_names_outside_code_in_any_page)
{
    arena_t *arena = test_arena();
    for (uint64_t round = 0; round < 500; round++) {
        uint64_t seed = round;
        buf_t page = {0};
        str_list_t wanted = {0};
        for (int i = 0; i < 12; i++) {
            size_t piece = test_random(&seed, ARRAY_COUNT(pieces));
            const char *name = arena_printf(arena, "../é/%d.md", i);
            buf_printf(&page, "%s%s%s", pieces[piece].before, name, pieces[piece].after);
            if (pieces[piece].imports)
                *LIST_PUSH(arena, &wanted) = name;
        }
        const char *text = buf_finish(&page, arena);
        str_list_t found = imports_scan(arena, text);
        cr_assert(str_list_equal(&found, &wanted), "%s\nhas %s", text,
                  str_list_join(&found, " ", arena));
    }
}
