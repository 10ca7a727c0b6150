/* The size in the config's `limits.memory`. */
#include "proto/base/text.h"
#include "store/config/config.h"
#include "tests/fuzz/fuzz.h"

/* 0 if it is refused. */
static int64_t read_size(arena_t *arena, const char *size)
{
    buf_t text = {0};
    json_format(&text, "{'limits':{'memory':%s}}", size);
    config_t config;
    err_t err;
    if (config_parse(arena, "config.json", buf_finish_bytes(&text, arena), &config, &err) != 0) {
        promise_text(err.text);
        return 0;
    }
    PROMISE(config.limits.memory >= 16 * MIB, "%s", size);
    return config.limits.memory;
}

static void run(arena_t *arena, bytes_t input)
{
    int64_t kib = read_size(arena, text_repaired(arena, input.data, input.size)) / KIB;
    const char *again = arena_printf(arena, "%jdK", (intmax_t)kib);
    PROMISE(read_size(arena, again) == kib * KIB, "%s", again);
}

const target_t target_sizes = {"sizes", run, NULL};
