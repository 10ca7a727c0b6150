#include "tools/cmdline/web_options.h"

#include "proto/base/number.h"

web_given_t web_given = {.port = -1};

int option_port(arena_t *arena, const char *value, void *slot, err_t *err)
{
    (void)arena;
    if (!number_parse(value, 0, UINT16_MAX, slot))
        return err_set(err, "it must be a port from 1 to %d, or 0 for a free one", UINT16_MAX);
    return 0;
}

const option_t web_options[] = {
    {"port", 0, "N", option_port, &web_given.port, "The port (default 7717); 0 picks a free one"},
    {"listen", 0, "ADDRESS", option_text, &web_given.listen, "The IP address (default 127.0.0.1)"},
    {"insecure", 0, NULL, option_flag, &web_given.insecure,
     "Let --listen go beyond loopback, with no encryption"},
    {"name", 0, "HOST", option_texts, &web_given.names,
     "Another name by which browsers reach it; repeatable"},
    {"read-only", 0, NULL, option_flag, &web_given.read_only, "Refuse every change"},
    {"rm", 0, "DEVICE", option_text, &web_given.remove, "With `devices`: revoke this one"},
    {0},
};
