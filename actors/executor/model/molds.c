/* Whatever is in doubt does not fit, and is left to the parser. */
#include "actors/executor/model/molds.h"

#include <ctype.h>
#include <json-c/linkhash.h>
#include <string.h>

enum { TEXT_SIZE_MAX = 2 * KIB, DIGIT_COUNT_MAX = 18 };

typedef struct {
    const char *at;
    arena_t *arena;
} source_t;

static void skip_spaces(source_t *source)
{
    while (*source->at == ' ')
        source->at++;
}

static bool take(source_t *source, const char *word)
{
    skip_spaces(source);
    for (; *word; word++, source->at++)
        if (*source->at != *word)
            return false;
    return true;
}

static bool stands_for_itself(char byte)
{
    return (signed char)byte >= ' ' && byte != '"' && byte != '\\';
}

static bool take_key(source_t *source, const char *key)
{
    if (!take(source, "\""))
        return false;
    for (; stands_for_itself(*key) && *key == *source->at; key++)
        source->at++;
    return !*key && *source->at++ == '"' && take(source, ":");
}

/* Its data is NULL if there is no string here. */
static bytes_t take_string(source_t *source)
{
    if (!take(source, "\""))
        return (bytes_t){0};
    const char *start = source->at, *end = start;
    while (stands_for_itself(*end))
        end++;
    bool is_plain = *end == '"';
    for (; *end != '"'; end += *end == '\\' && end[1] ? 2 : 1)
        if (!*end)
            return (bytes_t){0};
    source->at = end + 1;
    size_t size = (size_t)(end - start);
    if (is_plain)
        return (bytes_t){start, size};
    json_object *string = NULL;
    err_t ignored;
    if (json_parse(source->arena, start - 1, size + 2, &string, &ignored) != 0)
        return (bytes_t){0};
    return (bytes_t){json_object_get_string(string), (size_t)json_object_get_string_len(string)};
}

static bool pour_string(source_t *source, json_object *mold)
{
    bytes_t text = take_string(source);
    /* json-c 0.16 spoils a string that has grown, if it is then made empty. */
    if (!text.size)
        return text.data && !json_object_get_string_len(mold);
    return json_object_set_string_len(mold, text.data, (int)text.size);
}

/* Any fraction or exponent is left over, and then fits nothing. */
static bool pour_count(source_t *source, json_object *mold)
{
    skip_spaces(source);
    const char *start = source->at;
    int64_t count = 0;
    while (isdigit((unsigned char)*source->at) && source->at - start < DIGIT_COUNT_MAX)
        count = 10 * count + (*source->at++ - '0');
    return source->at > start && (*start != '0' || source->at == start + 1) &&
           json_object_set_int64(mold, count);
}

static bool pour(source_t *source, json_object *mold);

static bool pour_members(source_t *source, json_object *mold)
{
    const char *comma = "";
    json_object_object_foreach (mold, key, member) {
        if (!take(source, comma) || !take_key(source, key) || !pour(source, member))
            return false;
        comma = ",";
    }
    return true;
}

static bool pour_items(source_t *source, json_object *mold)
{
    for (size_t i = 0, count = json_count(mold); i < count; i++)
        if (!take(source, i ? "," : "") || !pour(source, json_at(mold, i)))
            return false;
    return true;
}

static bool pour(source_t *source, json_object *mold)
{
    switch (json_object_get_type(mold)) {
    case json_type_object:
        return take(source, "{") && pour_members(source, mold) && take(source, "}");
    case json_type_array:
        return take(source, "[") && pour_items(source, mold) && take(source, "]");
    case json_type_string:
        return pour_string(source, mold);
    case json_type_int:
        return pour_count(source, mold);
    case json_type_boolean:
        return take(source, json_object_get_boolean(mold) ? "true" : "false");
    case json_type_null:
        return take(source, "null");
    default:
        return false;
    }
}

static bool fits(json_object *mold, arena_t *arena, bytes_t text)
{
    source_t source = {text.data, arena};
    return mold && pour(&source, mold) && take(&source, "") && source.at == text.data + text.size;
}

int molds_parse(molds_t *self, arena_t *arena, bytes_t text, json_object **value, err_t *err)
{
    if (text.size > TEXT_SIZE_MAX)
        return json_parse(arena, text.data, text.size, value, err);
    size_t at = 0;
    while (at < MOLD_COUNT_MAX && !fits(self->trees[at], arena, text))
        at++;
    if (at == MOLD_COUNT_MAX) {
        if (json_parse(arena, text.data, text.size, value, err) != 0)
            return -1;
        json_object_put(self->trees[--at]);
        self->trees[at] = json_object_get(*value);
    }
    for (*value = self->trees[at]; at > 0; at--)
        self->trees[at] = self->trees[at - 1];
    self->trees[0] = *value;
    return 0;
}

void molds_free(molds_t *self)
{
    for (size_t i = 0; i < MOLD_COUNT_MAX; i++)
        json_object_put(self->trees[i]);
    *self = (molds_t){0};
}
