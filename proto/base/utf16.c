#include "proto/base/utf16.h"

#include <ctype.h>
#include <stdint.h>
#include <sys/param.h>
#include <utf8proc.h>

enum {
    SAMPLE_UNIT_COUNT = 4 * KIB,
    BYTE_ORDER_MARK = 0xfeff,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10,
    SURROGATE_MASK = (1 << SURROGATE_BITS) - 1,
    PAIRED_MIN = 0x10000,
    POINT_MAX = 0x10ffff,
};

static int32_t unit_at(bytes_t file, utf16_t order, size_t index)
{
    const unsigned char *at = (const unsigned char *)file.data + 2 * index;
    return order == UTF16_BIG_ENDIAN ? at[0] << 8 | at[1] : at[1] << 8 | at[0];
}

static bool is_utf16_in(bytes_t start, utf16_t order)
{
    size_t count = MIN(start.size / 2, SAMPLE_UNIT_COUNT);
    if (count && unit_at(start, order, 0) == BYTE_ORDER_MARK)
        return count == 1 || unit_at(start, order, 1); /* or else it is the mark of UTF-32 */
    size_t ascii_count = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t unit = unit_at(start, order, i);
        if (unit < ' ' && !isspace(unit))
            return false;
        ascii_count += unit < 0x80;
    }
    return start.size % 2 == 0 && count > 1 && 2 * ascii_count > count;
}

utf16_t utf16_detect(bytes_t start)
{
    if (is_utf16_in(start, UTF16_LITTLE_ENDIAN))
        return UTF16_LITTLE_ENDIAN;
    return is_utf16_in(start, UTF16_BIG_ENDIAN) ? UTF16_BIG_ENDIAN : UTF16_NONE;
}

static bool is_utf32_in(bytes_t start, utf16_t order)
{
    size_t count = MIN(start.size / 4, SAMPLE_UNIT_COUNT);
    size_t low = order == UTF16_BIG_ENDIAN;
    size_t ascii_count = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t point = (int64_t)unit_at(start, order, 2 * i + 1 - low) << 16 |
                        unit_at(start, order, 2 * i + low);
        if (!i && point == BYTE_ORDER_MARK)
            return true;
        if (point > POINT_MAX || (point < ' ' && !isspace((int)point)))
            return false;
        ascii_count += point < 0x80;
    }
    return start.size % 4 == 0 && 2 * ascii_count > count;
}

bool utf32_detect(bytes_t start)
{
    return is_utf32_in(start, UTF16_LITTLE_ENDIAN) || is_utf32_in(start, UTF16_BIG_ENDIAN);
}

int utf16_decode(arena_t *arena, utf16_t order, bytes_t file, bytes_t *text, err_t *err)
{
    if (file.size % 2)
        return err_set(err, "It is UTF-16, but ends in half a character. Mend it with a command.");
    buf_t out = {0};
    for (size_t i = 0, count = file.size / 2; i < count; i++) {
        int32_t point = unit_at(file, order, i);
        if ((point & ~SURROGATE_MASK) == HIGH_SURROGATE && i + 1 < count &&
            (unit_at(file, order, i + 1) & ~SURROGATE_MASK) == LOW_SURROGATE)
            point = PAIRED_MIN + ((point & SURROGATE_MASK) << SURROGATE_BITS) +
                    (unit_at(file, order, ++i) & SURROGATE_MASK);
        utf8proc_uint8_t bytes[4];
        buf_add(&out, bytes, (size_t)utf8proc_encode_char(point, bytes));
    }
    *text = buf_finish_bytes(&out, arena);
    return 0;
}

static void put_unit(buf_t *out, utf16_t order, int32_t unit)
{
    buf_putc(out, (char)(order == UTF16_BIG_ENDIAN ? unit >> 8 : unit));
    buf_putc(out, (char)(order == UTF16_BIG_ENDIAN ? unit : unit >> 8));
}

/* utf8proc_iterate cannot serve here, since it refuses the surrogates that decoding has kept. */
static int32_t next_point(bytes_t text, size_t *at)
{
    unsigned char lead = (unsigned char)text.data[(*at)++];
    int more = (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    int32_t point = more ? lead & (0x3f >> more) : lead;
    for (; more && *at < text.size; more--)
        point = point << 6 | (text.data[(*at)++] & 0x3f);
    return point;
}

bytes_t utf16_encode(arena_t *arena, utf16_t order, bytes_t text)
{
    buf_t out = {0};
    for (size_t at = 0; at < text.size;) {
        int32_t point = next_point(text, &at);
        if (point >= PAIRED_MIN) {
            put_unit(&out, order, HIGH_SURROGATE + ((point - PAIRED_MIN) >> SURROGATE_BITS));
            point = LOW_SURROGATE + (point & SURROGATE_MASK);
        }
        put_unit(&out, order, point);
    }
    return buf_finish_bytes(&out, arena);
}
