/* Numbers as a person types them. Each parser takes the whole text or gives false. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Decimal digits alone, for a value from `min` to `max`. */
bool number_parse(const char *text, int64_t min, int64_t max, int64_t *value);

/* Seconds, or a number with s, m or h. A part of a millisecond counts as one. */
bool number_parse_duration(const char *text, int64_t *ms);

#define DURATION_FORMS "seconds, or a number with s, m or h, such as 90 or 1.5m"
