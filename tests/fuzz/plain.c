/* Terminal output made plain. The input is what a command printed. */
#include "proto/os/plain.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    bytes_t whole = plain_text(arena, input);
    PROMISE(whole.size <= input.size, "%zu bytes became %zu", input.size, whole.size);
    for (const char *control = "\33\r\b"; *control; control++)
        PROMISE(!memchr(whole.data, *control, whole.size), "byte %d is left", *control);
    PROMISE(bytes_equal(plain_text(arena, whole), whole), "not yet plain: %s", whole.data);

    plain_t plain = {0};
    while (input.size)
        plain_add(&plain, take_piece(&input, true));
    plain_end(&plain);
    bytes_t split = buf_finish_bytes(&plain.text, arena);
    PROMISE(bytes_equal(whole, split), "whole:\n%s\nin pieces:\n%s", whole.data, split.data);
}

const target_t target_plain = {"plain", run, NULL};
