#include "store/config/limits.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Hardly any command would run in less, so a smaller size has the wrong unit. */
enum { MEMORY_MIN = 16 * MIB };
#define MEMORY_MAX 0x1p60

/* The bytes of "8G", "1.5 GB" or "400MiB", in powers of 1024; or 0. */
static double parse_size(const char *text)
{
    static const char units[] = "KMGT";
    char *end = NULL;
    double number = strtod(text, &end);
    if (end != text + strspn(text, "0123456789."))
        return 0;
    end += *end == ' ';
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (!unit || (end[1] && strcasecmp(end + 1, "B") != 0 && strcasecmp(end + 1, "iB") != 0))
        return 0;
    return ldexp(number, 10 * (int)(unit - units + 1));
}

static int read_memory(reader_t *self, const char *key, json_object *value, void *slot)
{
    const char *text = reader_string(value);
    double size = text ? parse_size(text) : 0;
    if (size < MEMORY_MIN || size > MEMORY_MAX)
        return reader_must_be(self, key,
                              "a size of 16M or more with its unit, such as \"8G\" or \"500M\"");
    *(int64_t *)slot = (int64_t)size;
    return 0;
}

int read_limits(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {{"memory", read_memory, offsetof(config_limits_t, memory)}, {0}};
    return read_object(self, key, value, slot, rows);
}
