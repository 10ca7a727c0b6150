#include "proto/base/number.h"

#include "proto/base/clock.h"
#include "proto/base/mem.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* The longest duration: in effect for ever, but safe to add to any clock without overflow. */
#define DURATION_MAX_MS (INT64_C(1) << 50)

bool number_parse(const char *text, int64_t min, int64_t max, int64_t *value)
{
    errno = 0;
    *value = strtoll(text, NULL, 10);
    return *text && !text[strspn(text, DIGITS)] && !errno && *value >= min && *value <= max;
}

bool number_parse_duration(const char *text, int64_t *ms)
{
    static const struct {
        const char *suffix;
        int64_t ms;
    } units[] = {{"", SECOND_MS}, {"s", SECOND_MS}, {"m", 60 * SECOND_MS}, {"h", 3600 * SECOND_MS}};
    char *suffix = NULL;
    double number = strtod(text, &suffix);
    /* strtod alone would also take signs, exponents, hex and "nan". */
    if (suffix == text || suffix != text + strspn(text, DIGITS "."))
        return false;
    for (size_t i = 0; i < ARRAY_COUNT(units); i++) {
        double exact = number * (double)units[i].ms;
        if (strcmp(suffix, units[i].suffix) == 0 && exact <= (double)DURATION_MAX_MS) {
            *ms = (int64_t)(exact + 0.999);
            return true;
        }
    }
    return false;
}
