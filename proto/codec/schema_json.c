/* Records from JSON. The JSON is converted to a msgpack tree, so that one decoder checks both. */
#include "proto/base/json.h"
#include "proto/codec/schema.h"
#include "proto/codec/unpack.h"

static msgpack_object to_msgpack(arena_t *arena, json_object *json, const kind_t *kind);

static msgpack_object as_str(const char *data, size_t size)
{
    return (msgpack_object){MSGPACK_OBJECT_STR, .via.str = {(uint32_t)size, data}};
}

static msgpack_object as_array(arena_t *arena, json_object *json, const kind_t *item)
{
    size_t count = item ? json_count(json) : 0;
    msgpack_object *items = arena_alloc(arena, (count + 1) * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = to_msgpack(arena, json_at(json, i), item);
    return (msgpack_object){MSGPACK_OBJECT_ARRAY, .via.array = {(uint32_t)count, items}};
}

typedef LIST_OF(msgpack_object_kv) members_t;

/* Adds only the members for which the kind has a field. */
static void add_members(arena_t *arena, members_t *members, json_object *json, const kind_t *kind)
{
    for (const field_t *field = kind->fields(); field->name; field++)
        *LIST_PUSH(arena, members) =
            (msgpack_object_kv){as_str(field->name, strlen(field->name)),
                                to_msgpack(arena, json_get(json, field->name), field->kind)};
    const field_t *tag = kind->fields();
    const char *name = kind->shape == SHAPE_UNION ? json_str(json, tag->name) : NULL;
    unsigned variant = name ? enum_value(tag->kind, name) : 0;
    if (variant)
        add_members(arena, members, json, kind->variants[variant]);
}

static msgpack_object as_map(arena_t *arena, json_object *json, const kind_t *kind)
{
    members_t members = {0};
    if (kind->fields)
        add_members(arena, &members, json, kind);
    return (msgpack_object){MSGPACK_OBJECT_MAP,
                            .via.map = {(uint32_t)members.count, members.items}};
}

static msgpack_object to_msgpack(arena_t *arena, json_object *json, const kind_t *kind)
{
    if (json && kind->shape == SHAPE_JSONTEXT) {
        const char *text = json_text(arena, json);
        /* json-c also writes a number that is not finite as null. */
        return strcmp(text, "null") == 0 ? (msgpack_object){.type = MSGPACK_OBJECT_NIL}
                                         : as_str(text, strlen(text));
    }
    switch (json_object_get_type(json)) {
    case json_type_boolean:
        return (msgpack_object){MSGPACK_OBJECT_BOOLEAN,
                                .via.boolean = json_object_get_boolean(json)};
    case json_type_int:
        return (msgpack_object){json_object_get_int64(json) < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER
                                                                : MSGPACK_OBJECT_POSITIVE_INTEGER,
                                .via.i64 = json_object_get_int64(json)};
    case json_type_double:
        return (msgpack_object){MSGPACK_OBJECT_FLOAT64, .via.f64 = json_object_get_double(json)};
    case json_type_string:
        return as_str(json_object_get_string(json), (size_t)json_object_get_string_len(json));
    case json_type_array:
        return as_array(arena, json, kind->item);
    case json_type_object:
        return as_map(arena, json, kind);
    default:
        return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
    }
}

int record_from_json(arena_t *arena, json_object *json, const kind_t *kind, void *value, err_t *err)
{
    msgpack_object object = to_msgpack(arena, json, kind);
    return record_from_object(arena, &object, kind, value, err);
}
