#include "proto/base/json.h"

#include "proto/base/map.h"
#include "proto/base/text.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <json-c/json_object_iterator.h>
#include <json-c/json_tokener.h>
#include <json-c/linkhash.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define SPACES " \t\r\n"

enum { ESCAPE_SIZE = 6, WRAPPING_COUNT_MAX = 16 };

/* The UTF-16 unit of the \uXXXX at `text`, or 0. */
static int32_t escaped_unit(const char *text)
{
    if (!text_starts(text, "\\u"))
        return 0;
    char digits[5] = {0};
    for (int i = 0; i < 4; i++)
        if (!isxdigit((unsigned char)(digits[i] = text[2 + i])))
            return 0;
    return (int32_t)strtol(digits, NULL, 16);
}

/* json-c reads some valid surrogate pairs as U+FFFD, so it gets them as UTF-8. */
static void join_pairs(buf_t *source)
{
    char *to = strchr(buf_text(source), '\\');
    if (!to)
        return;
    for (const char *from = to; *from;) {
        int32_t high = *from == '\\' ? escaped_unit(from) : 0;
        int32_t low = (high & 0xfc00) == 0xd800 ? escaped_unit(from + ESCAPE_SIZE) : 0;
        if ((low & 0xfc00) == 0xdc00) {
            to += utf8proc_encode_char(0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff),
                                       (utf8proc_uint8_t *)to);
            from += ESCAPE_SIZE + ESCAPE_SIZE;
            continue;
        }
        if (text_starts(from, "\\\\"))
            *to++ = *from++;
        *to++ = *from++;
    }
    buf_truncate(source, (size_t)(to - source->data));
}

static void release(void *value)
{
    json_object_put(value);
}

static int explain(const char *text, size_t at, enum json_tokener_error error, err_t *err)
{
    size_t line = 1;
    for (size_t i = 0; i < at && text[i]; i++)
        line += text[i] == '\n' && text[i + 1];
    if (error != json_tokener_error_depth)
        return err_set(err, "line %zu: %s", line, json_tokener_error_desc(error));
    err_set(err, "line %zu: nested deeper than the limit of %d levels", line, JSON_DEPTH_MAX);
    err->number = E2BIG;
    return -1;
}

/* An upper bound on the nesting of the text. json-c clears a stack of its maximum depth for each
 * parse, which at JSON_DEPTH_MAX costs more than parsing a small event. */
static int depth_bound(const char *text)
{
    int depth = 0;
    for (; depth < JSON_DEPTH_MAX && (text = strpbrk(text, "[{")); text++)
        depth++;
    return depth;
}

/* Returns the end of the string or the comment that starts at `at`, or the end of the text. */
static const char *skip_string_or_comment(const char *at)
{
    if (*at == '/') {
        const char *end = at[1] == '*' ? strstr(at + 2, "*/") : strchr(at, '\n');
        return end ? end + strspn(end, "*") + 1 : strchr(at, '\0');
    }
    const char stops[] = {*at, '\\', '\0'};
    while (*(at += 1 + strcspn(at + 1, stops)) == '\\' && at[1])
        at++;
    return *at ? at + 1 : at;
}

/* Checks the limits on objects and values before json-c allocates them. json-c accepts
 * single-quoted strings too. */
static int check_counts(const char *text, size_t slack, err_t *err)
{
    size_t objects = 0;
    size_t values = 0;
    while ((text = strpbrk(text, "{[,\"'/"))) {
        bool counts = strchr("{[,", *text);
        objects += *text == '{';
        values += counts;
        text = counts ? text + 1 : skip_string_or_comment(text);
    }
    if (objects <= JSON_OBJECT_COUNT_MAX + slack && values <= JSON_VALUE_COUNT_MAX + slack)
        return 0;
    err_set(err, "line 1: more than the limit of %d objects or %d values", JSON_OBJECT_COUNT_MAX,
            JSON_VALUE_COUNT_MAX);
    err->number = E2BIG;
    return -1;
}

/* Whether a number or a word that json-c has read is spelled as JSON has it. NaN and Infinity pass
 * too, since Python writes them. */
static bool is_standard_scalar(const char *text, size_t size)
{
    static const char *const words[] = {"true", "false", "null", "NaN", "Infinity", "-Infinity"};
    const unsigned char *digits = (const unsigned char *)text + (*text == '-');
    if (isdigit(*digits))
        return !(*digits == '0' && isdigit(digits[1])) && isdigit((unsigned char)text[size - 1]);
    for (size_t i = 0; i < ARRAY_COUNT(words); i++)
        if (size == strlen(words[i]) && text_starts(text, words[i]))
            return true;
    return false;
}

/* In a text that json-c has read, the first comment, trailing comma, single quote or misspelled
 * scalar; or NULL. json-c's own strict mode differs from version to version: in 0.18 it refuses
 * every string that is not ASCII, and integers of more than 64 bits. */
static const char *find_nonstandard(const char *at)
{
    while (*(at += strspn(at, SPACES "[]{}:"))) {
        if (*at == '"') {
            at = skip_string_or_comment(at);
        } else if (*at == ',') {
            at += 1 + strspn(at + 1, SPACES);
            if (*at == ']' || *at == '}')
                return at;
        } else {
            size_t size = strcspn(at, SPACES "]},/");
            if (!is_standard_scalar(at, size))
                return at;
            at += size;
        }
    }
    return NULL;
}

static int parse(arena_t *arena, bytes_t input, bool is_strict, int slack, json_object **value,
                 err_t *err)
{
    *value = NULL;
    if (input.size >= INT_MAX / 4)
        return err_set(err, "%zu bytes are too many to parse", input.size);
    buf_t source = {0};
    text_repair(&source, input.data, input.size);
    join_pairs(&source);
    buf_putc(&source, '\n'); /* ends a last // comment */
    if (source.size > JSON_OBJECT_COUNT_MAX && check_counts(source.data, (size_t)slack, err) != 0) {
        buf_free(&source);
        return -1;
    }

    struct json_tokener *tokener =
        mem_check(json_tokener_new_ex(depth_bound(source.data) + 1 + slack));
    /* The NUL is counted in, or a bare number would stay incomplete. */
    json_object *parsed = json_tokener_parse_ex(tokener, source.data, (int)source.size + 1);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    arena_adopt(arena, parsed, release);

    if (error == json_tokener_success && end < source.size)
        error = json_tokener_error_parse_unexpected;
    const char *nonstandard =
        error == json_tokener_success && is_strict ? find_nonstandard(source.data) : NULL;
    if (nonstandard) {
        error = json_tokener_error_parse_unexpected;
        end = (size_t)(nonstandard - source.data);
    }
    int result = error == json_tokener_success ? 0 : explain(source.data, end, error, err);
    if (result == 0)
        *value = parsed;
    buf_free(&source);
    return result;
}

int json_parse(arena_t *arena, const char *data, size_t size, json_object **value, err_t *err)
{
    return parse(arena, (bytes_t){data, size}, true, 0, value, err);
}

int json_parse_wrapped(arena_t *arena, const char *data, size_t size, json_object **value,
                       err_t *err)
{
    return parse(arena, (bytes_t){data, size}, true, WRAPPING_COUNT_MAX, value, err);
}

int json_parse_loose(arena_t *arena, const char *data, size_t size, json_object **value, err_t *err)
{
    size_t mark = size >= 3 && memcmp(data, "\uFEFF", 3) == 0 ? 3 : 0;
    return parse(arena, (bytes_t){data + mark, size - mark}, false, 0, value, err);
}

/* Scans from inside an object to its end, which it returns. The text is known to be sound, so a key
 * is the last string before a colon. */
static const char *find_repeats(arena_t *arena, const char *at, const char *prefix,
                                str_list_t *repeated)
{
    map_t *seen = map_new();
    bytes_t string = {"", 0};
    const char *path = prefix;
    while (*(at += strcspn(at, "{}:\"'/")) && *at != '}') {
        const char *start = at;
        at = strchr("{:", *at) ? at + 1 : skip_string_or_comment(at);
        json_object *key;
        if (*start == '{') {
            at = find_repeats(arena, at, *path ? ARENA_CONCAT(arena, path, ".") : "", repeated);
        } else if (*start == '"' || *start == '\'') {
            string = (bytes_t){start, (size_t)(at - start)};
        } else if (*start == ':' && parse(arena, string, false, 0, &key, &(err_t){0}) == 0) {
            const char *name = json_object_get_string(key);
            path = ARENA_CONCAT(arena, prefix, name);
            if (map_get(seen, name))
                *LIST_PUSH(arena, repeated) = path;
            map_put(seen, name, key);
        }
    }
    map_destroy(&seen, NULL);
    return *at ? at + 1 : at;
}

str_list_t json_repeated_keys(arena_t *arena, const char *text)
{
    str_list_t repeated = {0};
    find_repeats(arena, text, "", &repeated);
    return repeated;
}

json_object *json_parse_object(arena_t *arena, const char *text)
{
    json_object *value = NULL;
    err_t ignored;
    if (!text || json_parse(arena, text, strlen(text), &value, &ignored) != 0)
        return NULL;
    return json_is(value, json_type_object) ? value : NULL;
}

bool json_is(json_object *value, json_type type)
{
    return json_object_is_type(value, type);
}

json_object *json_get(json_object *object, const char *key)
{
    return json_is(object, json_type_object) ? json_object_object_get(object, key) : NULL;
}

bytes_t json_bytes(json_object *object, const char *key)
{
    json_object *value = json_get(object, key);
    if (!json_is(value, json_type_string))
        return (bytes_t){0};
    return (bytes_t){json_object_get_string(value), (size_t)json_object_get_string_len(value)};
}

const char *json_str(json_object *object, const char *key)
{
    return json_bytes(object, key).data;
}

int64_t json_int(json_object *object, const char *key, int64_t fallback)
{
    json_object *value = json_get(object, key);
    bool is_number = json_is(value, json_type_int) ||
                     (json_is(value, json_type_double) && isfinite(json_object_get_double(value)));
    return is_number ? json_object_get_int64(value) : fallback;
}

bool json_flag(json_object *object, const char *key)
{
    json_object *value = json_get(object, key);
    return json_is(value, json_type_boolean) && json_object_get_boolean(value);
}

size_t json_count(json_object *array)
{
    return json_is(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *json_at(json_object *array, size_t index)
{
    return index < json_count(array) ? json_object_array_get_idx(array, index) : NULL;
}

static void add_strings(arena_t *arena, json_string_list_t *found, const char *key,
                        json_object *value)
{
    if (json_is(value, json_type_object)) {
        json_object_object_foreach (value, name, member)
            add_strings(arena, found, name, member);
    } else if (json_is(value, json_type_string)) {
        *LIST_PUSH(arena, found) = (json_string_t){key, json_object_get_string(value)};
    }
    for (size_t i = 0; i < json_count(value); i++)
        add_strings(arena, found, key, json_at(value, i));
}

json_string_list_t json_strings(arena_t *arena, json_object *object)
{
    json_string_list_t found = {0};
    add_strings(arena, &found, "", object);
    return found;
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

static void put_escape(buf_t *out, int32_t unit)
{
    char escape[ESCAPE_SIZE] = "\\u";
    for (int at = ESCAPE_SIZE - 1; at >= 2; at--, unit >>= 4)
        escape[at] = "0123456789abcdef"[unit & 0xf];
    buf_add(out, escape, sizeof escape);
}

/* Appends the one character at `data`, and returns how many bytes it took. */
static size_t put_character(buf_t *out, const char *data, size_t size)
{
    static const char short_from[] = "\"\\\n\r\t";
    static const char short_to[] = "\"\\nrt";
    const char *brief = *data ? strchr(short_from, *data) : NULL;
    if (brief) {
        buf_add(out, (char[]){'\\', short_to[brief - short_from]}, 2);
        return 1;
    }
    int32_t point = 0;
    utf8proc_ssize_t used =
        utf8proc_iterate((const utf8proc_uint8_t *)data, (utf8proc_ssize_t)size, &point);
    if (used <= 0)
        buf_puts(out, "\uFFFD");
    else if (point < 0xa0 || point == 0x2028 || point == 0x2029)
        put_escape(out, point);
    else
        buf_add(out, data, (size_t)used);
    return used > 0 ? (size_t)used : 1;
}

void json_put_bytes(buf_t *out, const char *data, size_t size)
{
    buf_putc(out, '"');
    for (size_t at = 0; at < size;) {
        size_t start = at;
        while (at < size && is_plain(data[at]))
            at++;
        buf_add(out, data + start, at - start);
        if (at < size)
            at += put_character(out, data + at, size - at);
    }
    buf_putc(out, '"');
}

void json_put_str(buf_t *out, const char *text)
{
    if (text)
        json_put_bytes(out, text, strlen(text));
    else
        buf_puts(out, "null");
}

void json_put_real(buf_t *out, double value)
{
    if (isfinite(value))
        buf_printf(out, "%.15g", value);
    else
        buf_puts(out, "null");
}

void json_put_comma(buf_t *out)
{
    if (out->size && !strchr("{[:,", out->data[out->size - 1]))
        buf_putc(out, ',');
}

void json_put_key(buf_t *out, const char *key)
{
    json_put_comma(out);
    json_put_str(out, key);
    buf_putc(out, ':');
}

/* Writes a parsed number so that it reads back unchanged, which may take all 17 digits. */
static void put_exact(buf_t *out, double value)
{
    size_t start = out->size;
    json_put_real(out, value == 0 ? 0 : value);
    if (!isfinite(value) || strtod(out->data + start, NULL) == value)
        return;
    buf_truncate(out, start);
    buf_printf(out, "%.17g", value);
}

static void put_members(buf_t *out, json_object *object)
{
    struct json_object_iterator end = json_object_iter_end(object);
    for (struct json_object_iterator at = json_object_iter_begin(object);
         !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
        json_put_key(out, json_object_iter_peek_name(&at));
        json_put(out, json_object_iter_peek_value(&at));
    }
}

/* json-c's own writer cannot serve, since it repeats a NaN or "1." that its parser let through. */
void json_put(buf_t *out, json_object *value)
{
    switch (json_object_get_type(value)) {
    case json_type_object:
        buf_putc(out, '{');
        put_members(out, value);
        buf_putc(out, '}');
        break;
    case json_type_array:
        buf_putc(out, '[');
        for (size_t i = 0; i < json_count(value); i++) {
            json_put_comma(out);
            json_put(out, json_at(value, i));
        }
        buf_putc(out, ']');
        break;
    case json_type_string:
        json_put_bytes(out, json_object_get_string(value),
                       (size_t)json_object_get_string_len(value));
        break;
    case json_type_double:
        put_exact(out, json_object_get_double(value));
        break;
    default:
        buf_puts(out, json_object_to_json_string(value));
    }
}

/* Appends the template up to its next % or its end, and returns that place. */
static const char *put_fixed_part(buf_t *out, const char *template)
{
    const char *end = strchrnul(template, '%');
    size_t start = out->size;
    buf_add(out, template, (size_t)(end - template));
    for (char *at = out->data + start; *at; at++)
        *at = (char)(*at == '\'' ? '"' : *at);
    return end;
}

/* Removes the "key": that ends `out`, with the comma before it or else the one that follows in the
 * template. `at` is the member's last character in the template. Returns the last one consumed. */
static const char *drop_member(buf_t *out, const char *at)
{
    char *key = memrchr(out->data, '"', out->size - strlen("\":"));
    bool has_comma = key > out->data && key[-1] == ',';
    buf_truncate(out, (size_t)(key - out->data) - has_comma);
    return at + (!has_comma && at[1] == ',');
}

void json_vformat(buf_t *out, const char *template, va_list args)
{
    for (const char *at = template; *(at = put_fixed_part(out, at)); at++) {
        switch (*++at) {
        case 's':
            json_put_str(out, va_arg(args, const char *));
            break;
        case 'j':
            buf_puts(out, va_arg(args, const char *));
            break;
        case 'o':
            json_put(out, va_arg(args, json_object *));
            break;
        case 'S': {
            const char *text = va_arg(args, const char *);
            if (text)
                json_put_str(out, text);
            else
                at = drop_member(out, at);
            break;
        }
        case 'O': {
            json_object *value = va_arg(args, json_object *);
            if (value)
                json_put(out, value);
            else
                at = drop_member(out, at);
            break;
        }
        case 'i':
            buf_printf(out, "%" PRId64, va_arg(args, int64_t));
            break;
        case 'b':
            buf_puts(out, va_arg(args, int) ? "true" : "false");
            break;
        default:
            assert(*at == 'f');
            json_put_real(out, va_arg(args, double));
        }
    }
}

void json_format(buf_t *out, const char *template, ...)
{
    va_list args;
    va_start(args, template);
    json_vformat(out, template, args);
    va_end(args);
}

char *json_text(arena_t *arena, json_object *value)
{
    buf_t out = {0};
    json_put(&out, value);
    return buf_finish(&out, arena);
}
