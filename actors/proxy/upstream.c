#include "actors/proxy/upstream.h"

#include "proto/base/number.h"
#include "proto/base/text.h"

#include <arpa/inet.h>
#include <limits.h>
#include <sodium.h>
#include <stdlib.h>
#include <strings.h>

enum { CONNECT_TIMEOUT_S = 60 };

static const char *variable(const char *lower, const char *upper)
{
    const char *value = text_is_blank(getenv(lower)) ? getenv(upper) : getenv(lower);
    return text_is_blank(value) ? NULL : value;
}

static const char *proxy_of(bool is_connect)
{
    const char *proxy =
        is_connect ? variable("https_proxy", "HTTPS_PROXY") : variable("http_proxy", "HTTP_PROXY");
    return proxy ? proxy : variable("all_proxy", "ALL_PROXY");
}

void upstream_init(void)
{
    if ((proxy_of(false) || proxy_of(true)) && libcurl_open(&(err_t){0}))
        curl.global_init(CURL_GLOBAL_DEFAULT);
}

/* `network` is ADDRESS or ADDRESS/BITS. */
static bool is_in_network(arena_t *arena, const char *host, const char *network)
{
    char *rest = arena_strdup(arena, network);
    const char *base = strsep(&rest, "/");
    int family = strchr(host, ':') ? AF_INET6 : AF_INET;
    unsigned char one[sizeof(struct in6_addr)];
    unsigned char other[sizeof one];
    int64_t bits = CHAR_BIT * (int64_t)(family == AF_INET6 ? sizeof one : sizeof(struct in_addr));
    if (inet_pton(family, host, one) != 1 || inet_pton(family, base, other) != 1 ||
        (rest && !number_parse(rest, 0, bits, &bits)))
        return false;
    for (int64_t i = 0; i < bits; i++)
        if ((one[i / CHAR_BIT] ^ other[i / CHAR_BIT]) & (0x80 >> i % CHAR_BIT))
            return false;
    return true;
}

/* An entry of no_proxy is *, a network, or a domain with those below it and perhaps a port. */
static bool is_covered(arena_t *arena, const destination_t *destination, const char *entry)
{
    if (text_equal(entry, "*") || is_in_network(arena, destination->host, entry))
        return true;
    destination_t listed;
    entry += strspn(entry, "*.");
    return destination_parse(arena, entry, destination->port, &listed, &(err_t){0}) == 0 &&
           listed.port == destination->port &&
           (text_equal(destination->host, listed.host) ||
            text_ends(destination->host, ARENA_CONCAT(arena, ".", listed.host)));
}

const char *upstream_for(const destination_t *destination, bool is_connect)
{
    const char *proxy = proxy_of(is_connect);
    arena_t *arena = arena_new();
    char *entries = arena_strdup(arena, variable("no_proxy", "NO_PROXY"));
    while (proxy && entries)
        if (is_covered(arena, destination, strsep(&entries, ", ")))
            proxy = NULL;
    arena_destroy(&arena);
    return proxy;
}

static const char *url_part(arena_t *arena, CURLU *url, CURLUPart part)
{
    char *text = NULL;
    curl.url_get(url, part, &text, CURLU_URLDECODE);
    const char *copy = arena_strdup(arena, text ? text : "");
    curl.free(text);
    return copy;
}

/* The fields that an HTTP proxy needs in a request; NULL for any other kind. */
static const char *fields_for(arena_t *arena, const char *proxy)
{
    if (!strstr(proxy, "://"))
        proxy = ARENA_CONCAT(arena, "http://", proxy);
    if (strncasecmp(proxy, "http", strlen("http")) != 0)
        return NULL;
    CURLU *url = mem_check(curl.url());
    curl.url_set(url, CURLUPART_URL, proxy, 0);
    const char *login = ARENA_CONCAT(arena, url_part(arena, url, CURLUPART_USER), ":",
                                     url_part(arena, url, CURLUPART_PASSWORD));
    curl.url_cleanup(url);
    if (text_equal(login, ":"))
        return "";
    size_t size = sodium_base64_encoded_len(strlen(login), sodium_base64_VARIANT_ORIGINAL);
    const char *encoded =
        sodium_bin2base64(arena_alloc(arena, size), size, (const unsigned char *)login,
                          strlen(login), sodium_base64_VARIANT_ORIGINAL);
    return ARENA_CONCAT(arena, "Proxy-Authorization: Basic ", encoded, "\r\n");
}

int upstream_connect(arena_t *arena, const char *proxy, const destination_t *destination,
                     bool needs_tunnel, upstream_t *self, err_t *err)
{
    if (!curl.easy_init)
        return err_set(err, "the user's proxy needs libcurl; see `troupe doctor`");
    CURL *easy = mem_check(curl.easy_init());
    const char *fields = needs_tunnel ? NULL : fields_for(arena, proxy);
    curl.easy_setopt(easy, CURLOPT_URL,
                     ARENA_CONCAT(arena, "http://", destination_text(arena, destination)));
    curl.easy_setopt(easy, CURLOPT_PROXY, proxy);
    curl.easy_setopt(easy, CURLOPT_NOPROXY, "");
    curl.easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, (long)!fields);
    curl.easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
    curl.easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    CURLcode code = curl.easy_perform(easy);
    long status = 0;
    curl_socket_t fd = CURL_SOCKET_BAD;
    curl.easy_getinfo(easy, CURLINFO_HTTP_CONNECTCODE, &status);
    curl.easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &fd);
    if (code == CURLE_OK && fd != CURL_SOCKET_BAD) {
        *self = (upstream_t){easy, fd, fields};
        return 0;
    }
    curl.easy_cleanup(easy);
    return status ? err_set(err, "the user's proxy answered with status %ld", status)
                  : err_set(err, "the user's proxy failed: %s", curl.easy_strerror(code));
}
