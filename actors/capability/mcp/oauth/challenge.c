#include "actors/capability/mcp/oauth/challenge.h"

#include "proto/base/buf.h"

#include <strings.h>

#define BLANK " \t"

static bool is_scope(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] <= ' ' || text[i] > '~' || text[i] == '"' || text[i] == '\\')
            return false;
    return size && size <= SCOPE_SIZE_MAX;
}

void scopes_add_text(arena_t *arena, str_list_t *self, const char *text)
{
    while (text && *text && self->count < SCOPE_COUNT_MAX) {
        size_t size = strcspn(text, BLANK);
        if (is_scope(text, size))
            str_list_add(self, arena_copy(arena, text, size), arena);
        text += size + strspn(text + size, BLANK);
    }
}

void scopes_add(arena_t *arena, str_list_t *self, const str_list_t *more)
{
    LIST_EACH (scope, more)
        scopes_add_text(arena, self, *scope);
}

static const char *take_until(arena_t *arena, const char **at, const char *stops)
{
    size_t size = strcspn(*at, stops);
    *at += size;
    return arena_copy(arena, *at - size, size);
}

/* Servers leave the quotes off a URL, though it is no token, so a bare value may hold anything. */
static const char *take_value(arena_t *arena, const char **at)
{
    if (**at != '"')
        return take_until(arena, at, BLANK ",");
    buf_t value = {0};
    for (++*at; **at && **at != '"'; ++*at) {
        *at += **at == '\\' && (*at)[1];
        buf_putc(&value, **at);
    }
    *at += **at == '"';
    return buf_finish(&value, arena);
}

challenge_t challenge_parse(arena_t *arena, const char *header)
{
    challenge_t self = {0};
    bool is_bearer = false;
    for (const char *at = header ? header : ""; *(at += strspn(at, BLANK ","));) {
        const char *name = take_until(arena, &at, BLANK ",=");
        at += strspn(at, BLANK);
        /* A word with no value is the scheme of the next challenge. */
        if (*at != '=') {
            if (is_bearer)
                break;
            is_bearer = !strcasecmp(name, "Bearer");
            continue;
        }
        at += 1 + strspn(at + 1, BLANK);
        const char *value = take_value(arena, &at);
        if (is_bearer && !strcasecmp(name, "error"))
            self.error = value;
        if (is_bearer && !strcasecmp(name, "resource_metadata"))
            self.metadata_url = value;
        if (is_bearer && !strcasecmp(name, "scope"))
            scopes_add_text(arena, &self.scopes, value);
    }
    return self;
}
