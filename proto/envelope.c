#include "proto/envelope.h"

#include "proto/base/number.h"
#include "proto/base/text.h"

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

static void add_frame(zmsg_t *frames, buf_t *bytes, const kind_t *kind, const void *value)
{
    buf_truncate(bytes, 0);
    record_encode(bytes, kind, value);
    zmsg_addmem(frames, bytes->data, bytes->size);
}

zmsg_t *envelope_pack(header_t header, const msg_t *msg, const secrets_t *secrets)
{
    header.v = WIRE_VERSION;
    header.type = enum_name(&kind_msg_type, msg->type);
    zmsg_t *frames = mem_check(zmsg_new());
    buf_t bytes = {0};
    add_frame(frames, &bytes, &kind_header, &header);
    add_frame(frames, &bytes, kind_msg.variants[msg->type], &msg->refused);
    if (secrets)
        add_frame(frames, &bytes, &kind_secrets, secrets);
    buf_free(&bytes);
    return frames;
}

zmsg_t *envelope_pack_bytes(header_t header, bytes_t body)
{
    header.v = WIRE_VERSION;
    zmsg_t *frames = mem_check(zmsg_new());
    buf_t bytes = {0};
    add_frame(frames, &bytes, &kind_header, &header);
    zmsg_addmem(frames, body.data, body.size);
    buf_free(&bytes);
    return frames;
}

bytes_t envelope_bytes(zframe_t *frame)
{
    return frame ? (bytes_t){(const char *)zframe_data(frame), zframe_size(frame)} : (bytes_t){0};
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

int name_check_guest(const char *name, err_t *err)
{
    if (!name_is_valid(name))
        return err_set(err, "a name is 1 to %d letters, digits, dots, dashes or underscores",
                       NAME_SIZE_MAX);
    if (name_is_reserved(name))
        return err_set(err, "the host keeps the name %s for itself; choose another", name);
    return 0;
}

int envelope_open_header(arena_t *arena, zmsg_t *frames, header_t *header, err_t *err)
{
    *header = (header_t){0};
    bytes_t bytes = envelope_bytes(zmsg_first(frames));
    if (bytes.size > HEADER_SIZE_MAX)
        return err_set(err, "the header is over the limit of %d bytes", HEADER_SIZE_MAX);
    if (record_decode(arena, bytes, &kind_header, header, err) != 0)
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
    if (zmsg_size(frames) < 2 || zmsg_size(frames) > 3)
        return err_set(err, "a message is a header, a body and at most one private frame");
    return 0;
}

int envelope_open(arena_t *arena, zmsg_t *frames, envelope_t *envelope, err_t *err)
{
    *envelope = (envelope_t){0};
    if (envelope_open_header(arena, frames, &envelope->header, err) != 0)
        return -1;
    const char *name = envelope->header.type;
    msg_type_t type = enum_value(&kind_msg_type, name);
    if (!type)
        return err_set(err, "there is no message of type `%s`", name);

    bytes_t body = envelope_bytes(zmsg_next(frames));
    if (record_decode(arena, body, kind_msg.variants[type], &envelope->msg.refused, err) != 0)
        return err_wrap(err, "the body of `%s` is malformed", name);
    bytes_t private = envelope_bytes(zmsg_next(frames));
    if (private.size && record_decode(arena, private, &kind_secrets, &envelope->secrets, err) != 0)
        return err_wrap(err, "the private part of `%s` is malformed", name);
    envelope->msg.type = type;
    return 0;
}
