#include "proto/codec/unpack.h"

#include <stdbool.h>

enum { VALUE_COUNT_MAX = 4 * MIB };

/* How a value that starts with one of the bytes 0xc0 to 0xdf goes on. */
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

/* msgpack-c allocates for the count that an array or map declares, so five bytes can ask for
 * gigabytes. This walk allocates nothing, and passes only bytes that hold all that they declare. */
static bool is_whole(bytes_t bytes)
{
    const uint8_t *data = (const uint8_t *)bytes.data;
    uint64_t at = 0;
    for (uint64_t seen = 0, declared = 1; seen < declared; seen++) {
        if (at >= bytes.size || declared > VALUE_COUNT_MAX)
            return false;
        uint8_t lead = data[at++];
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
        if (format.width > bytes.size - at)
            return false;
        for (int i = 0; i < format.width; i++)
            length = length << 8 | data[at++];
        declared += length * format.values;
        at += format.fixed + (format.values ? 0 : length);
    }
    return at == bytes.size;
}

int unpack(arena_t *arena, bytes_t bytes, msgpack_object *object, err_t *err)
{
    if (!is_whole(bytes) ||
        msgpack_unpack(bytes.data, bytes.size, NULL, arena, object) != MSGPACK_UNPACK_SUCCESS)
        return err_set(err, "it is not one whole msgpack value of at most 32 levels and %d parts",
                       VALUE_COUNT_MAX);
    return 0;
}
