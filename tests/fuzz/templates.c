/* Filling in a slash command. The input's first line is the arguments, and the rest its text. */
#include "proto/base/text.h"
#include "store/project/template.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <stdlib.h>

enum { INPUT_SIZE_MAX = 2 * KIB, SEED_COUNT = 2000, SEED_PIECE_COUNT = 24 };

/* The same number of words, with nothing else left of them. */
static const char *blanked(arena_t *arena, const char *arguments)
{
    char *blank = arena_strdup(arena, arguments);
    for (char *at = blank; *at; at++)
        if (!isspace((unsigned char)*at) && !strchr("\"'", *at))
            *at = 'x';
    return blank;
}

static void run(arena_t *arena, bytes_t input)
{
    if (input.size > INPUT_SIZE_MAX)
        return;
    template_t template = {.last_takes_rest = input.size % 2};
    if (input.size % 3 == 0)
        *LIST_PUSH(arena, &template.names) = "file";
    *LIST_PUSH(arena, &template.variables) = "DIR=/a b";
    const char *arguments = take_text(arena, &input);
    template.body = text_repaired(arena, input.data, input.size);

    template_part_list_t parts = template_fill(arena, &template, arguments);
    template_part_list_t plain = template_fill(arena, &template, blanked(arena, arguments));
    template_part_list_t shown = template_fill(arena, &template, "");
    PROMISE(parts.count == plain.count && parts.count >= shown.count, "%s", arguments);
    for (size_t i = 0; i < parts.count; i++) {
        promise_text(parts.items[i].text);
        PROMISE(text_equal(parts.items[i].script, plain.items[i].script), "an argument is code");
        PROMISE(text_equal(parts.items[i].line, i < shown.count ? shown.items[i].line : NULL),
                "a command runs that `troupe trust` did not show");
    }
}

static void add_seeds(arena_t *arena, inputs_t *seeds)
{
    static const char *const pieces[] = {
        " ",  " ",  "\n",  "\n",     " !`",   "`", "\n```!\n",   "\n```\n",
        "$0", "$1", "$2",  "$",      "\\",    "'", "\"",         "$(",
        ")",  "é",  "awk", "${DIR}", "$file", "9", "$ARGUMENTS", "$ARGUMENTS[1]"};
    unsigned short state[3] = {20};
    for (int i = 0; i < SEED_COUNT; i++) {
        buf_t seed = {0};
        buf_puts(&seed, i % 2 ? "a;b '$(c) d' !`e` " : "");
        for (int count = 0; count < SEED_PIECE_COUNT; count++)
            buf_puts(&seed, pieces[(size_t)nrand48(state) % ARRAY_COUNT(pieces)]);
        *LIST_PUSH(arena, seeds) = buf_finish_bytes(&seed, arena);
    }
}

const target_t target_templates = {"templates", run, add_seeds};
