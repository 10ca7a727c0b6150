/* Records to msgpack and to JSON, which differ only in their spelling. */
#include "proto/base/json.h"
#include "proto/schema.h"

#include <msgpack.h>

typedef void visit_fn(void *out, const field_t *field, const void *value);

/* Visits the fields that get written, if `visit` is given, and counts them. */
static size_t each_written(const kind_t *kind, const char *value, visit_fn *visit, void *out)
{
    size_t count = 0;
    for (const field_t *field = kind->fields(); field->name; field++) {
        if (field->presence == OPTIONAL && record_is_empty(field->kind, value + field->offset))
            continue;
        if (visit)
            visit(out, field, value + field->offset);
        count++;
    }
    const kind_t *variant = record_variant(kind, value);
    return count + (variant ? each_written(variant, value + kind->variant_offset, visit, out) : 0);
}

static bool is_null(const kind_t *kind, const void *value)
{
    bool has_zero = kind->shape == SHAPE_INT64 || kind->shape == SHAPE_FLAG ||
                    kind->shape == SHAPE_LIST || kind->shape == SHAPE_RECORD;
    return !has_zero && record_is_empty(kind, value);
}

static void pack(msgpack_packer *out, const kind_t *kind, const void *value);

static void pack_str(msgpack_packer *out, const char *text)
{
    msgpack_pack_str_with_body(out, text, strlen(text));
}

static void pack_field(void *out, const field_t *field, const void *value)
{
    pack_str(out, field->name);
    pack(out, field->kind, value);
}

static void pack(msgpack_packer *out, const kind_t *kind, const void *value)
{
    if (is_null(kind, value)) {
        msgpack_pack_nil(out);
        return;
    }
    const any_list_t *list = value;
    switch (kind->shape) {
    case SHAPE_STR:
    case SHAPE_JSONTEXT:
        pack_str(out, *(const str_t *)value);
        break;
    case SHAPE_INT64:
        msgpack_pack_int64(out, *(const int64_t *)value);
        break;
    case SHAPE_FLAG:
        (*(const bool *)value ? msgpack_pack_true : msgpack_pack_false)(out);
        break;
    case SHAPE_MAYBE:
        msgpack_pack_int64(out, ((const maybe_t *)value)->value);
        break;
    case SHAPE_DOLLARS:
        msgpack_pack_double(out, ((const dollars_t *)value)->value);
        break;
    case SHAPE_ENUM:
        pack_str(out, kind->names[*(const unsigned *)value]);
        break;
    case SHAPE_LIST:
        msgpack_pack_array(out, list->count);
        for (size_t i = 0; i < list->count; i++)
            pack(out, kind->item, list->items + i * kind->item->size);
        break;
    case SHAPE_RECORD:
    case SHAPE_UNION:
        msgpack_pack_map(out, each_written(kind, value, NULL, NULL));
        each_written(kind, value, pack_field, out);
    }
}

static int append(void *out, const char *data, size_t size)
{
    buf_add(out, data, size);
    return 0;
}

void record_encode(buf_t *out, const kind_t *kind, const void *value)
{
    pack(&(msgpack_packer){out, append}, kind, value);
}

static void put_field(void *out, const field_t *field, const void *value)
{
    json_put_key(out, field->name);
    record_put_json(out, field->kind, value);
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
        json_put_str(out, kind->names[*(const unsigned *)value]);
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
        buf_putc(out, '{');
        each_written(kind, value, put_field, out);
        buf_putc(out, '}');
    }
}
