#include "actors/capability/shell/fetch/url.h"

#include "proto/base/buf.h"

#include <ctype.h>
#include <stdlib.h>

#define SPACES " \t\r\n"

static const struct {
    const char *prefix;
    int port;
} schemes[] = {{"http://", HTTP_PORT}, {"https://", HTTPS_PORT}};

/* A redirect has a name in another script in this form. */
static const char *unescaped(arena_t *arena, const char *text, size_t size)
{
    buf_t out = {0};
    for (const char *at = text; at < text + size; at++) {
        bool is_high_byte = at[0] == '%' && isxdigit((unsigned char)at[1]) && at[1] >= '8' &&
                            isxdigit((unsigned char)at[2]);
        buf_putc(&out, (char)(is_high_byte ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at));
        at += is_high_byte ? 2 : 0;
    }
    return buf_finish(&out, arena);
}

static const char *path_and_query(arena_t *arena, const char *rest)
{
    buf_t out = {0};
    if (*rest != '/')
        buf_putc(&out, '/');
    for (; *rest && *rest != '#'; rest++) {
        if (isgraph((unsigned char)*rest) && !strchr("\"<>\\`", *rest))
            buf_putc(&out, *rest);
        else
            buf_printf(&out, "%%%02X", (unsigned char)*rest);
    }
    return buf_finish(&out, arena);
}

static const char *trimmed(arena_t *arena, const char *text)
{
    text += strspn(text, SPACES);
    size_t size = strlen(text);
    while (size && strchr(SPACES, text[size - 1]))
        size--;
    return arena_copy(arena, text, size);
}

int url_parse(arena_t *arena, const char *text, url_t *self, err_t *err)
{
    text = trimmed(arena, text);
    size_t i = 0;
    while (strncasecmp(text, schemes[i].prefix, strlen(schemes[i].prefix)) != 0)
        if (++i == ARRAY_COUNT(schemes))
            return err_set(err, "a URL must start with http:// or https://");
    const char *authority = text + strlen(schemes[i].prefix);
    size_t size = strcspn(authority, "/?#");
    if (memchr(authority, '@', size))
        return err_set(err, "it has a user name or a password, and fetch sends none");
    if (destination_parse(arena, unescaped(arena, authority, size), schemes[i].port,
                          &self->destination, err) != 0)
        return -1;
    destination_t shown = self->destination;
    if (shown.port == schemes[i].port)
        shown.port = 0;
    self->text = ARENA_CONCAT(arena, schemes[i].prefix, destination_text(arena, &shown),
                              path_and_query(arena, authority + size));
    if (strlen(self->text) > URL_SIZE_MAX)
        return err_set(err, "it is over the limit of %d KiB for a URL", URL_SIZE_MAX / KIB);
    return 0;
}
