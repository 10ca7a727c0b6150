#include "store/config/reader.h"

#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/net/destination.h"
#include "store/config/stray_rules.h"

#include <ctype.h>
#include <json-c/linkhash.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int reader_must_be(reader_t *self, const char *key, const char *what)
{
    return err_set(self->err, "\"%s\" must be %s", key, what);
}

void reader_warn(reader_t *self, const char *text)
{
    *LIST_PUSH(self->arena, &self->config->warnings) =
        arena_printf(self->arena, "%s: %s", self->config->path, text);
}

const char *reader_key(reader_t *self, const char *key, const char *name)
{
    return arena_printf(self->arena, "%s%s%s", key, *key ? "." : "", name);
}

int reader_check_once(reader_t *self, const char *key)
{
    return str_list_has(&self->repeated, key)
               ? err_set(self->err, "\"%s\" is given twice; join the two, or take one out", key)
               : 0;
}

const char *reader_string(json_object *value)
{
    const char *text = json_is(value, json_type_string) ? json_object_get_string(value) : NULL;
    return text && strlen(text) == (size_t)json_object_get_string_len(value) ? text : NULL;
}

double reader_number(json_object *value)
{
    bool is_number = json_is(value, json_type_int) || json_is(value, json_type_double);
    return is_number ? json_object_get_double(value) : NAN;
}

int read_nothing(reader_t *self, const char *key, json_object *value, void *slot)
{
    (void)self, (void)key, (void)value, (void)slot;
    return 0;
}

int read_string(reader_t *self, const char *key, json_object *value, const char **slot,
                bool (*is_valid)(const char *), const char *what)
{
    *slot = reader_string(value);
    return *slot && is_valid(*slot) ? 0 : reader_must_be(self, key, what);
}

unsigned config_choice(arena_t *arena, const kind_t *kind, const char *name)
{
    char *lowered = text_line(arena, name, NAME_SIZE_MAX);
    for (char *at = lowered; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return enum_value(kind, lowered);
}

int read_enum(reader_t *self, const char *key, json_object *value, unsigned *slot,
              const kind_t *kind)
{
    *slot = reader_string(value) ? config_choice(self->arena, kind, reader_string(value)) : 0;
    return *slot ? 0 : reader_must_be(self, key, enum_choices(self->arena, kind));
}

int read_flag(reader_t *self, const char *key, json_object *value, void *slot)
{
    *(bool *)slot = json_object_get_boolean(value);
    return json_is(value, json_type_boolean) ? 0
                                             : reader_must_be(self, key, "true or false, unquoted");
}

int read_count(reader_t *self, const char *key, json_object *value, int64_t *slot, int max)
{
    double number = reader_number(value);
    *slot = number >= 1 && number <= max ? (int64_t)number : 0;
    if (*slot && (double)*slot == number)
        return 0;
    return reader_must_be(self, key,
                          arena_printf(self->arena, "a whole number from 1 to %d, unquoted", max));
}

int read_duration_or_0(reader_t *self, const char *key, json_object *value, void *slot)
{
    const char *text = reader_string(value) ? reader_string(value) : json_text(self->arena, value);
    maybe_t *ms = slot;
    ms->known = number_parse_duration(text, &ms->value);
    return ms->known ? 0 : reader_must_be(self, key, DURATION_FORMS);
}

int read_duration(reader_t *self, const char *key, json_object *value, void *slot)
{
    maybe_t ms = {0};
    int result = read_duration_or_0(self, key, value, &ms);
    *(int64_t *)slot = ms.value;
    return result == 0 && ms.value ? 0 : reader_must_be(self, key, DURATION_FORMS);
}

int read_strings(reader_t *self, const char *key, json_object *value, void *slot)
{
    str_list_t *list = slot;
    for (size_t i = 0; i < json_count(value) && reader_string(json_at(value, i)); i++)
        *LIST_PUSH(self->arena, list) = reader_string(json_at(value, i));
    return json_is(value, json_type_array) && list->count == json_count(value)
               ? 0
               : reader_must_be(self, key, "a list of strings, such as [\"one\", \"two\"]");
}

static bool is_any(const char *text)
{
    return text != NULL;
}

int read_text(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_string(self, key, value, slot, is_any, "a string, in quotes");
}

bool reader_has_words(const char *text)
{
    return !text_is_blank(text);
}

int read_command(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_string(self, key, value, slot, reader_has_words, "a command, as one string");
}

/* Some programs write "disabled": true and others "enabled": false. Either turns an entry off. */
int read_disabled(reader_t *self, const char *key, json_object *value, void *slot)
{
    bool flag;
    int result = read_flag(self, key, value, &flag);
    *(bool *)slot |= flag != text_ends(key, ".enabled");
    return result;
}

/* Reads an object as a list of NAME, `joint`, VALUE. No name may contain the first byte of
 * `joint`. */
static int read_pairs(reader_t *self, const char *key, json_object *value, void *slot,
                      const char *joint)
{
    if (!json_is(value, json_type_object))
        return reader_must_be(self, key, "an object, such as {\"NAME\": \"value\"}");
    json_object_object_foreach (value, name, member) {
        if (!*name || strchr(name, *joint))
            return reader_must_be(
                self, key,
                arena_printf(self->arena, "an object whose names are not empty and have no \"%c\"",
                             *joint));
        if (reader_check_once(self, reader_key(self, key, name)) != 0)
            return -1;
        if (!reader_string(member))
            return reader_must_be(self, reader_key(self, key, name), "a string, in quotes");
        *LIST_PUSH(self->arena, (str_list_t *)slot) =
            arena_printf(self->arena, "%s%s%s", name, joint, reader_string(member));
    }
    return 0;
}

int read_env(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_pairs(self, key, value, slot, "=");
}

int read_headers(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_pairs(self, key, value, slot, ": ");
}

/* A list; or, as Claude Code has it, one string with spaces between them. */
static int read_scopes(reader_t *self, const char *key, json_object *value, void *slot)
{
    str_list_t given = {0};
    if (reader_string(value))
        *LIST_PUSH(self->arena, &given) = reader_string(value);
    else if (read_strings(self, key, value, &given) != 0)
        return -1;
    const char *at = str_list_join(&given, " ", self->arena);
    for (size_t size; (size = strcspn(at += strspn(at, " "), " ")); at += size)
        str_list_add(slot, arena_copy(self->arena, at, size), self->arena);
    return 0;
}

static int read_port(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_count(self, key, value, slot, PORT_MAX);
}

int read_oauth(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {
        {"clientId", read_text, offsetof(oauth_t, client_id)},
        {"clientSecret", read_text, offsetof(oauth_t, client_secret)},
        {"scopes", read_scopes, offsetof(oauth_t, scopes)},
        {"callbackPort", read_port, offsetof(oauth_t, port)},
        {0},
    };
    const oauth_t *oauth = slot;
    if (read_object(self, key, value, slot, rows) != 0)
        return -1;
    return oauth->client_secret && !oauth->client_id
               ? err_set(self->err, "\"%s\" has a \"clientSecret\", and so needs a \"clientId\"",
                         key)
               : 0;
}

static int read_unknown(reader_t *self, const char *key, const char *name, json_object *value,
                        const row_t *rows)
{
    if ((!*key || text_equal(key, "permissions")) && stray_rules_found(self->arena, name, value))
        return err_set(self->err,
                       "the key \"%s\" is unknown, so its rules would not hold; write them as "
                       "\"permissions\": {\"deny\": [...], \"ask\": [...], \"allow\": [...]}",
                       reader_key(self, key, name));
    str_list_t names = {0};
    for (const row_t *row = rows; row->name; row++)
        if (row->read != read_nothing)
            *LIST_PUSH(self->arena, &names) = row->name;
    const char *hint = typo_hint(self->arena, name, &names);
    const char *advice = *hint ? hint
                               : arena_printf(self->arena, "; the keys there are %s",
                                              str_list_join(&names, ", ", self->arena));
    const char *path = reader_key(self, key, name);
    /* To ignore a misspelt limit of the sandbox would be to lift it. */
    if (text_equal(key, "sandbox") || (!*key && strstr(hint, "sandbox")))
        return err_set(self->err, "the key \"%s\" is unknown%s", path, advice);
    if (*hint || !self->is_foreign)
        reader_warn(self, arena_printf(self->arena, "the key \"%s\" is unknown, and is ignored%s",
                                       path, advice));
    return 0;
}

int read_object(reader_t *self, const char *key, json_object *value, void *slot, const row_t *rows)
{
    if (!json_is(value, json_type_object))
        return reader_must_be(
            self, key, arena_printf(self->arena, "an object, such as {\"%s\": ...}", rows->name));
    json_object_object_foreach (value, name, member) {
        const row_t *row = rows;
        while (row->name && !text_equal(row->name, name))
            row++;
        const char *path = reader_key(self, key, name);
        if (row->name ? reader_check_once(self, path) : read_unknown(self, key, name, member, rows))
            return -1;
        if (row->name && member && row->read(self, path, member, (char *)slot + row->offset) != 0)
            return -1;
    }
    return 0;
}

/* Advice on fixing an error of the JSON parser, whose text starts with "line N". */
static const char *parse_advice(arena_t *arena, const char *text, const char *error)
{
    long number = text_starts(error, "line ") ? strtol(error + strlen("line "), NULL, 10) : 1;
    for (; number > 1 && strchr(text, '\n'); number--)
        text = strchr(text, '\n') + 1;
    const char *line = text_line(arena, arena_copy(arena, text, strcspn(text, "\n")), KIB);
    if (text_starts(line, "```"))
        return "take out the lines of backquotes, which are Markdown's";
    if (*line == '#')
        return "a comment starts with //";
    if (typo_lookalike(line))
        return arena_printf(arena, "that line has %s, so type it again", typo_lookalike(line));
    return "correct the JSON there or just before";
}

int reader_parse(reader_t *self, bytes_t content, json_object **value)
{
    arena_t *arena = self->arena;
    err_t *err = self->err;
    /* A repaired byte would quietly change a rule or a path. */
    if (!text_is_valid(content.data, content.size))
        return err_set(err, "it is %s; save it as UTF-8",
                       memchr(content.data, 0, content.size) ? "UTF-16, or has NUL bytes in it"
                                                             : "not UTF-8");
    /* A lone CR would not end a comment, which would then hide the rest of the file. */
    const char *text =
        text_replace(arena, text_replace(arena, content.data, "\r\n", "\n"), "\r", "\n");
    /* With {} appended, the text parses only if it has nothing but comments. */
    const char *padded = arena_printf(arena, "%s\n{}", text);
    if (json_parse_loose(arena, padded, strlen(padded), value, err) != 0 &&
        json_parse_loose(arena, text, strlen(text), value, err) != 0)
        return err_set(err, "%s; %s", err->text, parse_advice(arena, text, err->text));
    if (!json_is(*value, json_type_object))
        return err_set(err, "it must hold one JSON object, such as {\"mode\": \"ask\"}");
    self->repeated = json_repeated_keys(arena, text);
    return 0;
}
