/* libyaml gets the whole of the front matter first. If it refuses that, it gets each field alone,
 * and a field that it refuses again is taken as text. */
#include "store/project/front_matter.h"

#include "proto/base/text.h"
#include "store/project/markdown.h"

#include <errno.h>
#include <json-c/linkhash.h>
#include <strings.h>
#include <yaml.h>

enum { DEPTH_MAX = 16, FRONT_SIZE_MAX = 64 * KIB, WEIGHT_MAX = 4 * FRONT_SIZE_MAX };

#define BLANKS " \t"
#define KEY_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* YAML. A failure's number is EINVAL if the text is not YAML, and 0 if it is YAML that cannot be
 * used. */

typedef struct {
    const char *name;
    json_object *value;
    size_t weight;
} anchor_t;

typedef struct {
    arena_t *arena;
    yaml_parser_t parser;
    LIST_OF(anchor_t) anchors;
    size_t weight; /* the size of the values so far, with each alias spelt out */
    err_t *err;
} loader_t;

static int not_yaml(err_t *err)
{
    err_set(err, "its front matter is not YAML");
    err->number = EINVAL;
    return -1;
}

static void release(void *value)
{
    json_object_put(value);
}

static json_object *owned(arena_t *arena, json_object *value)
{
    return arena_adopt(arena, value, release);
}

static int add_field(arena_t *arena, json_object *fields, const char *key, json_object *value,
                     err_t *err)
{
    json_object *earlier = json_get(fields, key);
    if (earlier && !json_object_equal(earlier, value))
        return err_set(err, "its front matter has `%s` twice; keep one", text_line(arena, key, 64));
    json_object_object_add(fields, key, json_object_get(value));
    return 0;
}

static int load_node(loader_t *self, int depth, json_object **value);

static int load_members(loader_t *self, int depth, json_object *collection)
{
    if (depth == DEPTH_MAX)
        return err_set(self->err, "its front matter is nested over %d deep; flatten it", DEPTH_MAX);
    for (json_object *first, *second;;) {
        if (load_node(self, depth + 1, &first) != 0)
            return -1;
        if (!first)
            return 0;
        if (json_is(collection, json_type_array))
            json_object_array_add(collection, json_object_get(first));
        else if (!json_is(first, json_type_string))
            return not_yaml(self->err);
        else if (load_node(self, depth + 1, &second) != 0 ||
                 add_field(self->arena, collection, json_object_get_string(first), second,
                           self->err) != 0)
            return -1;
    }
}

static json_object *load_scalar(loader_t *self, const yaml_event_t *event)
{
    const char *text = text_repaired(self->arena, (const char *)event->data.scalar.value,
                                     event->data.scalar.length);
    bool is_null = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                   (text_equal(text, "~") || text_equal(text, "null"));
    self->weight += event->data.scalar.length;
    return owned(self->arena, json_object_new_string(is_null ? "" : text));
}

static int load_alias(loader_t *self, const char *name, json_object **value)
{
    for (size_t i = self->anchors.count; i-- > 0;) {
        const anchor_t *anchor = &self->anchors.items[i];
        if (text_equal(anchor->name, name)) {
            self->weight += anchor->weight;
            *value = anchor->value;
            return 0;
        }
    }
    return not_yaml(self->err);
}

/* Gives NULL at the end of a collection or of the text. */
static int load_node(loader_t *self, int depth, json_object **value)
{
    yaml_event_t event;
    if (!yaml_parser_parse(&self->parser, &event))
        return not_yaml(self->err);
    size_t weight_before = self->weight++;
    const yaml_char_t *anchor = NULL;
    int result = 0;
    *value = NULL;
    switch (event.type) {
    case YAML_STREAM_START_EVENT:
    case YAML_DOCUMENT_START_EVENT:
    case YAML_DOCUMENT_END_EVENT:
        result = load_node(self, depth, value);
        break;
    case YAML_SCALAR_EVENT:
        anchor = event.data.scalar.anchor;
        *value = load_scalar(self, &event);
        break;
    case YAML_ALIAS_EVENT:
        result = load_alias(self, (const char *)event.data.alias.anchor, value);
        break;
    case YAML_SEQUENCE_START_EVENT:
        anchor = event.data.sequence_start.anchor;
        *value = owned(self->arena, json_object_new_array());
        result = load_members(self, depth, *value);
        break;
    case YAML_MAPPING_START_EVENT:
        anchor = event.data.mapping_start.anchor;
        *value = owned(self->arena, json_object_new_object());
        result = load_members(self, depth, *value);
        break;
    default:
        break;
    }
    if (anchor)
        *LIST_PUSH(self->arena, &self->anchors) = (anchor_t){
            arena_strdup(self->arena, (const char *)anchor), *value, self->weight - weight_before};
    yaml_event_delete(&event);
    if (result == 0 && self->weight > WEIGHT_MAX)
        return err_set(self->err, "the aliases in its front matter make it too large; remove some");
    return result;
}

/* Loads a text that is one mapping and no more. */
static int load(arena_t *arena, const char *text, json_object **fields, err_t *err)
{
    loader_t self = {.arena = arena, .err = err};
    json_object *more = NULL;
    if (!yaml_parser_initialize(&self.parser))
        return err_set(err, "there is no memory for its front matter");
    yaml_parser_set_input_string(&self.parser, (const unsigned char *)text, strlen(text));
    int result = load_node(&self, 0, fields) == 0 ? load_node(&self, 0, &more) : -1;
    yaml_parser_delete(&self.parser);
    return result == 0 && (more || !json_is(*fields, json_type_object)) ? not_yaml(err) : result;
}

/* What is nearly YAML. */

/* The size of the key that starts this line, or 0. */
static size_t key_size(const char *line)
{
    size_t size = strspn(line, KEY_LETTERS);
    const char *colon = line + size + strspn(line + size, BLANKS);
    return *colon == ':' && !text_starts(colon, "://") ? size : 0;
}

/* A field goes on to the next key. A description's <example> has lines that only look like keys. */
static const char *field_end(const char *line)
{
    bool in_example = false;
    do {
        const char *end = markdown_next_line(line);
        for (const char *at = line; (at = memchr(at, '<', (size_t)(end - at))); at++) {
            if (text_starts(at, "</example>"))
                in_example = false;
            else if (text_starts(at, "<example>") && !in_example)
                in_example = strstr(at, "</example>") != NULL;
        }
        line = end;
    } while (*line && (in_example || !key_size(line)));
    return line;
}

/* YAML forbids the tabs with which people indent. */
static const char *without_tabs(arena_t *arena, const char *text)
{
    buf_t out = {0};
    bool in_indent = false;
    for (; *text; text++) {
        in_indent = *text == '\n' || (in_indent && strchr(BLANKS, *text));
        if (in_indent && *text == '\t')
            buf_puts(&out, "    ");
        else
            buf_putc(&out, *text);
    }
    return buf_finish(&out, arena);
}

static const char *unquoted(arena_t *arena, const char *text)
{
    size_t size = strlen(text);
    bool is_quoted = size >= 2 && strchr("\"'", *text) && text[size - 1] == *text;
    return is_quoted ? arena_copy(arena, text + 1, size - 2) : text;
}

static int load_field(arena_t *arena, const char *field, json_object *fields, err_t *err)
{
    const char *key = arena_copy(arena, field, key_size(field));
    const char *rest = strchr(field, ':') + 1;
    json_object *alone;
    if (load(arena, ARENA_CONCAT(arena, key, ": ", without_tabs(arena, rest)), &alone, err) == 0) {
        if (json_object_object_length(alone) == 1)
            return add_field(arena, fields, key, json_get(alone, key), err);
    } else if (err->number != EINVAL) {
        return -1;
    }
    rest += strspn(rest, BLANKS);
    size_t header_size = strchr("|>", *rest) ? strspn(rest, "|>+- ") : 0;
    rest += rest[header_size] == '\n' ? header_size : 0;
    const char *text = unquoted(arena, text_line(arena, rest, WEIGHT_MAX));
    return add_field(arena, fields, key, owned(arena, json_object_new_string(text)), err);
}

static int load_loosely(arena_t *arena, const char *text, json_object *fields, err_t *err)
{
    for (const char *line = text, *end; *line; line = end) {
        const char *start = line + strspn(line, BLANKS);
        end = markdown_next_line(line);
        if (strchr("#\n", *start))
            continue;
        if (!key_size(start))
            return err_set(err, "its front matter has `%s` where `key: value` belongs; correct it",
                           text_line(arena, arena_copy(arena, line, (size_t)(end - line)), 64));
        end = field_end(line);
        if (load_field(arena, arena_copy(arena, start, (size_t)(end - start)), fields, err) != 0)
            return -1;
    }
    return 0;
}

/* The page. */

static bool is_dashes(const char *line)
{
    size_t size = strspn(line, "-");
    return size >= 3 && markdown_is_blank(line + size);
}

static bool has_colon(const char *from, const char *to)
{
    return memchr(from, ':', (size_t)(to - from)) != NULL;
}

int front_matter_parse(arena_t *arena, const char *text, page_t *page, err_t *err)
{
    *page = (page_t){owned(arena, json_object_new_object()), text};
    const char *opening = text + strspn(text, BLANKS "\n");
    if (!is_dashes(opening))
        return 0;
    const char *start = markdown_next_line(opening);
    const char *end = start;
    while (*end && !is_dashes(end))
        end = markdown_next_line(end);
    /* Markdown may start with a rule across the page. */
    if (!*end && !key_size(start + strspn(start, BLANKS "\n")))
        return 0;
    if (!*end)
        return err_set(err, "its front matter has no end; close it with a line of ---");
    if (end - start > FRONT_SIZE_MAX)
        return err_set(err, "its front matter is over %d KiB; shorten it", FRONT_SIZE_MAX / KIB);

    /* Text that is pasted from a web page has no-break spaces. */
    const char *front =
        text_replace(arena, arena_copy(arena, start, (size_t)(end - start)), "\u00A0", " ");
    json_object *fields;
    if (load(arena, front, &fields, err) == 0)
        page->fields = fields;
    else if (err->number != EINVAL || load_loosely(arena, front, page->fields, err) != 0)
        return has_colon(start, end) ? -1 : 0;
    page->body = markdown_next_line(end) + strspn(markdown_next_line(end), "\n");
    return 0;
}

int front_matter_read(survey_t *survey, source_t file, size_t size_max, page_t *page, err_t *err)
{
    const char *text;
    if (survey_read(survey, file, size_max, &text, err) != 0)
        return -1;
    return front_matter_parse(survey->arena, text, page, err);
}

/* Spells a value as it was probably written: YAML takes `[file]` for a list, and `Use when: x` on a
 * line of its own for a mapping. */
static void spell(buf_t *out, json_object *value)
{
    if (json_is(value, json_type_array)) {
        buf_putc(out, '[');
        for (size_t i = 0; i < json_count(value); i++) {
            buf_puts(out, i ? ", " : "");
            spell(out, json_at(value, i));
        }
        buf_putc(out, ']');
    } else if (json_is(value, json_type_object)) {
        json_object_object_foreach (value, key, member) {
            buf_printf(out, "%s%s: ", out->size && !text_ends(out->data, "[") ? " " : "", key);
            spell(out, member);
        }
    } else if (value) {
        buf_puts(out, json_object_get_string(value));
    }
}

static const char *line_of(arena_t *arena, json_object *value)
{
    buf_t out = {0};
    spell(&out, value);
    const char *line = text_line(arena, buf_text(&out), WEIGHT_MAX);
    buf_free(&out);
    return *line ? line : NULL;
}

const char *front_matter_line(arena_t *arena, const page_t *page, const char *key)
{
    return line_of(arena, json_get(page->fields, key));
}

const char *front_matter_description(arena_t *arena, const page_t *page)
{
    const char *given = front_matter_line(arena, page, "description");
    const char *start = page->body + strspn(page->body, "# \t\n");
    return given ? given : arena_copy(arena, start, strcspn(start, "\n"));
}

static size_t item_size(const char *text)
{
    size_t size = 0;
    for (int depth = 0; text[size] && (depth > 0 || !strchr(", ", text[size])); size++)
        depth += !!strchr("({", text[size]) - !!strchr(")}", text[size]);
    return size;
}

/* The text may be a list that libyaml has refused, with its brackets or dashes. */
static str_list_t split(arena_t *arena, const char *text)
{
    str_list_t items = {0};
    if (*text == '[')
        text = arena_copy(arena, text + 1, strlen(text + 1) - text_ends(text, "]"));
    for (size_t size; *(text += strspn(text, ", ")); text += size) {
        size = item_size(text);
        const char *item = unquoted(arena, arena_copy(arena, text, size));
        if (*item && !text_equal(item, "-"))
            *LIST_PUSH(arena, &items) = item;
    }
    return items;
}

str_list_t front_matter_list(arena_t *arena, const page_t *page, const char *key)
{
    json_object *value = json_get(page->fields, key);
    str_list_t items = {0};
    if (!json_is(value, json_type_array)) {
        const char *line = line_of(arena, value);
        return line ? split(arena, line) : items;
    }
    for (size_t i = 0; i < json_count(value); i++) {
        const char *item = line_of(arena, json_at(value, i));
        if (item)
            *LIST_PUSH(arena, &items) = item;
    }
    return items;
}

bool front_matter_flag(const page_t *page, const char *key, bool otherwise)
{
    static const char *const words[] = {"true", "false", "yes", "no", "on", "off", "1", "0"};
    const char *text = json_str(page->fields, key);
    for (size_t i = 0; text && i < ARRAY_COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return i % 2 == 0;
    return otherwise;
}
