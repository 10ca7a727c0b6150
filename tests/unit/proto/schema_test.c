#include "proto/base/json.h"
#include "proto/wire/envelope.h"
#include "tests/support/support.h"

TestSuite(schema, .timeout = 120);

static const char *random_text(uint64_t *seed)
{
    static const char *const parts[] = {"a",    "größe",  "\"",   "\\", "\n",
                                        "\033", "\u2028", "🙂", " "};
    buf_t text = {0};
    for (uint64_t count = test_random(seed, 12); count > 0; count--)
        buf_puts(&text, parts[test_random(seed, ARRAY_COUNT(parts))]);
    return buf_finish(&text, test_arena());
}

/* Fills a zeroed value of any kind, from its description alone. */
static void invent(uint64_t *seed, const kind_t *kind, char *value)
{
    int64_t number = (int64_t)test_random(seed, UINT64_C(2) << test_random(seed, 52)) - 40;
    any_list_t *list = (any_list_t *)value;
    switch (kind->shape) {
    case SHAPE_STR:
        *(str_t *)value = random_text(seed);
        break;
    case SHAPE_JSONTEXT:
        *(str_t *)value = "{\"a\":[1]}";
        break;
    case SHAPE_INT64:
        *(int64_t *)value = number;
        break;
    case SHAPE_FLAG:
        *(bool *)value = number & 1;
        break;
    case SHAPE_MAYBE:
        *(maybe_t *)value = (maybe_t){true, number};
        break;
    case SHAPE_DOLLARS:
        *(dollars_t *)value = (dollars_t){true, (double)number / 8};
        break;
    case SHAPE_ENUM:
        *(unsigned *)value = 1 + (unsigned)test_random(seed, kind->count - 1);
        break;
    case SHAPE_LIST:
        list->count = test_random(seed, 3);
        list->items = arena_alloc(test_arena(), list->count * kind->item->size);
        for (size_t i = 0; i < list->count; i++)
            invent(seed, kind->item, list->items + i * kind->item->size);
        break;
    case SHAPE_RECORD:
    case SHAPE_UNION:
        for (const field_t *field = kind->fields(); field->name; field++)
            if (field->presence == REQUIRED || test_random(seed, 2))
                invent(seed, field->kind, value + field->offset);
        if (record_variant(kind, value))
            invent(seed, record_variant(kind, value), value + kind->variant_offset);
    }
}

static msg_t any_message(uint64_t *seed)
{
    msg_t msg;
    memset(&msg, 0, sizeof msg);
    msg.type = 1 + (unsigned)test_random(seed, MSG_COUNT - 1);
    invent(seed, &kind_msg, (char *)&msg);
    return msg;
}

static char *as_json(const kind_t *kind, const void *value)
{
    buf_t text = {0};
    record_put_json(&text, kind, value);
    return buf_finish(&text, test_arena());
}

#define BYTES(literal) ((bytes_t){literal, sizeof(literal) - 1})

static const char *refusal_of(bytes_t bytes, const kind_t *kind)
{
    err_t err;
    cr_assert_eq(
        record_decode(test_arena(), bytes, kind, arena_alloc(test_arena(), kind->size), &err), -1);
    return arena_strdup(test_arena(), err.text);
}

Test(schema, every_message_comes_out_as_it_went_in_on_the_wire_in_a_clone_and_as_json)
{
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        msg_t sent = any_message(&seed);
        const char *json = as_json(&kind_msg, &sent);
        cr_assert_not_null(json_parse_object(test_arena(), json), "round %d: %s", round, json);

        zmsg_t *frames = envelope_pack((header_t){.to = "a", .from = "b", .id = 7}, &sent, NULL);
        envelope_t got;
        err_t err;
        arena_t *arena = arena_new();
        cr_assert_eq(envelope_open(arena, frames_of(frames), &got, &err), 0, "round %d: %s", round,
                     err.text);
        msg_t *clone = record_clone(&kind_msg, &got.msg);
        zmsg_destroy(&frames);
        arena_destroy(&arena);
        cr_assert_eq(clone->type, sent.type);
        cr_assert_str_eq(as_json(&kind_msg, clone), json, "round %d", round);
        free(clone);
    }
}

static int from_json(const char *text, const kind_t *kind, void *value, err_t *err)
{
    json_object *json = NULL;
    if (json_parse(test_arena(), text, strlen(text), &json, err) != 0)
        return -1;
    return record_from_json(test_arena(), json, kind, value, err);
}

static event_t any_event(uint64_t *seed)
{
    event_t event;
    memset(&event, 0, sizeof event);
    invent(seed, &kind_event, (char *)&event);
    return event;
}

Test(schema, every_event_comes_back_from_its_json)
{
    uint64_t seed = 3;
    for (int round = 0; round < 3000; round++) {
        event_t sent = any_event(&seed);
        const char *json = as_json(&kind_event, &sent);
        event_t got;
        err_t err;
        cr_assert_eq(from_json(json, &kind_event, &got, &err), 0, "%s: %s", json, err.text);
        cr_assert_str_eq(as_json(&kind_event, &got), json, "round %d", round);
    }
}

Test(schema, garbled_json_is_refused_or_gives_an_event_that_can_be_stored)
{
    static const char marks[] = "\"{}[],:0-.etn\\";
    uint64_t seed = 4;
    int refused = 0;
    for (int round = 0; round < 5000; round++) {
        event_t event = any_event(&seed);
        char *json = as_json(&kind_event, &event);
        json[test_random(&seed, strlen(json))] = marks[test_random(&seed, strlen(marks))];
        err_t err;
        if (from_json(json, &kind_event, &event, &err) != 0) {
            refused++;
        } else if (event.type) {
            buf_t bytes = {0};
            record_encode(&bytes, &kind_event, &event);
            cr_assert_eq(record_decode(test_arena(), (bytes_t){bytes.data, bytes.size}, &kind_event,
                                       &event, &err),
                         0, "%s: %s", json, err.text);
            buf_free(&bytes);
        }
    }
    cr_assert(refused > 1000 && refused < 4900, "%d were refused", refused);
}

Test(schema, json_of_the_wrong_shape_is_refused_with_the_field_named)
{
    static const char *const cases[][2] = {
        {"[]", "it must be a map"},
        {"{}", "`type` is missing"},
        {"{\"type\":\"notice\",\"text\":[1]}", "`text`: it must be a string"},
        {"{\"type\":\"notice\",\"text\":\"\\u0000\"}", "`text`: it must not hold a NUL"},
        {"{\"type\":\"stop\",\"seq\":1.5}", "`seq`: it must be an integer"},
        {"{\"type\":\"stop\",\"seq\":99999999999999999999}", "`seq`: it must be an integer"},
        {"{\"type\":\"rules.granted\",\"rules\":[\"a\",null]}", "`rules`: item 1"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        err_t err;
        cr_assert_eq(from_json(cases[i][0], &kind_event, &(event_t){0}, &err), -1);
        ASSERT_HAS(err.text, cases[i][1]);
    }
}

Test(schema, garbled_bytes_are_refused_or_give_a_value_that_can_be_sent_again)
{
    uint64_t seed = 2;
    int refused = 0;
    for (int round = 0; round < 5000; round++) {
        msg_t msg = any_message(&seed);
        const kind_t *kind = kind_msg.variants[msg.type];
        buf_t bytes = {0};
        record_encode(&bytes, kind, &msg.refused);
        bytes.data[test_random(&seed, bytes.size)] = (char)test_random(&seed, 256);
        err_t err;
        if (record_decode(test_arena(), (bytes_t){bytes.data, bytes.size}, kind, &msg.refused,
                          &err) != 0) {
            refused++;
            cr_assert_str_not_empty(err.text);
        } else {
            buf_truncate(&bytes, 0);
            record_encode(&bytes, kind, &msg.refused);
            cr_assert_eq(record_decode(test_arena(), (bytes_t){bytes.data, bytes.size}, kind,
                                       &msg.refused, &err),
                         0, "round %d: %s", round, err.text);
        }
        buf_free(&bytes);
    }
    cr_assert_gt(refused, 0);
}

Test(schema, a_count_that_the_bytes_do_not_hold_is_refused_before_anything_is_allocated)
{
    ASSERT_HAS(refusal_of(BYTES("\xdd\xff\xff\xff\xff"), &kind_str_list), "whole msgpack value");
    ASSERT_HAS(refusal_of(BYTES("\xdf\x7f\xff\xff\xff"), &kind_usage), "whole msgpack value");
    ASSERT_HAS(refusal_of(BYTES("\xdb\xff\xff\xff\xff"), &kind_str), "whole msgpack value");
    ASSERT_HAS(refusal_of(BYTES("\x80\x80"), &kind_usage), "whole msgpack value");
    ASSERT_HAS(refusal_of(BYTES(""), &kind_usage), "whole msgpack value");
}

Test(schema, a_refusal_names_the_field_and_what_it_should_be)
{
    cr_assert_str_eq(refusal_of(BYTES("\x81\xa4mode\xa3top"), &kind_setup),
                     "`mode`: it must be plan, ask, edit or auto");
    cr_assert_str_eq(refusal_of(BYTES("\x81\xa4"
                                      "deny\x92\xa1x\x01"),
                                &kind_setup),
                     "`deny`: item 1: it must be a string");
    cr_assert_str_eq(refusal_of(BYTES("\x81\xa4name\xa2x\0"), &kind_setup),
                     "`name`: it must not hold a NUL");
    cr_assert_str_eq(refusal_of(BYTES("\x80"), &kind_plugin_row), "`name` is missing");
}

Test(schema, keys_and_events_of_a_later_release_are_passed_over)
{
    event_t event;
    err_t err;
    bytes_t bytes = BYTES("\x83\xa3new\x91\x01\xa3seq\x09\xa4type\xa5later");
    cr_assert_eq(record_decode(test_arena(), bytes, &kind_event, &event, &err), 0, "%s", err.text);
    cr_assert(event.type == EVENT_UNKNOWN && event.seq == 9);
}

static int open_for(const char *to, const char *type, bytes_t body, envelope_t *got, err_t *err)
{
    buf_t bytes = {0};
    header_t header = {.to = to, .from = "peer", .type = type};
    int result = envelope_open(test_arena(), envelope_encode_bytes(&bytes, header, body), got, err);
    buf_free(&bytes);
    return result;
}

Test(schema, an_enum_value_of_a_later_release_keeps_its_message_but_the_registry_refuses_it)
{
    bytes_t body = BYTES("\x82\xa7session\xa1s\xa6"
                         "events\x92\x81\xa4type\xa5later"
                         "\x83\xa4type\xaaturn.ended\xa6status\xa6"
                         "failed\xa6reason\xa4soon");
    envelope_t got;
    err_t err;
    cr_assert_eq(open_for("client-1", "report", body, &got, &err), 0, "%s", err.text);
    cr_assert_eq(got.msg.report.events.count, 1);
    const event_t *event = got.msg.report.events.items;
    cr_assert_not(enum_is_known(&kind_reason, event->turn_ended.reason));
    ASSERT_HAS(as_json(&kind_event, event), "\"status\":\"failed\",\"reason\":\"unrecognised\"");

    cr_assert_eq(open_for(NAME_REGISTRY, "report", body, &got, &err), -1);
    ASSERT_HAS(err.text, "`reason`: it must be user, budget");
}

Test(schema, the_pending_steps_of_a_turn_keep_the_keys_of_the_released_format)
{
    const char *json = "{\"turn\":1,\"prepare\":true,\"unsaved\":true,\"unlisted\":true}";
    turn_t turn;
    cr_assert_eq(from_json(json, &kind_turn, &turn, &(err_t){0}), 0);
    cr_assert(turn.pending[PREP_FOLDER] && turn.pending[PREP_POINT] && turn.pending[PREP_TOOLS]);
    turn.pending[PREP_POINT] = false;
    cr_assert_str_eq(as_json(&kind_turn, &turn), "{\"turn\":1,\"prepare\":true,\"unlisted\":true}");
}

Test(schema, an_event_in_json_has_its_input_as_a_value_and_null_for_what_is_unknown)
{
    event_t called = {EVENT_TOOL_CALLED, .seq = 3, .turn = 1,
                      .tool_called = {.call = "c1", .name = "read", .input = "{\"path\":\"a\"}"}};
    cr_assert_str_eq(as_json(&kind_event, &called),
                     "{\"type\":\"tool.called\",\"seq\":3,\"turn\":1,\"call\":\"c1\",\"name\":"
                     "\"read\",\"input\":{\"path\":\"a\"}}");
    cr_assert_str_eq(
        as_json(&kind_event, &(event_t){EVENT_REQUEST_CLOSED, .request_closed = {.request = "r1"}}),
        "{\"type\":\"request.closed\",\"request\":\"r1\",\"answer\":null}");
}

Test(schema, G16_another_version_is_refused_with_both_named)
{
    zmsg_t *frames = zmsg_new();
    zmsg_addmem(frames, "\x81\xa1v\x07", 4);
    header_t header;
    err_t err;
    cr_assert_eq(envelope_open_header(test_arena(), frames_of(frames), &header, &err), -1);
    ASSERT_HAS(err.text, "version 7");
    ASSERT_HAS(err.text, "version 1");
    zmsg_destroy(&frames);
}
