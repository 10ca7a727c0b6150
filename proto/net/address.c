#include "proto/net/address.h"

#include "proto/base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

address_t address_of(arena_t *arena, const char *url)
{
    const char *start = strstr(url, "//") ? strstr(url, "//") + 2 : url;
    char *host = arena_copy(arena, start, strcspn(start, "/?#"));
    host = strrchr(host, '@') ? strrchr(host, '@') + 1 : host;
    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    char *colon = text_ends(host, "]") ? NULL : strrchr(host, ':');
    const char *usual_port = text_starts(url, "https") ? "443" : "80";
    if (colon)
        *colon = '\0';
    host += *host == '[';
    return (address_t){arena_copy(arena, host, strcspn(host, "]")), colon ? colon + 1 : usual_port};
}

/* 0.0.0.0 and :: count, since OLLAMA_HOST is also the address that Ollama listens on. */
bool address_is_local(address_t address)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, address.host, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET || !four.s_addr;
    if (inet_pton(AF_INET6, address.host, &six) == 1)
        return IN6_IS_ADDR_LOOPBACK(&six) || IN6_IS_ADDR_UNSPECIFIED(&six);
    return address_is_in(address, "localhost");
}

bool address_is_in(address_t address, const char *domain)
{
    if (!text_ends(address.host, domain))
        return false;
    size_t before = strlen(address.host) - strlen(domain);
    return !before || address.host[before - 1] == '.';
}
