#include "tools/cli/tap/tap.h"

#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/codec/unpack.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>

/* The queue is short, so that a stalled reader's backlog stays with the broker, which bounds it. */
enum { QUEUE_COUNT_MAX = 4, RECONNECT_MS = 10, CHARACTER_SIZE_MAX = 4 };

zsock_t *tap_connect(const char *endpoint, err_t *err)
{
    zsock_t *socket = mem_check(zsock_new(ZMQ_SUB));
    zsock_set_subscribe(socket, "");
    zsock_set_rcvtimeo(socket, 0);
    zsock_set_linger(socket, 0);
    zsock_set_rcvhwm(socket, QUEUE_COUNT_MAX);
    zsock_set_reconnect_ivl(socket, RECONNECT_MS);
    zsock_set_reconnect_ivl_max(socket, 10 * RECONNECT_MS);
    if (zsock_connect(socket, "%s", endpoint) != 0) {
        err_errno(err, "cannot connect to %s", endpoint);
        zsock_destroy(&socket);
    }
    return socket;
}

/* Values: JSON, or for people the same with fewer marks, up to a size. */

typedef struct {
    buf_t text;
    bool json;
    size_t size_max;
} writer_t;

static bool is_word(bytes_t text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!isalnum((unsigned char)text.data[i]) &&
            !(text.data[i] && strchr("-_./", text.data[i])))
            return false;
    return text.size;
}

static void put_string(writer_t *self, bytes_t text)
{
    text.size = MIN(text.size, self->size_max);
    if (!self->json && is_word(text))
        buf_add(&self->text, text.data, text.size);
    else
        json_put_bytes(&self->text, text.data, text.size);
}

static void put_value(writer_t *self, const msgpack_object *value);

static void put_members(writer_t *self, const msgpack_object_map *map)
{
    for (uint32_t i = 0; i < map->size && self->text.size < self->size_max; i++) {
        const msgpack_object *key = &map->ptr[i].key;
        if (i)
            buf_putc(&self->text, self->json ? ',' : ' ');
        put_string(self, key->type == MSGPACK_OBJECT_STR
                             ? (bytes_t){key->via.str.ptr, key->via.str.size}
                             : (bytes_t){"?", 1});
        buf_putc(&self->text, self->json ? ':' : '=');
        put_value(self, &map->ptr[i].val);
    }
}

static void put_value(writer_t *self, const msgpack_object *value)
{
    buf_t *out = &self->text;
    switch (value->type) {
    case MSGPACK_OBJECT_MAP:
        buf_putc(out, '{');
        put_members(self, &value->via.map);
        buf_putc(out, '}');
        break;
    case MSGPACK_OBJECT_ARRAY:
        buf_putc(out, '[');
        for (uint32_t i = 0; i < value->via.array.size && out->size < self->size_max; i++) {
            if (i)
                buf_putc(out, self->json ? ',' : ' ');
            put_value(self, &value->via.array.ptr[i]);
        }
        buf_putc(out, ']');
        break;
    case MSGPACK_OBJECT_STR:
        put_string(self, (bytes_t){value->via.str.ptr, value->via.str.size});
        break;
    case MSGPACK_OBJECT_BIN:
        put_string(self, (bytes_t){value->via.bin.ptr, value->via.bin.size});
        break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        buf_printf(out, "%" PRIu64, value->via.u64);
        break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        buf_printf(out, "%" PRId64, value->via.i64);
        break;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        json_put_real(out, value->via.f64);
        break;
    case MSGPACK_OBJECT_BOOLEAN:
        json_format(out, "%b", value->via.boolean);
        break;
    default:
        buf_puts(out, "null");
    }
}

/* Filters. */

static bool mentions(const msgpack_object *value, const char *id)
{
    if (value->type == MSGPACK_OBJECT_STR)
        return value->via.str.size == strlen(id) && memcmp(value->via.str.ptr, id, strlen(id)) == 0;
    for (uint32_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size; i++)
        if (mentions(&value->via.map.ptr[i].val, id))
            return true;
    for (uint32_t i = 0; value->type == MSGPACK_OBJECT_ARRAY && i < value->via.array.size; i++)
        if (mentions(&value->via.array.ptr[i], id))
            return true;
    return false;
}

static bool is_about_session(tap_t *self, const header_t *header, const msgpack_object *body)
{
    if (mentions(body, self->session)) {
        if (header->id)
            self->asked[self->asked_count++ % TAP_ASKED_COUNT] = header->id;
        return true;
    }
    for (size_t i = 0; header->re && i < TAP_ASKED_COUNT; i++)
        if (self->asked[i] == header->re)
            return true;
    return false;
}

static bool matches(const char *pattern, const char *name)
{
    return !pattern || (name && fnmatch(pattern, name, 0) == 0);
}

/* Lines. */

static const char *json_line(arena_t *arena, int64_t time_ms, const header_t *header,
                             const msgpack_object *body, const char *fault)
{
    writer_t writer = {.json = true, .size_max = SIZE_MAX};
    buf_t *out = &writer.text;
    json_format(out, "{'time':%i,'from':%s,'to':%s,'type':%s", time_ms, header->from, header->to,
                header->type);
    json_format(out, header->id ? ",'id':%i" : "", header->id);
    json_format(out, header->re ? ",'re':%i" : "", header->re);
    json_format(out, fault ? ",'fault':%s" : "", fault);
    json_put_key(out, "body");
    put_value(&writer, body);
    buf_putc(out, '}');
    return buf_finish(out, arena);
}

static const char *name_or_mark(const char *name)
{
    return name_is_valid(name) ? name : "?";
}

static const char *readable_line(arena_t *arena, int64_t time_ms, const header_t *header,
                                 const msgpack_object *body, const char *fault, size_t columns)
{
    writer_t writer = {.size_max =
                           MIN(columns, SIZE_MAX / CHARACTER_SIZE_MAX) * CHARACTER_SIZE_MAX};
    buf_t *out = &writer.text;
    struct tm local = {0};
    localtime_r(&(time_t){time_ms / SECOND_MS}, &local);
    buf_printf(out, "%02d:%02d:%02d.%03d  %-15s → %-15s  %-13s ", local.tm_hour, local.tm_min,
               local.tm_sec, (int)(time_ms % SECOND_MS), name_or_mark(header->from),
               name_or_mark(header->to), name_or_mark(header->type));
    /* The end of an id is enough to pair a reply with its request. */
    uint64_t number = (uint64_t)(header->re ? header->re : header->id);
    if (number)
        buf_printf(out, "%c%03" PRIu64 "  ", header->re ? '<' : '#', number % 1000);
    else
        buf_puts(out, "      ");
    if (fault)
        buf_printf(out, "(%s) ", text_line(arena, fault, KIB));
    if (body->type == MSGPACK_OBJECT_MAP)
        put_members(&writer, &body->via.map);
    else
        put_value(&writer, body);
    while (text_ends(buf_text(out), " "))
        buf_truncate(out, out->size - 1);
    return text_escaped(arena, buf_finish(out, arena));
}

const char *tap_line(tap_t *self, arena_t *arena, zmsg_t *frames, int64_t time_ms)
{
    header_t header;
    msgpack_object body;
    err_t err;
    bool is_sound = envelope_open_header(arena, frames_of(frames), &header, &err) == 0;
    if (unpack(arena, frames_of(frames).body, &body, &err) != 0) {
        body = (msgpack_object){.type = MSGPACK_OBJECT_NIL};
        is_sound = false;
    }
    if ((self->session && !is_about_session(self, &header, &body)) ||
        !(matches(self->actor, header.from) || matches(self->actor, header.to)) ||
        !matches(self->type, header.type))
        return NULL;
    const char *fault = is_sound ? NULL : err.text;
    return self->json ? json_line(arena, time_ms, &header, &body, fault)
                      : readable_line(arena, time_ms, &header, &body, fault, self->columns);
}
