#include "actors/capability/mcp/forms/form.h"

#include "actors/capability/mcp/forms/input.h"
#include "proto/base/text.h"

#include <json-c/linkhash.h>
#include <strings.h>

#define WORD_ACCEPT "accept"
#define WORD_DECLINE "decline"

/* Of the parts of a summary, which must all fit in its one line. */
enum { MESSAGE_SIZE_MAX = 240, LABEL_SIZE_MAX = 80 };

typedef struct {
    const char *name; /* NULL if the form has no fields */
    json_object *schema;
    bool is_required;
} form_field_t;

static json_object *properties_of(json_object *form)
{
    return json_get(json_get(form, "requestedSchema"), "properties");
}

static size_t field_count(json_object *form)
{
    json_object *properties = properties_of(form);
    return json_is(properties, json_type_object) ? (size_t)json_object_object_length(properties)
                                                 : 0;
}

static form_field_t field_at(arena_t *arena, json_object *form, size_t index)
{
    if (!field_count(form))
        return (form_field_t){0};
    struct lh_entry *entry = lh_table_head(json_object_get_object(properties_of(form)));
    while (index--)
        entry = lh_entry_next(entry);
    form_field_t field = {.name = lh_entry_k(entry),
                          .schema = input_without_null(arena, lh_entry_v(entry))};
    json_object *required = json_get(json_get(form, "requestedSchema"), "required");
    for (size_t i = 0; i < json_count(required); i++)
        field.is_required |= text_equal(json_object_get_string(json_at(required, i)), field.name);
    return field;
}

const char *form_check(arena_t *arena, json_object *form)
{
    const char *mode = json_str(form, "mode");
    if (mode && !text_equal(mode, "form"))
        return "troupe elicits only in the mode `form`";
    if (!json_str(form, "message"))
        return "the form has no message";
    if (field_count(form) > FORM_FIELD_COUNT_MAX || strlen(json_text(arena, form)) > FORM_SIZE_MAX)
        return arena_printf(arena, "the form is over the limit of %d fields or %d KiB",
                            FORM_FIELD_COUNT_MAX, FORM_SIZE_MAX / KIB);
    for (size_t i = 0; i < field_count(form); i++)
        if (!input_is_supported(arena, field_at(arena, form, i).schema))
            return arena_printf(arena,
                                "field %zu of the form is not a string, a number, a boolean or a "
                                "choice",
                                i + 1);
    return NULL;
}

size_t form_question_count(json_object *form)
{
    return field_count(form) ? field_count(form) : 1;
}

static json_object *default_of(const form_field_t *field)
{
    return json_get(field->schema, "default");
}

static bool may_skip(const form_field_t *field)
{
    return field->name && (!field->is_required || default_of(field));
}

/* What an empty answer stands for, or NULL. */
static const char *preset_of(arena_t *arena, const form_field_t *field)
{
    const char *preset = input_spell(arena, field->schema, default_of(field));
    return !text_is_blank(preset) ? preset : may_skip(field) ? FORM_SKIP : NULL;
}

static const char *label_of(const form_field_t *field)
{
    const char *title = json_str(field->schema, "title");
    return text_is_blank(title) ? field->name : title;
}

static const char *summary_of(arena_t *arena, json_object *form, size_t index, const char *server)
{
    form_field_t field = field_at(arena, form, index);
    buf_t out = {0};
    buf_printf(&out, "The MCP server \"%s\" asks: %s", server,
               text_line(arena, json_str(form, "message"), MESSAGE_SIZE_MAX));
    if (field.name)
        buf_printf(&out, " [%s", text_line(arena, label_of(&field), LABEL_SIZE_MAX));
    if (field_count(form) > 1)
        buf_printf(&out, ", %zu of %zu", index + 1, field_count(form));
    if (field.name)
        buf_putc(&out, ']');
    return buf_finish(&out, arena);
}

static const char *detail_of(arena_t *arena, json_object *form, const form_field_t *field,
                             const char *unfit)
{
    const char *message = json_str(form, "message");
    const char *description = json_str(field->schema, "description");
    const char *wanted = input_wanted(arena, field->schema);
    buf_t out = {0};
    if (!text_equal(message, text_line(arena, message, MESSAGE_SIZE_MAX)))
        buf_printf(&out, "%s\n", message);
    if (!text_is_blank(description))
        buf_printf(&out, "%s\n", description);
    if (unfit)
        buf_printf(&out, "That answer does not fit: %s.\n", unfit);
    if (field->name)
        buf_printf(&out, "Give %s, or %s\"" WORD_DECLINE "\" to refuse the whole form.", wanted,
                   may_skip(field) ? "\"" FORM_SKIP "\", or " : "");
    return out.size ? buf_finish(&out, arena) : NULL;
}

request_opened_event_t form_question(arena_t *arena, json_object *form, size_t index,
                                     const char *server, const char *unfit)
{
    form_field_t field = field_at(arena, form, index);
    request_opened_event_t question = {
        .kind = REQUEST_QUESTION,
        .summary = summary_of(arena, form, index, server),
        .detail = detail_of(arena, form, &field, unfit),
        .options = input_options(arena, field.schema),
        .field = field.name,
        .preset = preset_of(arena, &field),
    };
    if (!field.name) {
        *LIST_PUSH(arena, &question.options) = WORD_ACCEPT;
        *LIST_PUSH(arena, &question.options) = WORD_DECLINE;
    }
    return question;
}

static bool is_refusal(const char *answer)
{
    return !strcasecmp(answer, WORD_DECLINE) || !strcasecmp(answer, ANSWER_DENY);
}

static form_answer_t read_consent(const char *answer)
{
    bool agrees = !strcasecmp(answer, WORD_ACCEPT) || !strcasecmp(answer, ANSWER_ALLOW) ||
                  !strcasecmp(answer, "ok");
    if (agrees || is_refusal(answer) || input_read_boolean(answer, &agrees))
        return (form_answer_t){.declines = !agrees};
    return (form_answer_t){.unfit = "it must be " WORD_ACCEPT " or " WORD_DECLINE};
}

static form_answer_t with_value(arena_t *arena, const form_field_t *field, const char *value)
{
    buf_t member = {0};
    json_format(&member, "%s:%j", field->name, value);
    return (form_answer_t){.member = buf_finish(&member, arena)};
}

/* The field's default and its choices come before the words that troupe gives a meaning. */
form_answer_t form_read_answer(arena_t *arena, json_object *form, size_t index, const char *answer)
{
    form_field_t field = field_at(arena, form, index);
    if (!field.name)
        return read_consent(answer);
    bool is_choice = input_is_choice(arena, field.schema, answer);
    bool skips = !is_choice && !strcasecmp(answer, FORM_SKIP);
    if (default_of(&field) && (skips || text_equal(answer, preset_of(arena, &field))))
        return with_value(arena, &field, json_text(arena, default_of(&field)));
    if (skips)
        return (form_answer_t){.unfit = may_skip(&field) ? NULL : "this field is required"};
    if (!is_choice && is_refusal(answer))
        return (form_answer_t){.declines = true};
    const char *value = input_read(arena, field.schema, answer);
    if (value)
        return with_value(arena, &field, value);
    return (form_answer_t){
        .unfit = arena_printf(arena, "it must be %s", input_wanted(arena, field.schema))};
}
