/* Seeds, made from the descriptions of the records, so that no new type or field is left out. */
#include "tests/fuzz/fuzz.h"

#include "proto/base/text.h"

/* What a string must be for the value to be taken. Any other is the name of its field. */
static const struct {
    const char *field;
    const char *text;
} fitting[] = {
    {"session", "s1"},   {"call", "c1"},         {"request", "r1"},       {"task", "t1"},
    {"cwd", "/nowhere"}, {"root", "/nowhere"},   {"input", "{}"},         {"tools", "[]"},
    {"name", "bash"},    {"allow", "bash(ls*)"}, {"deny", "read(*.env)"}, {"answer", ANSWER_ALLOW},
};

static const char *text_for(const char *field)
{
    for (size_t i = 0; i < ARRAY_COUNT(fitting); i++)
        if (text_equal(field, fitting[i].field))
            return fitting[i].text;
    return field;
}

typedef struct {
    arena_t *arena;
    unsigned variant;
    bool is_full;
} sampler_t;

static void fill(const sampler_t *self, const char *name, const kind_t *kind, char *value);

static void fill_record(const sampler_t *self, const kind_t *kind, char *value)
{
    for (const field_t *field = kind->fields(); field->name; field++)
        if (self->is_full || field->presence == REQUIRED || text_equal(field->name, "turn"))
            fill(self, field->name, field->kind, value + field->offset);
    if (kind->shape != SHAPE_UNION)
        return;
    *(unsigned *)value = self->variant;
    fill_record(self, record_variant(kind, value), value + kind->variant_offset);
}

static void fill(const sampler_t *self, const char *name, const kind_t *kind, char *value)
{
    any_list_t *list = (any_list_t *)value;
    switch (kind->shape) {
    case SHAPE_STR:
    case SHAPE_JSONTEXT:
        *(str_t *)value = text_for(name);
        break;
    case SHAPE_INT64:
        *(int64_t *)value = 1;
        break;
    case SHAPE_FLAG:
        *(bool *)value = true;
        break;
    case SHAPE_MAYBE:
        *(maybe_t *)value = (maybe_t){true, 1};
        break;
    case SHAPE_DOLLARS:
        *(dollars_t *)value = (dollars_t){true, 0.5};
        break;
    case SHAPE_ENUM:
        *(unsigned *)value = self->is_full ? (unsigned)kind->count - 1 : 1;
        break;
    case SHAPE_LIST:
        *list = (any_list_t)LIST_ONE(arena_alloc(self->arena, kind->item->size));
        fill(self, name, kind->item, list->items);
        break;
    default:
        fill_record(self, kind, value);
    }
}

void *sample_new(arena_t *arena, const kind_t *kind, unsigned variant, bool is_full)
{
    void *value = arena_alloc(arena, kind->size);
    fill_record(&(sampler_t){arena, variant, is_full}, kind, value);
    return value;
}

void sample_events(arena_t *arena, inputs_t *seeds, const char *before)
{
    for (event_type_t type = 1; type < EVENT_COUNT; type++) {
        for (int is_full = 0; is_full <= 1; is_full++) {
            event_t *event = sample_new(arena, &kind_event, type, is_full);
            event->session = text_for("session");
            event->seq = 100;
            buf_t seed = {0};
            buf_puts(&seed, before);
            record_put_json(&seed, &kind_event, event);
            buf_putc(&seed, '\n');
            *LIST_PUSH(arena, seeds) = buf_finish_bytes(&seed, arena);
        }
    }
}
