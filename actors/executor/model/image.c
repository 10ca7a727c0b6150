#include "actors/executor/model/image.h"

#include <sys/param.h>

enum { GIF_HEADER_SIZE = 13, JPEG_SEGMENT_COUNT_MAX = 1024 };

/* The image's byte at this offset; 0 past its end. */
static uint32_t byte_at(bytes_t base64, size_t offset)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t first = offset / 3 * 4 + offset % 3; /* of the two digits that hold its bits */
    if (first + 1 >= base64.size)
        return 0;
    const char *high = memchr(digits, base64.data[first], sizeof digits - 1);
    const char *low = memchr(digits, base64.data[first + 1], sizeof digits - 1);
    if (!high || !low)
        return 0;
    uint32_t bits = (uint32_t)(high - digits) << 6 | (uint32_t)(low - digits);
    return bits >> (4 - 2 * (offset % 3)) & 0xff;
}

static uint32_t big_endian(bytes_t base64, size_t offset, size_t size)
{
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | byte_at(base64, offset + i);
    return number;
}

static uint32_t little_endian(bytes_t base64, size_t offset, size_t size)
{
    uint32_t number = 0;
    for (size_t i = size; i-- > 0;)
        number = number << 8 | byte_at(base64, offset + i);
    return number;
}

static bool has_at(bytes_t base64, size_t offset, const char *mark)
{
    for (; *mark; mark++)
        if (byte_at(base64, offset++) != (unsigned char)*mark)
            return false;
    return true;
}

/* The size is in the "start of frame" segment, whose markers are C0 to CF but for three. */
static uint32_t jpeg_side(bytes_t base64)
{
    size_t at = 2;
    for (int i = 0; i < JPEG_SEGMENT_COUNT_MAX && byte_at(base64, at) == 0xff; i++) {
        uint32_t marker = byte_at(base64, at + 1);
        if (marker >> 4 == 0xc && marker != 0xc4 && marker != 0xc8 && marker != 0xcc)
            return MAX(big_endian(base64, at + 5, 2), big_endian(base64, at + 7, 2));
        bool is_padding = marker == 0xff;
        at += is_padding ? 1 : 2 + big_endian(base64, at + 2, 2);
    }
    return 0;
}

/* WebP has three forms: extended, lossless and lossy. */
static uint32_t webp_side(bytes_t base64)
{
    const uint32_t mask = 0x3fff;
    if (has_at(base64, 12, "VP8X"))
        return 1 + MAX(little_endian(base64, 24, 3), little_endian(base64, 27, 3));
    if (has_at(base64, 12, "VP8L")) {
        uint32_t both = little_endian(base64, 21, 4);
        return 1 + MAX(both & mask, both >> 14 & mask);
    }
    if (has_at(base64, 12, "VP8 "))
        return MAX(little_endian(base64, 26, 2) & mask, little_endian(base64, 28, 2) & mask);
    return 0;
}

uint32_t image_longer_side(bytes_t base64)
{
    if (has_at(base64, 0, "\x89PNG") && has_at(base64, 12, "IHDR"))
        return MAX(big_endian(base64, 16, 4), big_endian(base64, 20, 4));
    if (has_at(base64, 0, "GIF8") && base64.size / 4 * 3 >= GIF_HEADER_SIZE)
        return MAX(little_endian(base64, 6, 2), little_endian(base64, 8, 2));
    if (has_at(base64, 0, "\xff\xd8"))
        return jpeg_side(base64);
    if (has_at(base64, 0, "RIFF") && has_at(base64, 8, "WEBP"))
        return webp_side(base64);
    return 0;
}
