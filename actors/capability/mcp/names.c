#include "actors/capability/mcp/names.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/tools.h"

#include <string.h>

#define SEPARATOR "__"

enum { HASH_SIZE = 8, SERVER_SIZE_MAX = 40 };

static bool fits(const char *name, size_t size_max)
{
    return *name && strlen(name) <= size_max && !name[strspn(name, TOOL_NAME_BYTES)];
}

/* A legal spelling of the name. It has no SEPARATOR in it, and does not end in an underscore. */
static const char *respelt(arena_t *arena, const char *name, size_t size_max)
{
    buf_t out = {0};
    for (const char *at = name; *at && out.size < size_max - HASH_SIZE - 1; at++) {
        if (*at != '_' && strchr(TOOL_NAME_BYTES, *at))
            buf_putc(&out, *at);
        else if (!text_ends(buf_text(&out), "_"))
            buf_putc(&out, '_');
    }
    buf_printf(&out, "%s%.*s", text_ends(buf_text(&out), "_") ? "" : "_", HASH_SIZE,
               hash_text(arena, name));
    return buf_finish(&out, arena);
}

char *name_prefix(arena_t *arena, const char *server)
{
    if (!fits(server, SERVER_SIZE_MAX) || strstr(server, SEPARATOR) || text_ends(server, "_"))
        server = respelt(arena, server, SERVER_SIZE_MAX);
    return arena_printf(arena, TOOL_MCP_PREFIX "%s" SEPARATOR, server);
}

char *name_of_tool(arena_t *arena, const char *server, const char *tool)
{
    const char *prefix = name_prefix(arena, server);
    size_t room = TOOL_NAME_SIZE_MAX - strlen(prefix);
    return arena_printf(arena, "%s%s", prefix,
                        fits(tool, room) ? tool : respelt(arena, tool, room));
}
