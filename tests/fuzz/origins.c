/* Who may ask `troupe web`. The lines are a --listen, a --name, a Host and an Origin. */
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tools/web/access/listener.h"

/* Whether the text is this host, with at most brackets and a port around it. */
static bool is_only(const char *text, const char *host)
{
    text += *text == '[';
    if (strncasecmp(text, host, strlen(host)) != 0)
        return false;
    const char *rest = text + strlen(host);
    rest += *rest == ']';
    return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
}

static void run(arena_t *arena, bytes_t input)
{
    access_options_t options = {.address = take_text(arena, &input), .port = 1};
    str_list_add(&options.names, take_text(arena, &input), arena);
    const char *host = take_text(arena, &input), *origin = take_text(arena, &input);
    listener_t listener;
    err_t err;
    if (listener_from_options(arena, &options, &listener, &err) != 0)
        return;
    PROMISE(text_starts(listener.address, "127.") || text_equal(listener.address, "::1"),
            "it would listen at %s", listener.address);
    str_list_t urls = listener_urls(arena, &listener, NULL);
    LIST_EACH (url, &urls) {
        const char *start = strchr(*url, '/') + 2;
        PROMISE(listener_has_host(arena, &listener, arena_copy(arena, start, strlen(start) - 1)),
                "it refuses its own %s", *url);
    }

    if (!listener_has_host(arena, &listener, host))
        return;
    const char *name = listener.names.items[0].host;
    PROMISE(is_only(host, "localhost") || is_only(host, listener.address) || is_only(host, name),
            "Host: %s", host);
    if (!listener_has_origin(arena, &listener, host, origin))
        return;
    const char *from = strchr(origin, '/') + 2;
    PROMISE(strcasecmp(from, host) == 0 || is_only(from, name), "Origin: %s", origin);
}

const target_t target_origins = {"origins", run, NULL};
