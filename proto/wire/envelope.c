#include "proto/wire/envelope.h"

#include "proto/base/number.h"
#include "proto/base/text.h"

#include <assert.h>
#include <inttypes.h>

enum { HEADER_SIZE_MAX = 4 * KIB };

/* clang-format off */
FIELDS_FUNCTION(header, header_t,
    AS_FIELD(int64, v,    REQUIRED)
    AS_FIELD(str,   to,   OPTIONAL)
    AS_FIELD(str,   from, OPTIONAL)
    AS_FIELD(str,   type, OPTIONAL)
    AS_FIELD(int64, id,   OPTIONAL)
    AS_FIELD(int64, re,   OPTIONAL))
/* clang-format on */
static const kind_t kind_header = RECORD_KIND(header, header_t);

bytes_t frame_bytes(zframe_t *frame)
{
    return frame ? (bytes_t){(const char *)zframe_data(frame), zframe_size(frame)} : (bytes_t){0};
}

frames_t frames_of(zmsg_t *message)
{
    frames_t self = {.count = zmsg_size(message), .header = frame_bytes(zmsg_first(message))};
    self.body = frame_bytes(self.count > 1 ? zmsg_next(message) : NULL);
    self.private = frame_bytes(self.count > 2 ? zmsg_next(message) : NULL);
    return self;
}

size_t frames_size(frames_t self)
{
    return self.header.size + self.body.size + self.private.size;
}

zmsg_t *frames_copy(frames_t self)
{
    zmsg_t *message = mem_check(zmsg_new());
    zmsg_addmem(message, self.header.data, self.header.size);
    zmsg_addmem(message, self.body.data, self.body.size);
    if (self.count > 2)
        zmsg_addmem(message, self.private.data, self.private.size);
    return message;
}

/* Appends the header frame to an empty buffer, and returns its size. */
static size_t add_header(buf_t *out, header_t header)
{
    assert(!out->size);
    header.v = WIRE_VERSION;
    record_encode(out, &kind_header, &header);
    return out->size;
}

static frames_t split(const buf_t *all, size_t header_end, size_t body_end)
{
    return (frames_t){all->size > body_end ? 3 : 2,
                      {all->data, header_end},
                      {all->data + header_end, body_end - header_end},
                      {all->data + body_end, all->size - body_end}};
}

frames_t envelope_encode(buf_t *out, header_t header, const msg_t *msg, const secrets_t *secrets)
{
    header.type = enum_name(&kind_msg_type, msg->type);
    size_t header_end = add_header(out, header);
    record_encode(out, kind_msg.variants[msg->type], (const char *)msg + kind_msg.variant_offset);
    size_t body_end = out->size;
    if (secrets)
        record_encode(out, &kind_secrets, secrets);
    return split(out, header_end, body_end);
}

frames_t envelope_encode_bytes(buf_t *out, header_t header, bytes_t body)
{
    size_t header_end = add_header(out, header);
    buf_add(out, body.data, body.size);
    return split(out, header_end, out->size);
}

zmsg_t *envelope_pack(header_t header, const msg_t *msg, const secrets_t *secrets)
{
    buf_t bytes = {0};
    zmsg_t *message = frames_copy(envelope_encode(&bytes, header, msg, secrets));
    buf_free(&bytes);
    return message;
}

static bool is_name_byte(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '-' || byte == '_' || byte == '.';
}

bool name_is_valid(const char *name)
{
    size_t size = 0;
    while (name && is_name_byte(name[size]))
        size++;
    return size && size <= NAME_SIZE_MAX && !name[size] && name[0] != '.';
}

bool name_is_reserved(const char *name)
{
    static const char numbered[] = NAME_EXECUTOR "-";
    return enum_value(&kind_role, name) || text_equal(name, NAME_BROKER) ||
           text_equal(name, NAME_SUPERVISOR) || text_equal(name, NAME_PLUGINS) ||
           text_starts(name, NAME_CLIENT "-") ||
           (text_starts(name, numbered) &&
            number_parse(name + strlen(numbered), 0, INT64_MAX, &(int64_t){0}));
}

int name_check_standalone(const char *name, err_t *err)
{
    if (!name_is_valid(name))
        return err_set(err, "a name is 1 to %d letters, digits, dots, dashes or underscores",
                       NAME_SIZE_MAX);
    if (name_is_reserved(name))
        return err_set(err, "the host keeps the name %s for itself; choose another", name);
    return 0;
}

int envelope_open_header(arena_t *arena, frames_t frames, header_t *header, err_t *err)
{
    *header = (header_t){0};
    if (frames.header.size > HEADER_SIZE_MAX)
        return err_set(err, "the header is over the limit of %d bytes", HEADER_SIZE_MAX);
    if (record_decode(arena, frames.header, &kind_header, header, err) != 0)
        return err_wrap(err, "the header is malformed");
    if (header->v != WIRE_VERSION)
        return err_set(err,
                       "protocol version %" PRId64 " met protocol version %d; use the troupe that "
                       "started this host, or upgrade the host with `troupe restart`",
                       header->v, WIRE_VERSION);
    if (!name_is_valid(header->to) || !name_is_valid(header->from) || !name_is_valid(header->type))
        return err_set(err,
                       "the header needs `to`, `from` and `type`, each of 1 to %d letters, "
                       "digits, dots, dashes or underscores",
                       NAME_SIZE_MAX);
    if (frames.count < 2 || frames.count > 3)
        return err_set(err, "a message is a header, a body and at most one private frame");
    return 0;
}

int envelope_open(arena_t *arena, frames_t frames, envelope_t *envelope, err_t *err)
{
    *envelope = (envelope_t){0};
    if (envelope_open_header(arena, frames, &envelope->header, err) != 0)
        return -1;
    const char *name = envelope->header.type;
    msg_type_t type = enum_value(&kind_msg_type, name);
    if (!type)
        return err_set(err, "there is no message of type `%s`", name);

    /* The registry stores what it is sent, so it refuses an enum value that it does not know. Any
     * other peer may be older than the registry, and must still get the rest of the message. */
    bool is_strict = text_equal(envelope->header.to, NAME_REGISTRY);
    void *body = (char *)&envelope->msg + kind_msg.variant_offset;
    if ((is_strict ? record_decode : record_decode_tolerantly)(
            arena, frames.body, kind_msg.variants[type], body, err) != 0)
        return err_wrap(err, "the body of `%s` is malformed", name);
    if (frames.private.size &&
        record_decode(arena, frames.private, &kind_secrets, &envelope->secrets, err) != 0)
        return err_wrap(err, "the private part of `%s` is malformed", name);
    envelope->msg.type = type;
    return 0;
}
