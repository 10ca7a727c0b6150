#include "store/home/vault.h"
#include "tests/support/support.h"

TestSuite(vault, .timeout = 60);

Test(vault, a_damaged_file_is_written_anew_by_the_next_prompt_that_needs_it)
{
    arena_t *arena = test_arena();
    home_t home = {.folder = test_outside("troupe")};
    secrets_t secrets = {.key = "sk-1"};
    err_t err;
    cr_assert_eq(home_make(arena, &home, &err), 0);
    const char *name = vault_put(arena, &home, "salt", &secrets, &err);
    const char *path = arena_printf(arena, "%s/%s", home_vault(arena, &home), name);

    const char *const damages[] = {"", "x", arena_printf(arena, "%0*d", KIB, 0)};
    for (size_t i = 0; i < ARRAY_COUNT(damages); i++) {
        test_write(path, damages[i]);
        ASSERT_TEXT(vault_put(arena, &home, "salt", &secrets, &err), name);
        secrets_t found;
        cr_assert_eq(vault_get(arena, &home, name, &found, &err), 0, "%s", err.text);
        ASSERT_TEXT(found.key, "sk-1");
    }
}
