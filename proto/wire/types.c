/* The descriptions of the types in types.h, made from the same files. */
#include "proto/wire/types.h"

_Static_assert(sizeof(event_type_t) == sizeof(unsigned), "the codecs read an enum as unsigned");

/* clang-format off */
#define ENUM_KIND(list) \
    {.shape = SHAPE_ENUM, .size = sizeof(unsigned), .names = (list), .count = ARRAY_COUNT(list)}
#define UNION_KIND(name, member) \
    {.shape = SHAPE_UNION, .size = sizeof(name##_t), .fields = fields_of_##name, \
     .variants = name##_variants, .variant_offset = offsetof(name##_t, member)}

#define AS_PENDING_FLAG(step, key, ...) AS_KEYED_FIELD(flag, pending[step], key, OPTIONAL)
#define PREPARATION_SET(name) PREPARATION_STEPS(AS_PENDING_FLAG)
#define FIELD AS_FIELD
#define FIELD_AS AS_KEYED_FIELD
#define VALUE(constant, name, ...) [constant] = (name),
#define ENUM(name, ...) \
    static const char *const name##_names[] = {__VA_ARGS__}; \
    const kind_t kind_##name = ENUM_KIND(name##_names);
#define RECORD(name, ...) \
    FIELDS_FUNCTION(name, name##_t, __VA_ARGS__) \
    const kind_t kind_##name = RECORD_KIND(name, name##_t); \
    const kind_t kind_##name##_list = LIST_KIND(name);
#define EVENT(NAME, member, name, traits, ...) \
    FIELDS_FUNCTION(member##_event, member##_event_t, __VA_ARGS__)
#define MESSAGE(NAME, member, ...) FIELDS_FUNCTION(member##_msg, member##_msg_t, __VA_ARGS__)
#include "proto/wire/apis.def"
#include "proto/wire/records.def"
#include "proto/wire/events.def"
#include "proto/wire/messages.def"
#undef MESSAGE
#undef EVENT
#undef RECORD
#undef ENUM
#define ENUM(...)
#define RECORD(...)

static const char *const event_names[] = {
#define EVENT(NAME, member, name, ...) [EVENT_##NAME] = (name),
#include "proto/wire/events.def"
#undef EVENT
};

bool event_is(const event_t *event, unsigned traits)
{
    static const unsigned rows[] = {
        [EVENT_UNKNOWN] = NEVER_STORED,
#define EVENT(NAME, member, name, row, ...) [EVENT_##NAME] = (row),
#include "proto/wire/events.def"
#undef EVENT
    };
    return rows[event->type] & traits;
}

static const kind_t *const event_variants[] = {
#define EVENT(NAME, member, ...) \
    [EVENT_##NAME] = &(const kind_t)RECORD_KIND(member##_event, member##_event_t),
#include "proto/wire/events.def"
#undef EVENT
};

static const char *const msg_names[] = {
#define MESSAGE(NAME, member, ...) [MSG_##NAME] = #member,
#include "proto/wire/messages.def"
#undef MESSAGE
};

static const kind_t *const msg_variants[] = {
#define MESSAGE(NAME, member, ...) \
    [MSG_##NAME] = &(const kind_t)RECORD_KIND(member##_msg, member##_msg_t),
#include "proto/wire/messages.def"
#undef MESSAGE
};

FIELDS_FUNCTION(event, event_t, EVENT_COMMON_FIELDS(AS_FIELD))
FIELDS_FUNCTION(msg, msg_t, )

const kind_t kind_event_type = ENUM_KIND(event_names);
const kind_t kind_event = UNION_KIND(event, notice);
const kind_t kind_event_list = LIST_KIND(event);
const kind_t kind_msg_type = ENUM_KIND(msg_names);
const kind_t kind_msg = UNION_KIND(msg, refused);
/* clang-format on */
