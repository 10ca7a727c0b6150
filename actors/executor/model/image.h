/* The size of an image, from its header. */
#pragma once

#include "proto/base/buf.h"

#include <stdint.h>

/* The longer side of a PNG, JPEG, GIF or WebP image in base64, in pixels; 0 if it cannot be told.
 * Only the bytes of the header are decoded. */
uint32_t image_longer_side(bytes_t base64);
