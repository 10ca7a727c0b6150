/* Records from msgpack. An error names the field and what it should have been. */
#include "proto/codec/schema.h"
#include "proto/codec/unpack.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

enum { TREE_CHUNK_SIZE = 1000, TRUSTED_COUNT_MAX = 16 };

typedef struct {
    arena_t *arena;
    bool is_tolerant; /* of names that an enum lacks */
} decoder_t;

static int decode(const decoder_t *self, const msgpack_object *object, const kind_t *kind,
                  void *value, err_t *err);

static int decode_str(arena_t *arena, const msgpack_object *object, str_t *text, err_t *err)
{
    if (object->type != MSGPACK_OBJECT_STR)
        return err_set(err, "it must be a string");
    if (object->via.str.size && memchr(object->via.str.ptr, '\0', object->via.str.size))
        return err_set(err, "it must not hold a NUL");
    *text = arena_copy(arena, object->via.str.ptr, object->via.str.size);
    return 0;
}

static int decode_int(const msgpack_object *object, int64_t *number, err_t *err)
{
    if ((object->type != MSGPACK_OBJECT_POSITIVE_INTEGER || object->via.u64 > INT_MAGNITUDE_MAX) &&
        (object->type != MSGPACK_OBJECT_NEGATIVE_INTEGER || object->via.i64 < -INT_MAGNITUDE_MAX))
        return err_set(err, "it must be an integer of at most 53 bits");
    *number = object->via.i64;
    return 0;
}

static int decode_dollars(const msgpack_object *object, dollars_t *dollars, err_t *err)
{
    int64_t whole = 0;
    bool is_real = object->type == MSGPACK_OBJECT_FLOAT64 || object->type == MSGPACK_OBJECT_FLOAT32;
    if (is_real ? !isfinite(object->via.f64) : decode_int(object, &whole, err) != 0)
        return err_set(err, "it must be a number");
    *dollars = (dollars_t){true, is_real ? object->via.f64 : (double)whole};
    return 0;
}

static int decode_enum(const decoder_t *self, const msgpack_object *object, const kind_t *kind,
                       unsigned *value, err_t *err)
{
    str_t name = NULL;
    if (decode_str(self->arena, object, &name, err) != 0)
        return -1;
    *value = enum_value(kind, name);
    if (!*value && self->is_tolerant)
        *value = (unsigned)kind->count;
    return *value ? 0 : err_set(err, "it must be %s", enum_choices(self->arena, kind));
}

static int decode_list(const decoder_t *self, const msgpack_object *object, const kind_t *item,
                       any_list_t *list, err_t *err)
{
    if (object->type != MSGPACK_OBJECT_ARRAY)
        return err_set(err, "it must be an array");
    const msgpack_object_array *array = &object->via.array;
    /* A long list grows as items prove valid: a byte of junk must not cost the size of a record. */
    list->items =
        list_reserve(self->arena, &list->room, MIN(array->size, TRUSTED_COUNT_MAX), item->size);
    for (size_t i = 0; i < array->size; i++) {
        list->items = list_grow(self->arena, list->items, list->count, &list->room, item->size);
        char *value = list->items + list->count * item->size;
        if (decode(self, &array->ptr[i], item, value, err) != 0)
            return err_wrap(err, "item %zu", i);
        list->count += item->shape != SHAPE_UNION || record_variant(item, value);
    }
    return 0;
}

static bool has_name(const field_t *field, const msgpack_object *key)
{
    return key->via.str.size == field->name_size && *key->via.str.ptr == *field->name &&
           memcmp(key->via.str.ptr, field->name, field->name_size) == 0;
}

/* Our own encoder writes fields in order, so each search starts where the last one ended. */
static void find_members(const msgpack_object_map *map, const field_t *fields, size_t count,
                         const msgpack_object **members)
{
    size_t at = 0;
    for (const msgpack_object_kv *entry = map->ptr; entry < map->ptr + map->size; entry++) {
        for (size_t tried = 0; tried < count && entry->key.type == MSGPACK_OBJECT_STR; tried++) {
            const field_t *field = &fields[at];
            at = at + 1 < count ? at + 1 : 0;
            if (has_name(field, &entry->key)) {
                members[field - fields] =
                    entry->val.type == MSGPACK_OBJECT_NIL ? NULL : &entry->val;
                break;
            }
        }
    }
}

static int decode_record(const decoder_t *self, const msgpack_object *object, const kind_t *kind,
                         char *value, err_t *err)
{
    if (object->type != MSGPACK_OBJECT_MAP)
        return err_set(err, "it must be a map");
    const field_t *fields = kind->fields();
    const msgpack_object *members[FIELD_COUNT_MAX];
    size_t count = 0;
    for (; fields[count].name; count++)
        members[count] = NULL;
    if (object->via.map.size)
        find_members(&object->via.map, fields, count, members);
    for (size_t i = 0; i < count; i++) {
        const field_t *field = &fields[i];
        const msgpack_object *member = members[i];
        if (!member && field->presence == REQUIRED)
            return err_set(err, "`%s` is missing", field->name);
        /* A union of a type from a later release has the tag 0, and a list leaves it out. */
        bool is_tag = kind->shape == SHAPE_UNION && field->offset == 0;
        const decoder_t *decoder = is_tag ? &(decoder_t){.arena = self->arena} : self;
        if (member && decode(decoder, member, field->kind, value + field->offset, err) != 0 &&
            !(is_tag && member->type == MSGPACK_OBJECT_STR))
            return err_wrap(err, "`%s`", field->name);
    }
    const kind_t *variant = record_variant(kind, value);
    return variant ? decode_record(self, object, variant, value + kind->variant_offset, err) : 0;
}

static int decode(const decoder_t *self, const msgpack_object *object, const kind_t *kind,
                  void *value, err_t *err)
{
    switch (kind->shape) {
    case SHAPE_STR:
    case SHAPE_JSONTEXT:
        return decode_str(self->arena, object, value, err);
    case SHAPE_INT64:
        return decode_int(object, value, err);
    case SHAPE_FLAG:
        if (object->type != MSGPACK_OBJECT_BOOLEAN)
            return err_set(err, "it must be true or false");
        *(bool *)value = object->via.boolean;
        return 0;
    case SHAPE_MAYBE:
        ((maybe_t *)value)->known = true;
        return decode_int(object, &((maybe_t *)value)->value, err);
    case SHAPE_DOLLARS:
        return decode_dollars(object, value, err);
    case SHAPE_ENUM:
        return decode_enum(self, object, kind, value, err);
    case SHAPE_LIST:
        return decode_list(self, object, kind->item, value, err);
    default:
        assert(kind->fields);
        return decode_record(self, object, kind, value, err);
    }
}

int record_from_object(arena_t *arena, const msgpack_object *object, const kind_t *kind,
                       void *value, err_t *err)
{
    memset(value, 0, kind->size);
    return decode(&(decoder_t){.arena = arena}, object, kind, value, err);
}

static int decode_bytes(const decoder_t *self, bytes_t bytes, const kind_t *kind, void *value,
                        err_t *err)
{
    memset(value, 0, kind->size);
    /* The tree is larger than the record, and would crowd a batch's arena out of the cache. */
    msgpack_zone zone;
    mem_check(msgpack_zone_init(&zone, TREE_CHUNK_SIZE) ? &zone : NULL);
    msgpack_object object;
    int result = unpack(&zone, bytes, &object, err);
    if (result == 0)
        result = decode(self, &object, kind, value, err);
    msgpack_zone_destroy(&zone);
    return result;
}

int record_decode(arena_t *arena, bytes_t bytes, const kind_t *kind, void *value, err_t *err)
{
    return decode_bytes(&(decoder_t){.arena = arena}, bytes, kind, value, err);
}

int record_decode_tolerantly(arena_t *arena, bytes_t bytes, const kind_t *kind, void *value,
                             err_t *err)
{
    return decode_bytes(&(decoder_t){arena, .is_tolerant = true}, bytes, kind, value, err);
}
