/* The imports in a page of instructions, and the `paths` of a rule. */
#include "proto/base/text.h"
#include "store/project/imports.h"
#include "store/project/path_globs.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    const char *text = text_repaired(arena, input.data, input.size);
    str_list_t names = imports_scan(arena, text);
    PROMISE(names.count <= IMPORT_COUNT_MAX, "%zu imports", names.count);
    const char *plain = text_replace(arena, text, "\u00A0", " ");
    LIST_EACH (name, &names) {
        promise_text(*name);
        const char *written = ARENA_CONCAT(arena, "@", text_replace(arena, *name, " ", "\\ "));
        PROMISE(**name && strstr(plain, written), "%s is not in the page", written);
    }
    const char *fenced = ARENA_CONCAT(arena, "~~~\n", text_replace(arena, text, "~", "-"));
    PROMISE(!imports_scan(arena, fenced).count, "a fenced block imports: %s", fenced);

    const char *path = take_text(arena, &input);
    path_globs_match(arena, text_repaired(arena, input.data, input.size), path);
}

const target_t target_instructions = {"instructions", run, NULL};
