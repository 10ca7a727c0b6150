/* Records to msgpack and to JSON, which differ only in their spelling. */
#include "proto/base/json.h"
#include "proto/codec/schema.h"

#include <assert.h>
#include <math.h>
#include <msgpack.h>

/* A sum of costs must stay finite, or it could not be read again. */
#define DOLLARS_MAX ((double)INT_MAGNITUDE_MAX)

/* The fields that get written, each with its value. */
typedef struct {
    size_t count;
    struct {
        const field_t *field;
        const void *value;
    } items[FIELD_COUNT_MAX];
} written_t;

static void add_written(written_t *written, const kind_t *kind, const char *value)
{
    for (const field_t *field = kind->fields(); field->name; field++) {
        if (field->presence == OPTIONAL && record_is_empty(field->kind, value + field->offset))
            continue;
        assert(written->count < FIELD_COUNT_MAX);
        written->items[written->count].field = field;
        written->items[written->count++].value = value + field->offset;
    }
    const kind_t *variant = record_variant(kind, value);
    if (variant)
        add_written(written, variant, value + kind->variant_offset);
}

static bool is_null(const kind_t *kind, const void *value)
{
    bool has_zero = kind->shape == SHAPE_INT64 || kind->shape == SHAPE_FLAG ||
                    kind->shape == SHAPE_LIST || kind->shape == SHAPE_RECORD;
    return !has_zero && record_is_empty(kind, value);
}

static inline int append(void *out, const char *data, size_t size)
{
    buf_add(out, data, size);
    return 0;
}

/* Made at each use, so that the compiler sees which function it calls, and can inline that. */
#define PACKER(out) (&(msgpack_packer){out, append})

static void pack_text(buf_t *out, const char *text, size_t size)
{
    msgpack_pack_str(PACKER(out), size);
    buf_add(out, text, size);
}

static void pack_str(buf_t *out, const char *text)
{
    pack_text(out, text, strlen(text));
}

static void pack_int(buf_t *out, int64_t number)
{
    number = number < INT_MAGNITUDE_MAX ? number : INT_MAGNITUDE_MAX;
    msgpack_pack_int64(PACKER(out), number > -INT_MAGNITUDE_MAX ? number : -INT_MAGNITUDE_MAX);
}

static void pack_record(buf_t *out, const kind_t *kind, const void *value)
{
    written_t written;
    written.count = 0;
    add_written(&written, kind, value);
    msgpack_pack_map(PACKER(out), written.count);
    LIST_EACH (item, &written) {
        pack_text(out, item->field->name, item->field->name_size);
        record_encode(out, item->field->kind, item->value);
    }
}

void record_encode(buf_t *out, const kind_t *kind, const void *value)
{
    if (is_null(kind, value)) {
        msgpack_pack_nil(PACKER(out));
        return;
    }
    const any_list_t *list = value;
    switch (kind->shape) {
    case SHAPE_STR:
    case SHAPE_JSONTEXT:
        pack_str(out, *(const str_t *)value);
        break;
    case SHAPE_INT64:
        pack_int(out, *(const int64_t *)value);
        break;
    case SHAPE_FLAG:
        (*(const bool *)value ? msgpack_pack_true : msgpack_pack_false)(PACKER(out));
        break;
    case SHAPE_MAYBE:
        pack_int(out, ((const maybe_t *)value)->value);
        break;
    case SHAPE_DOLLARS:
        msgpack_pack_double(
            PACKER(out), fmax(-DOLLARS_MAX, fmin(((const dollars_t *)value)->value, DOLLARS_MAX)));
        break;
    case SHAPE_ENUM:
        pack_str(out, enum_name(kind, *(const unsigned *)value));
        break;
    case SHAPE_LIST:
        msgpack_pack_array(PACKER(out), list->count);
        for (size_t i = 0; i < list->count; i++)
            record_encode(out, kind->item, list->items + i * kind->item->size);
        break;
    case SHAPE_RECORD:
    case SHAPE_UNION:
        pack_record(out, kind, value);
    }
}

bytes_t record_bytes(arena_t *arena, const kind_t *kind, const void *value)
{
    buf_t out = {0};
    record_encode(&out, kind, value);
    return buf_finish_bytes(&out, arena);
}

static void put_record(buf_t *out, const kind_t *kind, const void *value)
{
    written_t written;
    written.count = 0;
    add_written(&written, kind, value);
    buf_putc(out, '{');
    LIST_EACH (item, &written) {
        json_put_key(out, item->field->name);
        record_put_json(out, item->field->kind, item->value);
    }
    buf_putc(out, '}');
}

void record_put_json(buf_t *out, const kind_t *kind, const void *value)
{
    if (is_null(kind, value)) {
        buf_puts(out, "null");
        return;
    }
    const any_list_t *list = value;
    switch (kind->shape) {
    case SHAPE_STR:
        json_put_str(out, *(const str_t *)value);
        break;
    case SHAPE_JSONTEXT:
        buf_puts(out, *(const jsontext_t *)value);
        break;
    case SHAPE_INT64:
        json_format(out, "%i", *(const int64_t *)value);
        break;
    case SHAPE_FLAG:
        json_format(out, "%b", *(const bool *)value);
        break;
    case SHAPE_MAYBE:
        json_format(out, "%i", ((const maybe_t *)value)->value);
        break;
    case SHAPE_DOLLARS:
        json_put_real(out, ((const dollars_t *)value)->value);
        break;
    case SHAPE_ENUM:
        json_put_str(out, enum_name(kind, *(const unsigned *)value));
        break;
    case SHAPE_LIST:
        buf_putc(out, '[');
        for (size_t i = 0; i < list->count; i++) {
            json_put_comma(out);
            record_put_json(out, kind->item, list->items + i * kind->item->size);
        }
        buf_putc(out, ']');
        break;
    case SHAPE_RECORD:
    case SHAPE_UNION:
        put_record(out, kind, value);
    }
}

bool record_equal(const kind_t *kind, const void *one, const void *other)
{
    buf_t bytes = {0};
    record_encode(&bytes, kind, one);
    size_t size = bytes.size;
    record_encode(&bytes, kind, other);
    bool equal = bytes.size == 2 * size && memcmp(bytes.data, bytes.data + size, size) == 0;
    buf_free(&bytes);
    return equal;
}
