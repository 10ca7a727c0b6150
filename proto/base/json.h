/* JSON: parsed by json-c, with workarounds for its bugs, and written straight into a buffer. JSON
 * null is a NULL json_object, and every getter accepts NULL or a value of the wrong type. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"
#include "proto/base/list.h"

#include <json-c/json_object.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

/* Parsed, an object takes 800 bytes and another value about 100, however short its text. */
enum { JSON_DEPTH_MAX = 256, JSON_OBJECT_COUNT_MAX = 250000, JSON_VALUE_COUNT_MAX = 2000000 };

/* Parses one whole value, which the arena owns. An error names the line and the cause; past a
 * limit, its number is E2BIG. */
int json_parse(arena_t *arena, const char *data, size_t size, json_object **value, err_t *err);

/* Like json_parse, for a hand-written file: allows comments, trailing commas and a BOM. */
int json_parse_loose(arena_t *arena, const char *data, size_t size, json_object **value,
                     err_t *err);

/* Like json_parse, with slack in the limits, for a value that troupe has wrapped in more JSON. */
int json_parse_wrapped(arena_t *arena, const char *data, size_t size, json_object **value,
                       err_t *err);

/* The keys, as paths such as a.b, that an object has more than once in a text that
 * json_parse_loose has accepted. The parser silently keeps the last value of such a key. */
str_list_t json_repeated_keys(arena_t *arena, const char *text);

/* The object that `text` holds, or NULL if it is NULL or holds anything else. */
json_object *json_parse_object(arena_t *arena, const char *text);

bool json_is(json_object *value, json_type type);

json_object *json_get(json_object *object, const char *key);

/* The member if it has that type, and otherwise NULL, `fallback` or false. A string may hold a NUL:
 * json_bytes gives all of it. */
const char *json_str(json_object *object, const char *key);
bytes_t json_bytes(json_object *object, const char *key);
int64_t json_int(json_object *object, const char *key, int64_t fallback);
bool json_flag(json_object *object, const char *key);

/* These return 0 and NULL if the value is not an array. */
size_t json_count(json_object *array);
json_object *json_at(json_object *array, size_t index);

/* A string, and the key of the member that holds it, directly or in arrays. */
typedef struct {
    const char *key;
    const char *text;
} json_string_t;

typedef LIST_OF(json_string_t) json_string_list_t;

/* All the strings in an object, at any depth. */
json_string_list_t json_strings(arena_t *arena, json_object *object);

/* Writers. They append UTF-8 on one line: whatever a reader might take for a line's end, U+2028
 * included, is escaped. */
void json_put(buf_t *out, json_object *value);
void json_put_bytes(buf_t *out, const char *data, size_t size);
void json_put_str(buf_t *out, const char *text); /* null for NULL */
void json_put_real(buf_t *out, double value);

/* Appends a comma, unless `out` is empty or ends where an object, an array or a value opens. */
void json_put_comma(buf_t *out);

/* Appends a comma if one is due, and "key": */
void json_put_key(buf_t *out, const char *key);

/* Appends JSON from a template, in which ' stands for " and
 *   %s  a string, quoted (null for NULL)      %j  JSON text, as it is
 *   %o  a json_object *                       %i  an int64_t
 *   %b  a bool                                %f  a double
 * as in json_format(out, "{'role':%s,'index':%i}", role, index). After a key of the template,
 * %S and %O are as %s and %o, but for NULL they leave out the whole member. */
void json_format(buf_t *out, const char *template, ...);
void json_vformat(buf_t *out, const char *template, va_list args);

NEVER_NULL char *json_text(arena_t *arena, json_object *value);
