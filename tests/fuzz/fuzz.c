/* What the targets share. */
#include "tests/fuzz/fuzz.h"

#include "proto/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fuzz_broken(const char *promise, const char *format, ...)
{
    fprintf(stderr, "broken promise: %s: ", promise);
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    abort();
}

void fuzz_run(const target_t *target, bytes_t input)
{
    arena_t *arena = arena_new();
    target->run(arena, input);
    arena_destroy(&arena);
}

static bytes_t take(bytes_t *input, size_t size)
{
    bytes_t taken = {input->data, size < input->size ? size : input->size};
    *input = (bytes_t){input->data + taken.size, input->size - taken.size};
    return taken;
}

bytes_t take_line(bytes_t *input)
{
    const char *end = memchr(input->data, '\n', input->size);
    bytes_t line = take(input, end ? (size_t)(end - input->data) : input->size);
    take(input, 1);
    return line;
}

const char *take_text(arena_t *arena, bytes_t *input)
{
    bytes_t line = take_line(input);
    return text_repaired(arena, line.data, line.size);
}

bytes_t take_piece(bytes_t *input, bool in_pieces)
{
    return take(input,
                in_pieces ? 1 + ((unsigned char)*input->data + input->size) % 5 : input->size);
}

void promise_text(const char *text)
{
    PROMISE(text && text_is_valid(text, strlen(text)), "%s", text ? text : "NULL");
}

json_object *promise_json_line(arena_t *arena, const char *text)
{
    promise_text(text);
    PROMISE(!strpbrk(text, "\n\r\x1b"), "%s", text);
    json_object *value;
    err_t err;
    PROMISE(json_parse_wrapped(arena, text, strlen(text), &value, &err) == 0, "%s in %s", err.text,
            text);
    return value;
}

void promise_round_trips(arena_t *arena, const kind_t *kind, const void *value)
{
    buf_t packed = {0};
    record_encode(&packed, kind, value);
    void *decoded = arena_alloc(arena, kind->size);
    err_t err;
    PROMISE(record_decode(arena, buf_finish_bytes(&packed, arena), kind, decoded, &err) == 0, "%s",
            err.text);
    PROMISE(record_equal(kind, value, decoded), "it changes on the wire");

    void *clone = arena_adopt(arena, record_clone(kind, value), free);
    PROMISE(record_equal(kind, value, clone), "it changes in a clone");
}
