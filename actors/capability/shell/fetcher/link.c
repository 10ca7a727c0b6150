#include "actors/capability/shell/fetcher/link.h"

#include "proto/base/buf.h"
#include "proto/net/libcurl.h"

#include <ctype.h>

/* As browsers take it: without the space around it, or tabs and line breaks within. */
static const char *cleaned(arena_t *arena, const char *reference)
{
    const char *end = reference + strlen(reference);
    while (end > reference && isspace((unsigned char)end[-1]))
        end--;
    buf_t out = {0};
    for (const char *at = reference + strspn(reference, " \t\r\n\f"); at < end; at++) {
        if (isgraph((unsigned char)*at))
            buf_putc(&out, *at);
        else if (!strchr("\t\r\n", *at))
            buf_printf(&out, "%%%02X", (unsigned char)*at);
    }
    return buf_finish(&out, arena);
}

const char *link_resolve(arena_t *arena, const char *base, const char *reference)
{
    reference = cleaned(arena, reference);
    if (reference[strcspn(reference, ":/?#")] == ':')
        return reference;
    /* libcurl 7 would take the last part off the path. */
    if (!*reference || *reference == '#')
        return ARENA_CONCAT(arena, arena_copy(arena, base, strcspn(base, "#")), reference);
    CURLU *url = mem_check(curl.url());
    char *whole = NULL;
    if (curl.url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK &&
        curl.url_set(url, CURLUPART_URL, reference, 0) == CURLUE_OK &&
        curl.url_get(url, CURLUPART_URL, &whole, 0) == CURLUE_OK)
        reference = arena_strdup(arena, whole);
    curl.free(whole);
    curl.url_cleanup(url);
    return reference;
}
