#include "actors/capability/mcp/forms/input.h"

#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/wire/limits.h"

#include <fnmatch.h>
#include <json-c/linkhash.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "[0-9][0-9]"
#define DATE DIGITS DIGITS "-[01][0-9]-[0-3][0-9]"

typedef struct {
    json_object *value;
    const char *text;  /* of the value */
    const char *label; /* its title, unless that is missing or would be ambiguous */
} choice_t;

typedef LIST_OF(choice_t) choice_list_t;

typedef struct {
    const char *name;
    const char *wanted;
    const char *shape; /* for fnmatch. It catches a slip, and the server has the last word. */
} text_format_t;

static bool has_type(json_object *schema, const char *type)
{
    return text_equal(json_str(schema, "type"), type);
}

static const text_format_t *format_of(json_object *schema)
{
    static const text_format_t any = {.wanted = "text", .shape = "*"};
    static const text_format_t formats[] = {
        {"email", "an email address", "?*@?*"},
        {"uri", "a URI, such as https://example.com", "[A-Za-z]*:?*"},
        {"date", "a date, such as 2030-01-31", DATE},
        {"date-time", "a time, such as 2030-01-31T09:30:00Z",
         DATE "[Tt]" DIGITS ":" DIGITS ":" DIGITS "*[Zz+-]*"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(formats); i++)
        if (text_equal(json_str(schema, "format"), formats[i].name))
            return &formats[i];
    return &any;
}

/* Of a pair of types or of schemas, the one that is not null; or NULL if it is no such pair. */
static json_object *other_than_null(json_object *pair)
{
    for (size_t i = 0; json_count(pair) == 2 && i < 2; i++) {
        json_object *one = json_at(pair, i);
        if (has_type(one, "null") || text_equal(json_object_get_string(one), "null"))
            return json_at(pair, 1 - i);
    }
    return NULL;
}

/* The specification has no such fields, but Pydantic writes each `Optional` so. */
json_object *input_without_null(arena_t *arena, json_object *schema)
{
    json_object *type = other_than_null(json_get(schema, "type"));
    json_object *branch = other_than_null(json_get(schema, "anyOf"));
    bool has_branch = json_is(branch, json_type_object) && !json_get(branch, "const");
    json_object *plain =
        type || has_branch ? json_parse_object(arena, json_text(arena, schema)) : NULL;
    if (!plain)
        return schema;
    if (type)
        json_object_object_add(plain, "type", json_object_get(type));
    if (has_branch) {
        json_object_object_del(plain, "anyOf");
        json_object_object_foreach (branch, key, value)
            json_object_object_add(plain, key, json_object_get(value));
    }
    return plain;
}

/* Choices. */

static void add_choice(arena_t *arena, choice_list_t *choices, json_object *value,
                       json_object *title)
{
    if (!value)
        return;
    const char *text = json_object_get_string(value);
    const char *label = json_is(title, json_type_string) ? json_object_get_string(title) : NULL;
    *LIST_PUSH(arena, choices) = (choice_t){value, text, text_is_blank(label) ? text : label};
}

static bool are_ambiguous(arena_t *arena, const choice_list_t *choices)
{
    str_list_t labels = {0};
    LIST_EACH (choice, choices)
        *LIST_PUSH(arena, &labels) = choice->label;
    str_list_sort(&labels);
    for (size_t i = 1; i < labels.count; i++)
        if (text_equal(labels.items[i - 1], labels.items[i]))
            return true;
    return false;
}

static choice_list_t choices_of(arena_t *arena, json_object *schema)
{
    if (has_type(schema, "array"))
        schema = json_get(schema, "items");
    json_object *values = json_get(schema, "enum");
    json_object *titled = json_get(schema, json_get(schema, "oneOf") ? "oneOf" : "anyOf");
    choice_list_t choices = {0};
    for (size_t i = 0; i < json_count(values); i++)
        add_choice(arena, &choices, json_at(values, i), json_at(json_get(schema, "enumNames"), i));
    for (size_t i = 0; !values && i < json_count(titled); i++)
        add_choice(arena, &choices, json_get(json_at(titled, i), "const"),
                   json_get(json_at(titled, i), "title"));
    if (are_ambiguous(arena, &choices))
        LIST_EACH (choice, &choices)
            choice->label = choice->text;
    return choices;
}

static const choice_t *choice_named(const choice_list_t *choices, const char *answer)
{
    LIST_EACH (choice, choices)
        if (text_equal(choice->label, answer))
            return choice;
    LIST_EACH (choice, choices)
        if (text_equal(choice->text, answer))
            return choice;
    LIST_EACH (choice, choices)
        if (!strcasecmp(choice->label, answer) || !strcasecmp(choice->text, answer))
            return choice;
    return NULL;
}

/* By its name, or else by its place in the list. */
static const choice_t *choose(const choice_list_t *choices, const char *answer)
{
    const choice_t *named = choice_named(choices, answer);
    int64_t place = 0;
    return !named && number_parse(answer, 1, (int64_t)choices->count, &place)
               ? &choices->items[place - 1]
               : named;
}

bool input_is_choice(arena_t *arena, json_object *schema, const char *answer)
{
    choice_list_t choices = choices_of(arena, schema);
    return choice_named(&choices, answer);
}

str_list_t input_options(arena_t *arena, json_object *schema)
{
    choice_list_t choices = choices_of(arena, schema);
    str_list_t options = {0};
    LIST_EACH (choice, &choices)
        *LIST_PUSH(arena, &options) = choice->label;
    if (!options.count && has_type(schema, "boolean")) {
        *LIST_PUSH(arena, &options) = "yes";
        *LIST_PUSH(arena, &options) = "no";
    }
    return options;
}

/* Bounds. */

typedef struct {
    json_object *min; /* either may be NULL */
    json_object *max;
} bounds_t;

static json_object *number_at(json_object *schema, const char *key)
{
    json_object *value = json_get(schema, key);
    return json_is(value, json_type_int) || json_is(value, json_type_double) ? value : NULL;
}

/* Of a number, of a text's length, or of how many are chosen. */
static bounds_t bounds_of(json_object *schema)
{
    if (has_type(schema, "string"))
        return (bounds_t){number_at(schema, "minLength"), number_at(schema, "maxLength")};
    if (has_type(schema, "array"))
        return (bounds_t){number_at(schema, "minItems"), number_at(schema, "maxItems")};
    return (bounds_t){number_at(schema, "minimum"), number_at(schema, "maximum")};
}

static bool is_in_bounds(json_object *schema, double value)
{
    bounds_t bounds = bounds_of(schema);
    return (!bounds.min || value >= json_object_get_double(bounds.min)) &&
           (!bounds.max || value <= json_object_get_double(bounds.max));
}

static const char *with_bounds(arena_t *arena, json_object *schema, const char *what,
                               const char *unit)
{
    bounds_t bounds = bounds_of(schema);
    const char *min = json_text(arena, bounds.min);
    const char *max = json_text(arena, bounds.max);
    if (bounds.min && bounds.max)
        return arena_printf(arena, "%s (%s to %s%s)", what, min, max, unit);
    if (bounds.min || bounds.max)
        return arena_printf(arena, "%s (at %s %s%s)", what, bounds.min ? "least" : "most",
                            bounds.min ? min : max, unit);
    return what;
}

bool input_is_supported(arena_t *arena, json_object *schema)
{
    return has_type(schema, "string") || has_type(schema, "number") ||
           has_type(schema, "integer") || input_options(arena, schema).count;
}

const char *input_wanted(arena_t *arena, json_object *schema)
{
    if (has_type(schema, "array"))
        return with_bounds(arena, schema, "some of the options, with commas between", "");
    if (choices_of(arena, schema).count)
        return "one of the options";
    if (has_type(schema, "boolean"))
        return "yes or no";
    if (has_type(schema, "string"))
        return with_bounds(arena, schema, format_of(schema)->wanted, " characters");
    return with_bounds(arena, schema, has_type(schema, "integer") ? "a whole number" : "a number",
                       "");
}

/* Reading. */

bool input_read_boolean(const char *answer, bool *value)
{
    static const char *const words[][2] = {
        {"no", "yes"}, {"n", "y"}, {"false", "true"}, {"off", "on"}};
    for (size_t i = 0; i < ARRAY_COUNT(words); i++) {
        *value = !strcasecmp(answer, words[i][true]);
        if (*value || !strcasecmp(answer, words[i][false]))
            return true;
    }
    return false;
}

static const char *read_text(arena_t *arena, json_object *schema, const char *answer)
{
    size_t length = 0;
    for (size_t at = strlen(answer); at; at = text_floor(answer, at - 1))
        length++;
    if (!is_in_bounds(schema, (double)length) || fnmatch(format_of(schema)->shape, answer, 0) != 0)
        return NULL;
    buf_t out = {0};
    json_put_str(&out, answer);
    return buf_finish(&out, arena);
}

static const char *read_number(arena_t *arena, json_object *schema, const char *answer)
{
    bool is_negative = *answer == '-';
    int64_t whole = 0;
    if (number_parse(answer + is_negative, 0, INT64_MAX, &whole)) {
        whole = is_negative ? -whole : whole;
        return is_in_bounds(schema, (double)whole) ? arena_printf(arena, "%jd", (intmax_t)whole)
                                                   : NULL;
    }
    char *end = NULL;
    double real = strtod(answer, &end);
    if (has_type(schema, "integer") || end == answer || *end || strpbrk(answer, "xX") ||
        !isfinite(real) || !is_in_bounds(schema, real))
        return NULL;
    buf_t out = {0};
    json_put_real(&out, real);
    return buf_finish(&out, arena);
}

static const char *read_several(arena_t *arena, json_object *schema, const choice_list_t *choices,
                                const char *answer)
{
    /* One choice may have a comma in its name. */
    const char *separator = choice_named(choices, answer) ? "" : ",";
    str_list_t values = {0};
    for (char *rest = arena_strdup(arena, answer), *part; (part = strsep(&rest, separator));) {
        const choice_t *choice =
            choose(choices, *separator ? text_line(arena, part, RESULT_SIZE_MAX) : part);
        if (!choice)
            return NULL;
        str_list_add(&values, json_text(arena, choice->value), arena);
    }
    return is_in_bounds(schema, (double)values.count)
               ? arena_printf(arena, "[%s]", str_list_join(&values, ",", arena))
               : NULL;
}

const char *input_read(arena_t *arena, json_object *schema, const char *answer)
{
    choice_list_t choices = choices_of(arena, schema);
    if (has_type(schema, "array"))
        return read_several(arena, schema, &choices, answer);
    if (choices.count) {
        const choice_t *choice = choose(&choices, answer);
        return choice ? json_text(arena, choice->value) : NULL;
    }
    if (has_type(schema, "string"))
        return read_text(arena, schema, answer);
    if (!has_type(schema, "boolean"))
        return read_number(arena, schema, answer);
    bool value = false;
    return !input_read_boolean(answer, &value) ? NULL : value ? "true" : "false";
}

static const char *spell_one(const choice_list_t *choices, json_object *value)
{
    LIST_EACH (choice, choices)
        if (json_object_equal(choice->value, value))
            return choice->label;
    if (json_is(value, json_type_boolean))
        return json_object_get_boolean(value) ? "yes" : "no";
    return json_object_get_string(value);
}

const char *input_spell(arena_t *arena, json_object *schema, json_object *value)
{
    choice_list_t choices = choices_of(arena, schema);
    if (!json_is(value, json_type_array))
        return spell_one(&choices, value);
    str_list_t labels = {0};
    for (size_t i = 0; i < json_count(value); i++)
        if (json_at(value, i))
            *LIST_PUSH(arena, &labels) = spell_one(&choices, json_at(value, i));
    return str_list_join(&labels, ", ", arena);
}
