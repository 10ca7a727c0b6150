#include "proto/net/host_pattern.h"

#include "proto/base/number.h"
#include "proto/base/text.h"

#include <fnmatch.h>

/* Claude Code writes WebFetch(domain:HOST). */
static const char *without_prefix(const char *text)
{
    static const char prefix[] = "domain:";
    if (strncasecmp(text, prefix, strlen(prefix)) != 0)
        return text;
    text += strlen(prefix);
    return text + strspn(text, " ");
}

/* Folds a name that has stars. It goes label by label, since libidn2 would refuse the whole name.
 * A star in a label that becomes Punycode could match nothing, and is refused. */
static const char *fold_wildcard_name(arena_t *arena, const char *host, err_t *err)
{
    str_list_t labels = {0};
    char *rest = arena_strdup(arena, host);
    for (const char *label; (label = strsep(&rest, ".")) && (*label || rest);) {
        const char *folded = destination_fold_name(arena, label, err);
        if (!folded)
            return NULL;
        bool is_in_punycode = strchr(folded, '*') && strcasecmp(folded, label) != 0;
        if (!*folded || is_in_punycode || folded[strspn(folded, HOST_NAME_BYTES "*")]) {
            err_set(err, "write a name with * for a part of it, such as *.example.com");
            return NULL;
        }
        *LIST_PUSH(arena, &labels) = folded;
    }
    return str_list_join(&labels, ".", arena);
}

int host_pattern_parse(arena_t *arena, const char *text, host_pattern_t *self, err_t *err)
{
    const char *port;
    const char *host = destination_split(arena, without_prefix(text), &port);
    int64_t number = 0;
    if (port && !text_equal(port, "*") && !number_parse(port, 1, PORT_MAX, &number))
        return err_set(err, "a port is a number from 1 to %d; leave it out for any", PORT_MAX);
    *self = (host_pattern_t){.port = (int)number, .has_wildcard = strchr(text, '*')};
    if (strchr(host, '*')) {
        self->host = fold_wildcard_name(arena, host, err);
        return self->host ? 0 : -1;
    }
    destination_t exact;
    if (destination_parse(arena, destination_text(arena, &(destination_t){.host = host}), PORT_MAX,
                          &exact, err) != 0)
        return -1;
    self->host = exact.host;
    return 0;
}

static bool is_numeric(const char *host)
{
    return strpbrk(host, "0123456789") && !host[strspn(host, "0123456789.*")];
}

bool host_pattern_matches(const host_pattern_t *self, const char *host, int port)
{
    /* 192.168.* is about addresses, and anyone can have the name 192.168.example.com. */
    if (is_numeric(self->host) && !is_numeric(host))
        return false;
    return (!self->port || self->port == port) && fnmatch(self->host, host, 0) == 0;
}

/* The pattern that was probably meant by a URL, or by a name that starts with a dot. */
static const char *probably_meant(arena_t *arena, const char *text)
{
    const char *slashes = strstr(text, "://");
    const char *start = slashes ? slashes + strlen("://") : text;
    const char *authority = arena_copy(arena, start, strcspn(start, "/?#"));
    const char *user_end = strrchr(authority, '@');
    const char *host = user_end ? user_end + 1 : authority;
    return *host == '.' ? ARENA_CONCAT(arena, "*", host) : host;
}

static bool is_range(const char *text)
{
    const char *slash = strchr(text, '/');
    return slash && slash[1] && !text[strspn(text, "0123456789./")];
}

const char *host_pattern_flaw(arena_t *arena, const char *text)
{
    host_pattern_t pattern;
    err_t err, ignored;
    if (host_pattern_parse(arena, text, &pattern, &err) == 0)
        return NULL;
    if (is_range(without_prefix(text)))
        return "has a range of addresses; write one, or one with *, such as fetch(10.1.*)";
    if (strpbrk(without_prefix(text), " \t,|"))
        return "has several hosts; give each a rule of its own";
    const char *meant = probably_meant(arena, without_prefix(text));
    if (host_pattern_parse(arena, meant, &pattern, &ignored) == 0)
        return arena_printf(arena, "can match nothing, since it is about hosts; write fetch(%s)",
                            meant);
    return arena_printf(arena, "can match nothing: %s", err.text);
}
