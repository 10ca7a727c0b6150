/* libFuzzer's side of the target that FUZZ_TARGET names. Its seeds are written to FUZZ_CORPUS.
 *
 * Most inputs are lines of JSON, and a change to a random byte would seldom get past json-c. So
 * most changes here are to whole values and whole lines. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const char *data, size_t size);
size_t LLVMFuzzerMutate(char *data, size_t size, size_t size_max);
size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t size_max, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const char *data, size_t size, const char *other,
                                 size_t other_size, char *out, size_t size_max, unsigned seed);
void *__wrap_arena_alloc(arena_t *self, size_t size);
char *__wrap_arena_copy(arena_t *self, const void *data, size_t size);

static const target_t *const targets[] = {
#define TARGET(name, sources, promise) &target_##name,
#include "tests/fuzz/targets.def"
    NULL};
static const target_t *target;

/* A block for each allocation, since ASan cannot see the edges of those within an arena's chunk. */
void *__wrap_arena_alloc(arena_t *self, size_t size)
{
    return arena_adopt(self, mem_alloc(size), free);
}

char *__wrap_arena_copy(arena_t *self, const void *data, size_t size)
{
    char *copy = __wrap_arena_alloc(self, size + 1);
    return size ? memcpy(copy, data, size) : copy;
}

static void write_seeds(const char *corpus)
{
    arena_t *arena = arena_new();
    inputs_t seeds = {0};
    target->add_seeds(arena, &seeds);
    err_t err;
    LIST_EACH (seed, &seeds) {
        const char *path = arena_printf(arena, "%s/seed-%td", corpus, seed - seeds.items);
        PROMISE(file_save(path, *seed, &err) == 0, "%s", err.text);
    }
    arena_destroy(&arena);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    for (const target_t *const *one = targets; *one; one++)
        if (text_equal((*one)->name, getenv("FUZZ_TARGET")))
            target = *one;
    PROMISE(target, "FUZZ_TARGET names no target");
    const char *corpus = getenv("FUZZ_CORPUS");
    if (corpus && target->add_seeds)
        write_seeds(corpus);
    return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    fuzz_run(target, (bytes_t){data, size});
    return 0;
}

/* Mutations. */

/* clang-format off */
static const char *const odd_values[] = {
    "null", "true", "false", "0", "1", "2", "3", "-1", "0.5", "1e308", "-1e308", "1e999",
    "2147483647", "9007199254740992", "-9007199254740992", "9223372036854775807",
    "-9223372036854775808", "\"\"", "\" \"", "\"\\u0000\"", "\"a\\ud83d\"", "\"\\ude42a\"",
    "\"é🙂\"", "\"\\u001b[2J\"", "\"../..\"", "\"{}\"", "\"{\\\"a\\\":\"", "\"s2\"", "\"c2\"",
    "[]", "[null]", "[{}]", "{}",
};
/* clang-format on */

static size_t roll(unsigned *seed, size_t bound)
{
    return bound ? (size_t)rand_r(seed) % bound : 0;
}

/* A random line with its newline, and with the blank line that ends a server-sent event. */
static bytes_t some_line(bytes_t text, unsigned *seed)
{
    size_t start = roll(seed, text.size);
    while (start && (text.data[start - 1] != '\n' || text.data[start] == '\n'))
        start--;
    size_t end = start;
    while (end < text.size &&
           (end == start || text.data[end - 1] != '\n' || text.data[end] == '\n'))
        end++;
    return (bytes_t){text.data + start, end - start};
}

/* A random member's value, or nothing at the end of the text. */
static bytes_t some_value(bytes_t text, unsigned *seed)
{
    const char *end = text.data + text.size;
    const char *from = text.data + roll(seed, text.size);
    const char *start = memmem(from, (size_t)(end - from), "\":", 2);
    start = start ? start + 2 : end;
    const char *at = start;
    for (int depth = 0, quoted = 0; at < end && (depth || quoted || !strchr(",}\n", *at)); at++) {
        at += *at == '\\' && at + 1 < end;
        quoted ^= *at == '"' && at[-1] != '\\';
        depth += quoted ? 0 : (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    }
    return (bytes_t){start, (size_t)(at - start)};
}

/* Writes the text with `new` for its part `old`, as far as there is room. */
static size_t splice(bytes_t text, bytes_t old, bytes_t new, char *out, size_t size_max)
{
    size_t before = (size_t)(old.data - text.data);
    buf_t whole = {0};
    buf_add(&whole, text.data, before);
    buf_add(&whole, new.data, new.size);
    buf_add(&whole, old.data + old.size, text.size - before - old.size);
    size_t size = whole.size < size_max ? whole.size : size_max;
    memcpy(out, whole.data, size);
    buf_free(&whole);
    return size;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t size_max, unsigned seed)
{
    bytes_t text = {data, size};
    const char *odd = odd_values[roll(&seed, ARRAY_COUNT(odd_values))];
    bytes_t value = some_value(text, &seed);
    switch (roll(&seed, value.size ? 5 : 1)) {
    case 0:
        return LLVMFuzzerMutate(data, size, size_max);
    case 1:
        return splice(text, some_line(text, &seed), (bytes_t){0}, data, size_max);
    case 2:
        return splice(text, value, some_value(text, &seed), data, size_max);
    default:
        return splice(text, value, (bytes_t){odd, strlen(odd)}, data, size_max);
    }
}

/* Puts in a line of the other input. */
size_t LLVMFuzzerCustomCrossOver(const char *data, size_t size, const char *other,
                                 size_t other_size, char *out, size_t size_max, unsigned seed)
{
    bytes_t text = {data, size};
    bytes_t line = some_line(text, &seed);
    return splice(text, (bytes_t){line.data + line.size, 0},
                  some_line((bytes_t){other, other_size}, &seed), out, size_max);
}
