#include "tests/support/pluck.h"

#include "proto/base/list.h"
#include "proto/base/text.h"

#include <stdlib.h>

const char *test_json(const char *template, ...)
{
    buf_t out = {0};
    va_list args;
    va_start(args, template);
    json_vformat(&out, template, args);
    va_end(args);
    return buf_finish(&out, test_arena());
}

static json_object *parse(const char *text, size_t size)
{
    json_object *value = NULL;
    err_t err;
    if (json_parse(test_arena(), text, size, &value, &err) != 0)
        cr_assert_fail("not JSON (%s): %.1000s", err.text, text);
    return value;
}

json_object *parse_json(const char *text)
{
    return parse(text, strlen(text));
}

json_object *parse_lines(const char *text)
{
    json_object *items = parse_json("[]");
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        json_object_array_add(items, json_object_get(parse(text, (size_t)(end - text))));
    return items;
}

json_object *dig(json_object *value, const char *path)
{
    char *rest = *path ? arena_strdup(test_arena(), path) : NULL;
    for (const char *step; (step = strsep(&rest, "."));) {
        long index = strtol(step, NULL, 10);
        value = json_is(value, json_type_array)
                    ? json_at(value, (size_t)index + (index < 0 ? json_count(value) : 0))
                    : json_get(value, step);
    }
    return value;
}

const char *dig_text(json_object *value, const char *path)
{
    value = dig(value, path);
    return json_is(value, json_type_string) ? FORMAT("%s", json_object_get_string(value))
                                            : json_text(test_arena(), value);
}

json_object *where(json_object *items, const char *path, const char *text)
{
    json_object *found = parse_json("[]");
    for (size_t i = 0; i < json_count(items); i++)
        if (text_equal(dig_text(json_at(items, i), path), text))
            json_object_array_add(found, json_object_get(json_at(items, i)));
    return found;
}

const char *pluck_joined(json_object *items, const char *type, const char *path,
                         const char *separator)
{
    if (type)
        items = where(items, "type", type);
    str_list_t texts = {0};
    for (size_t i = 0; i < json_count(items); i++)
        *LIST_PUSH(test_arena(), &texts) = dig_text(json_at(items, i), path);
    return str_list_join(&texts, separator, test_arena());
}

const char *pluck(json_object *items, const char *type, const char *path)
{
    return pluck_joined(items, type, path, " ");
}

size_t count_of(json_object *items, const char *type)
{
    return json_count(where(items, "type", type));
}
