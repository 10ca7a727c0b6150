#include "actors/capability/mcp/oauth/urls.h"

#include "proto/base/text.h"
#include "proto/net/address.h"

#include <ctype.h>
#include <stdlib.h>

enum { URL_SIZE_MAX = 4 * KIB, HEX = 16 };

static size_t origin_size(const char *url)
{
    const char *slashes = strstr(url, "://");
    size_t start = slashes ? (size_t)(slashes - url) + strlen("://") : 0;
    return start + strcspn(url + start, "/?#");
}

const char *url_origin(arena_t *arena, const char *url)
{
    return arena_copy(arena, url, origin_size(url));
}

const char *url_path(arena_t *arena, const char *url)
{
    const char *path = url + origin_size(url);
    size_t size = strcspn(path, "?#");
    while (size && path[size - 1] == '/')
        size--;
    return arena_copy(arena, path, size);
}

bool url_is_safe(arena_t *arena, const char *url, const char *server)
{
    if (!url || strlen(url) > URL_SIZE_MAX || memchr(url, '@', origin_size(url)))
        return false;
    for (const char *at = url; *at; at++)
        if (*at <= ' ' || *at > '~' || strchr("\\\"<>`#", *at))
            return false;
    address_t address = address_of(arena, url);
    /* A server elsewhere must not send troupe to the services of this machine. */
    if (address_is_local(address))
        return address_is_local(address_of(arena, server)) &&
               (text_starts(url, "http://") || text_starts(url, "https://"));
    return *address.host && text_starts(url, "https://");
}

bool url_is_within(arena_t *arena, const char *url, const char *resource)
{
    address_t ours = address_of(arena, url), theirs = address_of(arena, resource);
    return text_starts(resource, arena_copy(arena, url, strcspn(url, "/"))) &&
           text_equal(ours.host, theirs.host) && text_equal(ours.port, theirs.port) &&
           text_starts(ARENA_CONCAT(arena, url_path(arena, url), "/"),
                       ARENA_CONCAT(arena, url_path(arena, resource), "/"));
}

static const char *decode(arena_t *arena, const char *at)
{
    buf_t out = {0};
    for (; *at && *at != '&' && *at != '#'; at++) {
        if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            buf_putc(&out, (char)strtol((char[]){at[1], at[2], '\0'}, NULL, HEX));
            at += 2;
        } else {
            buf_add(&out, *at == '+' ? " " : at, 1);
        }
    }
    return buf_finish(&out, arena);
}

const char *url_parameter(arena_t *arena, const char *url, const char *name)
{
    const char *start = ARENA_CONCAT(arena, name, "=");
    for (const char *at = strchr(url, '?'); at && *at != '#'; at = strpbrk(at + 1, "&#"))
        if (text_starts(at + 1, start))
            return decode(arena, at + 1 + strlen(start));
    return NULL;
}

static void put_encoded(buf_t *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if ((isascii(*at) && isalnum(*at)) || strchr("-._~", *at))
            buf_add(out, at, 1);
        else
            buf_printf(out, "%%%02X", *at);
    }
}

const char *url_encode(arena_t *arena, const char *text)
{
    buf_t out = {0};
    put_encoded(&out, text);
    return buf_finish(&out, arena);
}

void url_put_parameter(buf_t *out, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    buf_printf(out, "%s%s=", out->size ? "&" : "", name);
    put_encoded(out, value);
}
