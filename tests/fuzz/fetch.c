/* What `fetch` reads: a URL, which also serves as a rule's pattern; and a page, whose first line is
 * its Content-Type. */
#include "actors/capability/shell/fetch/url.h"
#include "actors/capability/shell/fetcher/document.h"
#include "proto/base/text.h"
#include "proto/net/host_pattern.h"
#include "proto/net/libcurl.h"
#include "tests/fuzz/fuzz.h"

static void load_curl(void)
{
    err_t err;
    PROMISE(curl.url || libcurl_open(&err), "%s", err.text);
}

static const char *part_for_curl(arena_t *arena, const char *text, CURLUPart part)
{
    CURLU *url = curl.url();
    char *found = NULL;
    if (curl.url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK)
        curl.url_get(url, part, &found, CURLU_DEFAULT_PORT);
    const char *copy = arena_strdup(arena, found ? found : "");
    curl.free(found);
    curl.url_cleanup(url);
    return copy;
}

static void run_url(arena_t *arena, const char *text)
{
    url_t url, again;
    host_pattern_t pattern;
    err_t err;
    const char *flaw = host_pattern_flaw(arena, text);
    promise_text(flaw ? flaw : "");
    if (url_parse(arena, text, &url, &err) != 0) {
        promise_text(err.text);
        return;
    }
    PROMISE(url_parse(arena, url.text, &again, &err) == 0 && text_equal(url.text, again.text), "%s",
            url.text);
    const char *host = destination_text(arena, &url.destination);
    const char *for_curl = ARENA_CONCAT(arena, part_for_curl(arena, url.text, CURLUPART_HOST), ":",
                                        part_for_curl(arena, url.text, CURLUPART_PORT));
    PROMISE(text_equal(host, for_curl), "%s is %s to libcurl", host, for_curl);
    PROMISE(text_starts(host, "domain:") ||
                (host_pattern_parse(arena, host, &pattern, &err) == 0 &&
                 host_pattern_matches(&pattern, url.destination.host, url.destination.port)),
            "no rule for %s", host);
}

static void run_urls(arena_t *arena, bytes_t input)
{
    load_curl();
    while (input.size)
        run_url(arena, take_text(arena, &input));
}

static void run_page(arena_t *arena, bytes_t input)
{
    load_curl();
    bytes_t type = take_line(&input);
    document_t document = {"https://example.com/a/b?c", arena_copy(arena, type.data, type.size),
                           input};
    err_t err;
    const char *text = document_text(arena, &document, &err);
    promise_text(text ? text : err.text);
}

const target_t target_urls = {"urls", run_urls, NULL};
const target_t target_pages = {"pages", run_page, NULL};
