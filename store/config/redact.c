#include "store/config/redact.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <string.h>
#include <sys/param.h>

enum { WORD_SIZE_MAX = 3, LINE_SIZE_MAX = 500, STDERR_TAIL_SIZE_MAX = 600 };

/* Model keys. */

/* The longest go first, since one key may have another in it. */
void redact_add_secret(arena_t *arena, secrets_t *secrets, const char *secret)
{
    str_list_add(&secrets->keys, secret, arena);
    str_list_sort_longest_first(&secrets->keys);
}

void redact_add_key(arena_t *arena, secrets_t *secrets, const char *key)
{
    if (text_is_secret(key))
        redact_add_secret(arena, secrets, key);
}

/* A prompt that an earlier version stored has only the key in use. */
static str_list_t keys_of(const secrets_t *secrets)
{
    if (!secrets)
        return (str_list_t){0};
    bool has_one = !secrets->keys.count && text_is_secret(secrets->key);
    return has_one ? (str_list_t)LIST_ONE((str_t *)&secrets->key) : secrets->keys;
}

const char *redact_keys(arena_t *arena, const secrets_t *secrets, const char *text)
{
    str_list_t keys = keys_of(secrets);
    LIST_EACH (key, &keys)
        if (**key && strstr(text, *key))
            text = text_replace(arena, text, *key, REDACTED);
    return text;
}

const char *redact_bytes(arena_t *arena, const secrets_t *secrets, bytes_t bytes)
{
    return redact_keys(arena, secrets, text_repaired(arena, bytes.data, bytes.size));
}

size_t redact_safe_size(const secrets_t *secrets, bytes_t bytes)
{
    str_list_t keys = keys_of(secrets);
    size_t longest = 0;
    bool is_whole = false;
    LIST_EACH (key, &keys) {
        for (size_t size = MIN(strlen(*key), bytes.size); size > longest; size--) {
            if (memcmp(bytes.data + bytes.size - size, *key, size) == 0) {
                longest = size;
                is_whole = !(*key)[size];
            }
        }
    }
    return is_whole ? bytes.size : bytes.size - longest;
}

/* Headers and body fields. */

bool redact_is_credential(const char *name, const char *value)
{
    static const char *const words[] = {"auth", "key",    "token",      "secret",
                                        "pass", "cookie", "credential", "signature"};
    for (size_t i = 0; i < ARRAY_COUNT(words); i++)
        if (strcasestr(name, words[i]))
            return !strcasestr(name, "cache") &&
                   text_may_be_secret(value); /* not prompt_cache_key */
    return false;
}

str_list_t redact_body_credentials(arena_t *arena, const char *body)
{
    json_string_list_t strings = json_strings(arena, json_parse_object(arena, body));
    str_list_t found = {0};
    LIST_EACH (string, &strings)
        if (redact_is_credential(string->key, string->text))
            *LIST_PUSH(arena, &found) = string->text;
    return found;
}

/* Servers and agents. */

/* All of the text if it lacks the mark, as it may in what a peer has sent. */
static const char *after(const char *text, const char *mark)
{
    const char *at = strstr(text, mark);
    return at ? at + strlen(mark) : text;
}

/* A server's secrets, with the parts that it may quote alone: a header's token and a URL's
 * query. */
static str_list_t secrets_of(arena_t *arena, const server_t *server)
{
    str_list_t secrets = {0};
    if (!server)
        return secrets;
    LIST_EACH (variable, &server->env)
        *LIST_PUSH(arena, &secrets) = after(*variable, "=");
    LIST_EACH (header, &server->headers) {
        const char *value = after(*header, ":");
        value += strspn(value, " \t");
        *LIST_PUSH(arena, &secrets) = value;
        if (strchr(value, ' '))
            *LIST_PUSH(arena, &secrets) = strrchr(value, ' ') + 1;
    }
    if (server->oauth.client_secret)
        *LIST_PUSH(arena, &secrets) = server->oauth.client_secret;
    if (server->url) {
        *LIST_PUSH(arena, &secrets) = server->url;
        const char *path = strpbrk(after(server->url, "//"), "/?");
        for (const char *at = path; at; at = strchr(at + 1, '='))
            *LIST_PUSH(arena, &secrets) = arena_copy(arena, at + 1, strcspn(at + 1, "&"));
    }
    str_list_sort_longest_first(&secrets);
    return secrets;
}

const char *redact_content(arena_t *arena, const server_t *server, const char *text)
{
    str_list_t secrets = secrets_of(arena, server);
    LIST_EACH (secret, &secrets)
        if (**secret != '/' || !file_exists(*secret))
            text = text_redact(arena, text, *secret);
    return text;
}

const char *redact_trouble(arena_t *arena, const server_t *server, bytes_t bytes)
{
    const char *text = text_repaired(arena, bytes.data, bytes.size);
    str_list_t secrets = secrets_of(arena, server);
    LIST_EACH (secret, &secrets)
        if (strlen(*secret) > WORD_SIZE_MAX && strstr(text, *secret))
            text = text_replace(arena, text, *secret, REDACTED);
    return text;
}

const char *redact_line(arena_t *arena, const server_t *server, const char *text)
{
    return text_line(arena, redact_trouble(arena, server, (bytes_t){text, strlen(text)}),
                     LINE_SIZE_MAX);
}

bytes_t redact_servers(arena_t *arena, const server_list_t *servers, bytes_t bytes)
{
    for (size_t i = 0; servers && i < servers->count; i++) {
        const char *text = redact_trouble(arena, &servers->items[i], bytes);
        bytes = (bytes_t){text, strlen(text)};
    }
    return bytes;
}

const char *redact_stderr_tail(arena_t *arena, const server_t *server, bytes_t end)
{
    const char *text = redact_trouble(arena, server, end);
    if (text_is_blank(text))
        return "";
    size_t size = strlen(text);
    if (size > STDERR_TAIL_SIZE_MAX)
        text += text_floor(text, size - STDERR_TAIL_SIZE_MAX);
    return arena_printf(arena, "; its stderr ends with: %s",
                        text_line(arena, text, 2 * (size_t)STDERR_TAIL_SIZE_MAX));
}
