/* Envelopes and messages, and what the registry makes of them. Each line of the input is a message:
 * as `troupe tap --json` shows one, or else its raw frames, with a FRAME_END between them. */
#include "actors/registry/registry.h"
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig.h"

#define FRAME_END "\xc1" /* which msgpack never uses */
#define LINE_END '\xff'

/* After these, s1 has a turn that `e` holds. */
#define RUNNING                                                                                    \
    "{'type':'prompt','body':{'key':'k','text':'go','setup':{'cwd':'/nowhere'}}}\n"                \
    "{'type':'claim','body':{'session':'s1','turn':1,'instance':'i'}}\n"

/* A line cannot hold a newline, so in frames it changes places with another byte. */
static void swap_line_ends(buf_t *bytes)
{
    for (char *at = bytes->data; at < bytes->data + bytes->size; at++)
        if (*at == '\n' || *at == LINE_END)
            *at = *at == '\n' ? LINE_END : '\n';
}

static zmsg_t *frames_of_bytes(bytes_t line)
{
    zmsg_t *frames = mem_check(zmsg_new());
    buf_t bytes = {0};
    buf_add(&bytes, line.data, line.size);
    swap_line_ends(&bytes);
    buf_puts(&bytes, FRAME_END);
    for (const char *at = bytes.data, *end; at < bytes.data + bytes.size; at = end + 1) {
        end = rawmemchr(at, *FRAME_END);
        zmsg_addmem(frames, at, (size_t)(end - at));
    }
    buf_free(&bytes);
    return frames;
}

static zmsg_t *frames_of_json(arena_t *arena, json_object *json)
{
    const char *from = json_str(json, "from");
    msg_t msg = {.type = enum_value(&kind_msg_type, json_str(json, "type"))};
    if (!msg.type || record_from_json(arena, json_get(json, "body"), kind_msg.variants[msg.type],
                                      &msg.refused, &(err_t){0}) != 0)
        return NULL;
    return envelope_pack((header_t){.to = NAME_REGISTRY, .from = from ? from : "e", .id = 1}, &msg,
                         NULL);
}

/* What opens can be packed again, and then opens as the same. True if the registry takes it. */
static bool is_for_registry(arena_t *arena, zmsg_t *frames)
{
    envelope_t first;
    err_t err;
    if (envelope_open(arena, frames_of(frames), &first, &err) != 0) {
        promise_text(err.text);
        return false;
    }
    envelope_t second;
    zmsg_t *repacked = envelope_pack(first.header, &first.msg, &first.secrets);
    PROMISE(envelope_open(arena, frames_of(repacked), &second, &err) == 0, "%s", err.text);
    PROMISE(record_equal(&kind_msg, &first.msg, &second.msg) &&
                record_equal(&kind_secrets, &first.secrets, &second.secrets) &&
                text_equal(first.header.from, second.header.from) &&
                first.header.id == second.header.id && first.header.re == second.header.re,
            "`%s` changes", first.header.type);
    zmsg_destroy(&repacked);
    promise_round_trips(arena, kind_msg.variants[first.msg.type], &first.msg.refused);
    return registry_behaviour.handlers[first.msg.type];
}

static void run(arena_t *arena, bytes_t input)
{
    bool has_rig = false;
    while (input.size) {
        bytes_t line = take_line(&input);
        json_object *json = json_parse_object(arena, arena_copy(arena, line.data, line.size));
        zmsg_t *frames = json ? frames_of_json(arena, json) : frames_of_bytes(line);
        /* The registry starts only when it is needed, since that takes far longer than the rest. */
        if (frames && is_for_registry(arena, frames) && !has_rig) {
            rig_start(arena);
            has_rig = true;
        }
        if (frames && has_rig)
            rig_deliver(&frames);
        zmsg_destroy(&frames);
    }
    if (has_rig)
        rig_promise_sound();
}

static bytes_t as_frames(arena_t *arena, const msg_t *msg)
{
    zmsg_t *frames = envelope_pack((header_t){.to = NAME_REGISTRY, .from = "e", .id = 1}, msg,
                                   sample_new(arena, &kind_secrets, 0, true));
    buf_t line = {0};
    for (zframe_t *frame = zmsg_first(frames); frame; frame = zmsg_next(frames)) {
        buf_puts(&line, line.size ? FRAME_END : "");
        buf_add(&line, zframe_data(frame), zframe_size(frame));
    }
    zmsg_destroy(&frames);
    swap_line_ends(&line);
    buf_putc(&line, '\n');
    return buf_finish_bytes(&line, arena);
}

static bytes_t as_json(arena_t *arena, const msg_t *msg)
{
    buf_t lines = {0};
    json_format(&lines, RUNNING "{'type':%s,'body':", enum_name(&kind_msg_type, msg->type));
    record_put_json(&lines, kind_msg.variants[msg->type], &msg->refused);
    buf_puts(&lines, "}\n");
    return buf_finish_bytes(&lines, arena);
}

static msg_t sample(arena_t *arena, msg_type_t type, event_type_t event, bool is_full)
{
    const kind_t *body = kind_msg.variants[type];
    msg_t msg = {.type = type};
    memcpy(&msg.refused, sample_new(arena, body, event, is_full), body->size);
    return msg;
}

static void promise_running(void)
{
    arena_t *arena = arena_new();
    const char *lines = text_replace(arena, RUNNING, "'", "\"");
    run(arena, (bytes_t){lines, strlen(lines)});
    msg_t reply = rig_ask((msg_t){MSG_FIND, .find.session = "s1"});
    PROMISE(reply.type == MSG_FOUND && reply.found.session.run.started,
            "the opening of the seeds is out of date");
    arena_destroy(&arena);
}

static void add_seeds(arena_t *arena, inputs_t *seeds)
{
    promise_running();
    for (msg_type_t type = 1; type < MSG_COUNT; type++) {
        msg_t full = sample(arena, type, EVENT_TEXT, true);
        msg_t bare = sample(arena, type, EVENT_TEXT, false);
        *LIST_PUSH(arena, seeds) = as_frames(arena, &full);
        if (!registry_behaviour.handlers[type])
            continue;
        *LIST_PUSH(arena, seeds) = as_json(arena, &full);
        *LIST_PUSH(arena, seeds) = as_json(arena, &bare);
    }
    for (event_type_t type = 1; type < EVENT_COUNT; type++) {
        msg_t step = sample(arena, MSG_STEP, type, true);
        msg_t report = sample(arena, MSG_REPORT, type, true);
        *LIST_PUSH(arena, seeds) = as_json(arena, &step);
        *LIST_PUSH(arena, seeds) = as_json(arena, &report);
    }
}

const target_t target_messages = {"messages", run, add_seeds};
