/* Records: C structs that describe themselves, so that one encoder, one decoder, one JSON writer
 * and one copier serve every message, event and stored row, and cannot disagree.
 *
 * On the wire a record is a msgpack map with string keys. Unknown keys are ignored, and nil is the
 * same as absent. A decoded string is a C string: one with a NUL inside is refused. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"
#include "proto/base/list.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The largest integer in a record: it is exact in JavaScript, and a sum of a few cannot overflow.
 * The decoder refuses a larger one, and the encoder clamps it, so that a stored record can always
 * be read again. */
#define INT_MAGNITUDE_MAX (INT64_C(1) << 53)

/* A field of kind K has the C type K_t and the description kind_K. Besides int64 and str: */
typedef bool flag_t;
typedef const char *jsontext_t; /* a string on the wire, and the value itself in JSON */
typedef struct {
    bool known;
    int64_t value;
} maybe_t;
typedef struct {
    bool known;
    double value;
} dollars_t;

typedef enum {
    SHAPE_STR,
    SHAPE_JSONTEXT,
    SHAPE_INT64,
    SHAPE_FLAG,
    SHAPE_MAYBE,
    SHAPE_DOLLARS,
    SHAPE_ENUM, /* a name on the wire; 0 is none */
    SHAPE_LIST,
    SHAPE_RECORD,
    SHAPE_UNION, /* a record that starts with an enum, whose value picks further fields */
} shape_t;

typedef enum {
    OPTIONAL, /* left out when it is zero, empty or unknown */
    ALWAYS,   /* always written, as null if it has no value */
    REQUIRED, /* always written, and refused if absent */
} presence_t;

enum { FIELD_COUNT_MAX = 96 }; /* of a record, or of a union with one variant */

typedef struct kind kind_t;

typedef struct {
    const char *name; /* NULL after the last field */
    size_t name_size;
    const kind_t *kind;
    size_t offset;
    presence_t presence;
} field_t;

struct kind {
    shape_t shape;
    size_t size;
    const field_t *(*fields)(void); /* of a record or a union */
    const kind_t *item;             /* of a list */
    const char *const *names;       /* of an enum, from 1 */
    const kind_t *const *variants;  /* of a union, by its enum; each is a record */
    size_t count;                   /* of names, with the unused 0 */
    size_t variant_offset;
};

extern const kind_t kind_str, kind_str_list, kind_jsontext, kind_int64, kind_int64_list, kind_flag,
    kind_maybe, kind_dollars;

/* A field's key, on the wire and on disk, is its member's name, unless it is given by itself. */
#define AS_MEMBER(kind, name, presence) kind##_t name;
#define AS_FIELD(kind, name, presence) AS_KEYED_FIELD(kind, name, #name, presence)
#define AS_KEYED_MEMBER(kind, name, key, presence) kind##_t name;
#define AS_KEYED_FIELD(kind, name, key, presence)                                                  \
    {key, sizeof(key) - 1, &kind_##kind, offsetof(self_t, name), presence},

/* The rows of a struct, given as AS_FIELDs. A function, so that `self_t` can name the struct. */
#define FIELDS_FUNCTION(name, type, ...)                                                           \
    static const field_t *fields_of_##name(void)                                                   \
    {                                                                                              \
        typedef type self_t __attribute__((unused));                                               \
        static const field_t fields[] = {__VA_ARGS__{0}};                                          \
        _Static_assert(ARRAY_COUNT(fields) <= FIELD_COUNT_MAX, "too many fields");                 \
        return fields;                                                                             \
    }
#define RECORD_KIND(name, type)                                                                    \
    {                                                                                              \
        .shape = SHAPE_RECORD, .size = sizeof(type), .fields = fields_of_##name                    \
    }
#define LIST_KIND(name)                                                                            \
    {                                                                                              \
        .shape = SHAPE_LIST, .size = sizeof(str_list_t), .item = &kind_##name                      \
    }

/* Declares NAME_t and kind_NAME for one file, from a macro FIELDS(F) of F(kind, name, presence). */
#define PRIVATE_RECORD(name, FIELDS)                                                               \
    typedef struct {                                                                               \
        FIELDS(AS_MEMBER)                                                                          \
    } name##_t;                                                                                    \
    FIELDS_FUNCTION(name, name##_t, FIELDS(AS_FIELD))                                              \
    static const kind_t kind_##name = RECORD_KIND(name, name##_t)

/* Appends the msgpack of a value. */
void record_encode(buf_t *out, const kind_t *kind, const void *value);
bytes_t record_bytes(arena_t *arena, const kind_t *kind, const void *value);

/* Fills `value` from bytes that nobody has checked. Its strings and lists live in the arena. */
int record_decode(arena_t *arena, bytes_t bytes, const kind_t *kind, void *value, err_t *err);

/* The same, for what a later release may have sent. A name that an enum lacks is no error: it reads
 * as a value above all of the enum's own, whose name is "unrecognised". So check enum_is_known
 * before such a value indexes a table. */
int record_decode_tolerantly(arena_t *arena, bytes_t bytes, const kind_t *kind, void *value,
                             err_t *err);

/* Appends a value as JSON on one line. */
void record_put_json(buf_t *out, const kind_t *kind, const void *value);

/* Fills `value` from JSON that nobody has checked, by the rules of record_decode. */
struct json_object;
int record_from_json(arena_t *arena, struct json_object *json, const kind_t *kind, void *value,
                     err_t *err);

/* A deep copy in one block, which the caller frees. */
NEVER_NULL void *record_clone(const kind_t *kind, const void *value);

/* The same in an arena; NULL for NULL. */
void *record_copy(arena_t *arena, const kind_t *kind, const void *value);

bool record_equal(const kind_t *kind, const void *one, const void *other);

/* enum_name returns NULL for 0, and enum_value returns 0 for a name that the enum lacks. */
const char *enum_name(const kind_t *kind, unsigned value);
unsigned enum_value(const kind_t *kind, const char *name);
bool enum_is_known(const kind_t *kind, unsigned value);

/* The enum's names, as "a, b or c". */
NEVER_NULL char *enum_choices(arena_t *arena, const kind_t *kind);

/* As record_decode, for bytes that have been unpacked already. */
struct msgpack_object;
int record_from_object(arena_t *arena, const struct msgpack_object *object, const kind_t *kind,
                       void *value, err_t *err);

/* A list of any kind, for code that walks a record. */
typedef LIST_OF(char) any_list_t;

/* The record that a union's tag picks. NULL if the tag is 0, or the kind is no union. */
const kind_t *record_variant(const kind_t *kind, const void *value);

/* Whether an OPTIONAL field with this value is left out. */
bool record_is_empty(const kind_t *kind, const void *value);
