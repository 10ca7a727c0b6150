/* What can be done to a record without encoding it. The codecs are in schema_*.c. */
#include "proto/codec/schema.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

const kind_t kind_str = {.shape = SHAPE_STR, .size = sizeof(str_t)};
const kind_t kind_str_list = LIST_KIND(str);
const kind_t kind_int64_list = LIST_KIND(int64);
const kind_t kind_jsontext = {.shape = SHAPE_JSONTEXT, .size = sizeof(jsontext_t)};
const kind_t kind_int64 = {.shape = SHAPE_INT64, .size = sizeof(int64_t)};
const kind_t kind_flag = {.shape = SHAPE_FLAG, .size = sizeof(flag_t)};
const kind_t kind_maybe = {.shape = SHAPE_MAYBE, .size = sizeof(maybe_t)};
const kind_t kind_dollars = {.shape = SHAPE_DOLLARS, .size = sizeof(dollars_t)};

const char *enum_name(const kind_t *kind, unsigned value)
{
    return value < kind->count ? kind->names[value] : "unrecognised";
}

bool enum_is_known(const kind_t *kind, unsigned value)
{
    return value && value < kind->count;
}

unsigned enum_value(const kind_t *kind, const char *name)
{
    for (unsigned value = 1; name && value < kind->count; value++)
        if (*kind->names[value] == *name && strcmp(kind->names[value], name) == 0)
            return value;
    return 0;
}

char *enum_choices(arena_t *arena, const kind_t *kind)
{
    buf_t out = {0};
    for (size_t value = 1; value < kind->count; value++) {
        if (value > 1)
            buf_puts(&out, value + 1 < kind->count ? ", " : " or ");
        buf_puts(&out, kind->names[value]);
    }
    return buf_finish(&out, arena);
}

const kind_t *record_variant(const kind_t *kind, const void *value)
{
    return kind->shape == SHAPE_UNION ? kind->variants[*(const unsigned *)value] : NULL;
}

bool record_is_empty(const kind_t *kind, const void *value)
{
    switch (kind->shape) {
    case SHAPE_STR:
    case SHAPE_JSONTEXT:
        return !*(const str_t *)value;
    case SHAPE_INT64:
        return !*(const int64_t *)value;
    case SHAPE_FLAG:
    case SHAPE_MAYBE:
    case SHAPE_DOLLARS:
        return !*(const bool *)value; /* the last two start with `known` */
    case SHAPE_ENUM:
    case SHAPE_UNION:
        return !*(const unsigned *)value;
    case SHAPE_LIST:
        return !((const any_list_t *)value)->count;
    case SHAPE_RECORD:
        for (const field_t *field = kind->fields(); field->name; field++)
            if (!record_is_empty(field->kind, (const char *)value + field->offset))
                return false;
    }
    return true;
}

/* A clone takes two passes. The first only measures, and the second fills the block. */
typedef struct {
    char *block;
    size_t used;
} clone_t;

static void *clone_bytes(clone_t *clone, const void *data, size_t size)
{
    size_t at = clone->used;
    clone->used += (size + alignof(int64_t) - 1) & ~(alignof(int64_t) - 1);
    return clone->block ? memcpy(clone->block + at, data, size) : (void *)data;
}

/* Gives a shallow copy its own strings and lists. While measuring, `value` is the original. */
static void deepen(clone_t *clone, const kind_t *kind, char *value)
{
    if (kind->shape == SHAPE_STR || kind->shape == SHAPE_JSONTEXT) {
        str_t *text = (str_t *)value;
        str_t copy = *text ? clone_bytes(clone, *text, strlen(*text) + 1) : NULL;
        if (clone->block)
            *text = copy;
    } else if (kind->shape == SHAPE_LIST) {
        any_list_t *list = (any_list_t *)value;
        size_t size = list->count * kind->item->size;
        char *items = size ? clone_bytes(clone, list->items, size) : NULL;
        for (size_t at = 0; at < size; at += kind->item->size)
            deepen(clone, kind->item, items + at);
        if (clone->block)
            *list = (any_list_t){.items = items, .count = list->count};
    } else if (kind->fields) {
        for (const field_t *field = kind->fields(); field->name; field++)
            deepen(clone, field->kind, value + field->offset);
        const kind_t *variant = record_variant(kind, value);
        if (variant)
            deepen(clone, variant, value + kind->variant_offset);
    }
}

void *record_clone(const kind_t *kind, const void *value)
{
    clone_t clone = {0};
    deepen(&clone, kind, clone_bytes(&clone, value, kind->size));
    clone = (clone_t){.block = mem_alloc(clone.used)};
    deepen(&clone, kind, clone_bytes(&clone, value, kind->size));
    return clone.block;
}

void *record_copy(arena_t *arena, const kind_t *kind, const void *value)
{
    return value ? arena_adopt(arena, record_clone(kind, value), free) : NULL;
}
