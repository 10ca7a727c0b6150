#include "actors/executor/model/image.h"
#include "proto/base/hash.h"
#include "tests/support/support.h"

#include <sys/param.h>

TestSuite(image, .timeout = 30);

#define PUT(out, literal) buf_add(out, literal, sizeof(literal) - 1)

enum { PNG, GIF, JPEG, WEBP_LOSSY, WEBP_LOSSLESS, WEBP_EXTENDED, FORMAT_COUNT };

static void put_big(buf_t *out, uint32_t number, int size)
{
    while (size-- > 0)
        buf_putc(out, (char)(number >> 8 * size));
}

static void put_little(buf_t *out, uint32_t number, int size)
{
    for (int i = 0; i < size; i++)
        buf_putc(out, (char)(number >> 8 * i));
}

/* The segments before the frame are full of bytes that look like a frame's marker. */
static void put_jpeg(buf_t *out, uint32_t width, uint32_t height, uint64_t *seed)
{
    PUT(out, "\xff\xd8");
    for (uint64_t left = test_random(seed, 4); left > 0; left--) {
        uint32_t size = (uint32_t)test_random(seed, 300);
        buf_puts(out, left % 2 ? "\xff\xe1" : "\xff\xff\xc4");
        put_big(out, 2 + size, 2);
        for (uint32_t i = 0; i < size; i++)
            buf_puts(out, i % 2 ? "\xc0" : "\xff");
    }
    PUT(out, "\xff\xc2\0\x11\x08");
    put_big(out, height << 16 | width, 4);
}

static void put_header(buf_t *out, int format, uint32_t width, uint32_t height, uint64_t *seed)
{
    switch (format) {
    case PNG:
        PUT(out, "\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
        put_big(out, width, 4);
        put_big(out, height, 4);
        break;
    case GIF:
        PUT(out, "GIF89a");
        put_little(out, height << 16 | width, 4);
        PUT(out, "\0\0\0");
        break;
    case JPEG:
        put_jpeg(out, width, height, seed);
        break;
    case WEBP_LOSSY:
        PUT(out, "RIFFsizeWEBPVP8 sizetag\x9d\x01\x2a");
        put_little(out, height << 16 | width, 4);
        break;
    case WEBP_LOSSLESS:
        PUT(out, "RIFFsizeWEBPVP8Lsize\x2f");
        put_little(out, 1U << 28 | (height - 1) << 14 | (width - 1), 4);
        break;
    default:
        PUT(out, "RIFFsizeWEBPVP8Xsizeflag");
        put_little(out, width - 1, 3);
        put_little(out, height - 1, 3);
    }
}

static uint32_t side_of(const char *data, size_t size)
{
    const char *base64 = hash_base64(test_arena(), data, size);
    return image_longer_side((bytes_t){base64, strlen(base64)});
}

Test(image, each_format_gives_its_longer_side_and_a_cut_header_gives_no_more)
{
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        uint32_t width = 1 + (uint32_t)test_random(&seed, 16383);
        uint32_t height = 1 + (uint32_t)test_random(&seed, 16383);
        buf_t image = {0};
        put_header(&image, round % FORMAT_COUNT, width, height, &seed);
        cr_assert_eq(side_of(image.data, image.size), MAX(width, height), "round %d", round);
        cr_assert_leq(side_of(image.data, test_random(&seed, image.size)), MAX(width, height));
        buf_free(&image);
    }
    cr_assert_eq(side_of("plain text, and no image at all", 31), 0);
}
