/* What a login reads from strangers. The input is a WWW-Authenticate header, and also a URL. */
#include "actors/capability/mcp/oauth/challenge.h"
#include "actors/capability/mcp/oauth/urls.h"
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    const char *text = arena_copy(arena, input.data, input.size);
    challenge_t challenge = challenge_parse(arena, text);
    const char *scopes = str_list_join(&challenge.scopes, " ", arena);
    challenge_t again =
        challenge_parse(arena, ARENA_CONCAT(arena, "Bearer scope=\"", scopes, "\""));
    promise_text(scopes);
    PROMISE(str_list_equal(&challenge.scopes, &again.scopes), "%s", scopes);

    const char *url = challenge.metadata_url ? challenge.metadata_url : text;
    if (url_is_safe(arena, url, "https://server.test/mcp"))
        PROMISE(text_starts(url, "https://") && text_equal(url, text_escaped(arena, url)) &&
                    url_is_within(arena, url, url_origin(arena, url)),
                "%s", url);
    url_parameter(arena, text, "code");
    const char *query = ARENA_CONCAT(arena, "?code=", url_encode(arena, text));
    PROMISE(text_equal(url_parameter(arena, query, "code"), text), "%s", query);
}

const target_t target_challenges = {"challenges", run, NULL};
