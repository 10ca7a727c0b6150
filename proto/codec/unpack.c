#include "proto/codec/unpack.h"

#include <stdbool.h>

enum { VALUE_COUNT_MAX = 4 * MIB };

/* The layout of a value whose first byte is from 0xc0 to 0xdf. */
typedef struct {
    uint8_t width;  /* bytes of its length */
    uint8_t fixed;  /* bytes that follow whatever the length */
    uint8_t values; /* 0 if the length counts bytes, 1 for an array's, 2 for a map's */
} format_t;

static const format_t formats[32] = {
    [0x04] = {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* bin */
    [0x07] = {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        /* ext */
    [0x0a] = {0, 4, 0}, {0, 8, 0},                                   /* float */
    [0x0c] = {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* uint */
    [0x10] = {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* int */
    [0x14] = {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, /* fixext */
    [0x19] = {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* str */
    [0x1c] = {2, 0, 1}, {4, 0, 1}, {2, 0, 2}, {4, 0, 2},             /* array, map */
};

/* What the first bytes of a value say of it. */
typedef struct {
    uint64_t size;  /* of the bytes that follow */
    uint64_t count; /* of the values that follow those */
} head_t;

/* Takes a value's head from the bytes. False if the bytes that it declares are not there. */
static inline bool take_head(bytes_t *bytes, head_t *head)
{
    if (!bytes->size)
        return false;
    const uint8_t *data = (const uint8_t *)bytes->data;
    uint8_t lead = data[0];
    format_t format = {0};
    uint64_t length = 0;
    if (lead >= 0xc0 && lead < 0xe0) {
        format = formats[lead - 0xc0];
    } else if (lead >= 0xa0 && lead < 0xc0) {
        length = lead & 0x1fU;
    } else if (lead >= 0x80 && lead < 0xa0) {
        length = lead & 0x0fU;
        format.values = lead < 0x90 ? 2 : 1;
    }
    if (format.width >= bytes->size)
        return false;
    for (int i = 1; i <= format.width; i++)
        length = length << 8 | data[i];
    bytes_skip(bytes, 1U + format.width);
    *head = (head_t){format.fixed + (format.values ? 0 : length), length * format.values};
    return head->size <= bytes->size;
}

/* Takes a whole value from the bytes. False unless they hold all that it declares. */
static inline bool skip_value(bytes_t *bytes)
{
    for (uint64_t seen = 0, declared = 1; seen < declared; seen++) {
        head_t head;
        if (declared > VALUE_COUNT_MAX || !take_head(bytes, &head))
            return false;
        bytes_skip(bytes, head.size);
        declared += head.count;
    }
    return true;
}

/* msgpack-c allocates for the count that an array or map declares, so five bytes can ask for
 * gigabytes. This walk allocates nothing, and passes only bytes that hold all that they declare. */
static bool is_whole(bytes_t bytes)
{
    return skip_value(&bytes) && !bytes.size;
}

int unpack(arena_t *arena, bytes_t bytes, msgpack_object *object, err_t *err)
{
    if (!is_whole(bytes) ||
        msgpack_unpack(bytes.data, bytes.size, NULL, arena, object) != MSGPACK_UNPACK_SUCCESS)
        return err_set(err, "it is not one whole msgpack value of at most 32 levels and %d parts",
                       VALUE_COUNT_MAX);
    return 0;
}

/* The text of the string with which the bytes start. */
static inline bytes_t string_at(bytes_t bytes)
{
    uint8_t lead = bytes.size ? (uint8_t)bytes.data[0] : 0;
    bool is_string = (lead >= 0xa0 && lead < 0xc0) || (lead >= 0xd9 && lead <= 0xdb);
    head_t head;
    return is_string && take_head(&bytes, &head) ? (bytes_t){bytes.data, head.size} : (bytes_t){0};
}

/* The bytes from the value of a map's member on; none if there is no such member. */
static bytes_t member_at(bytes_t map, const char *key)
{
    size_t key_size = strlen(key);
    head_t head;
    if (!take_head(&map, &head))
        return (bytes_t){0};
    for (uint64_t i = 0; i < head.count; i += 2) {
        bytes_t name = string_at(map);
        if (!name.data)
            break;
        bytes_skip(&map, (size_t)(name.data - map.data) + name.size);
        if (name.size == key_size && memcmp(name.data, key, key_size) == 0)
            return map;
        if (!skip_value(&map))
            break;
    }
    return (bytes_t){0};
}

bytes_t unpack_peek_text(bytes_t map, const char *key)
{
    return string_at(member_at(map, key));
}

bool unpack_peek_is_zero(bytes_t map, const char *key)
{
    bytes_t value = member_at(map, key);
    return value.size && value.data[0] == 0;
}
