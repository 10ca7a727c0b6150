/* The header of an image. The input is the image. */
#include "actors/executor/model/image.h"
#include "proto/base/hash.h"
#include "tests/fuzz/fuzz.h"

static uint32_t side_of(arena_t *arena, const char *data, size_t size)
{
    const char *base64 = hash_base64(arena, data, size);
    return image_longer_side((bytes_t){base64, strlen(base64)});
}

static void run(arena_t *arena, bytes_t input)
{
    image_longer_side(input); /* a tool may give anything as base64 */
    buf_t padded = {0};
    buf_add(&padded, input.data, input.size);
    buf_putc(&padded, '\0');
    uint32_t side = side_of(arena, padded.data, input.size);
    PROMISE(!side || side == side_of(arena, padded.data, padded.size), "%u", side);
    buf_free(&padded);
}

const target_t target_images = {"images", run, NULL};
