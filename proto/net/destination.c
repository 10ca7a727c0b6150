#include "proto/net/destination.h"

#include "proto/base/number.h"
#include "proto/base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>

enum { DOMAIN_SIZE_MAX = 253, LABEL_SIZE_MAX = 63, SHOWN_SIZE_MAX = 100 };

/* Addresses. An IPv4 address is held in its mapped form, ::ffff:A.B.C.D. */

enum { IPV4_AT = 12 };

typedef struct {
    uint8_t prefix[16];
    unsigned bits;
} subnet_t;

static bool is_in(const subnet_t *subnet, const uint8_t *address)
{
    unsigned whole = subnet->bits / 8, rest = subnet->bits % 8;
    return memcmp(address, subnet->prefix, whole) == 0 &&
           (!rest || (address[whole] ^ subnet->prefix[whole]) >> (8 - rest) == 0);
}

static bool is_in_any(const subnet_t *subnets, size_t count, const uint8_t *address)
{
    for (size_t i = 0; i < count; i++)
        if (is_in(&subnets[i], address))
            return true;
    return false;
}

static bool ipv4_is_private(const uint8_t *address)
{
    static const subnet_t special[] = {
        {{0}, 8},             /* this network */
        {{10}, 8},            /* private */
        {{100, 64}, 10},      /* carriers' NAT */
        {{127}, 8},           /* loopback */
        {{169, 254}, 16},     /* link-local */
        {{172, 16}, 12},      /* private */
        {{192, 0, 0}, 24},    /* protocols' own */
        {{192, 0, 2}, 24},    /* documentation */
        {{192, 88, 99}, 24},  /* 6to4 relays */
        {{192, 168}, 16},     /* private */
        {{198, 18}, 15},      /* benchmarks */
        {{198, 51, 100}, 24}, /* documentation */
        {{203, 0, 113}, 24},  /* documentation */
        {{224}, 3},           /* multicast, reserved and broadcast */
    };
    return is_in_any(special, ARRAY_COUNT(special), address);
}

static bool is_private(const struct in6_addr *address)
{
    static const subnet_t nat64 = {{0, 0x64, 0xff, 0x9b}, 96}, six_to_four = {{0x20, 2}, 16},
                          global = {{0x20}, 3};
    static const subnet_t special[] = {
        {{0x20, 1}, 23},            /* protocols' own, Teredo among them */
        {{0x20, 1, 0xd, 0xb8}, 32}, /* documentation */
        {{0x3f, 0xff}, 20},         /* documentation */
    };
    const uint8_t *bytes = address->s6_addr;
    if (IN6_IS_ADDR_V4MAPPED(address) || is_in(&nat64, bytes))
        return ipv4_is_private(bytes + IPV4_AT);
    if (is_in(&six_to_four, bytes))
        return ipv4_is_private(bytes + six_to_four.bits / 8);
    return !is_in(&global, bytes) || is_in_any(special, ARRAY_COUNT(special), bytes);
}

static struct in6_addr mapped(struct in_addr ipv4)
{
    struct in6_addr address = {.s6_addr = {[IPV4_AT - 2] = 0xff, 0xff}};
    memcpy(address.s6_addr + IPV4_AT, &ipv4, sizeof ipv4);
    return address;
}

static struct in6_addr address_of(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return mapped(((const struct sockaddr_in *)address)->sin_addr);
    return address->sa_family == AF_INET6 ? ((const struct sockaddr_in6 *)address)->sin6_addr
                                          : in6addr_any;
}

/* A connection to the unspecified address goes to loopback, and so that is its spelling. */
static const char *spelling_of(arena_t *arena, const struct in6_addr *address)
{
    char text[INET6_ADDRSTRLEN];
    if (IN6_IS_ADDR_V4MAPPED(address))
        inet_ntop(AF_INET, address->s6_addr + IPV4_AT, text, sizeof text);
    else
        inet_ntop(AF_INET6, address, text, sizeof text);
    if (text_equal(text, "0.0.0.0"))
        return "127.0.0.1";
    return text_equal(text, "::") ? "::1" : arena_strdup(arena, text);
}

bool address_is_private(const struct sockaddr *address)
{
    struct in6_addr bytes = address_of(address);
    return is_private(&bytes);
}

const char *address_text(arena_t *arena, const struct sockaddr *address)
{
    struct in6_addr bytes = address_of(address);
    return spelling_of(arena, &bytes);
}

/* Names. */

static bool is_ascii(const char *text)
{
    while (*text && isascii(*text))
        text++;
    return !*text;
}

/* libidn2 comes with libcurl. It is loaded only for such a name, since every actor reads rules. */
static char *name_in_ascii(arena_t *arena, const char *name, err_t *err)
{
    enum { IDN2_NFC_INPUT = 1, IDN2_NONTRANSITIONAL = 8 };
    void *library = dlopen("libidn2.so.0", RTLD_LAZY);
    int (*convert)(const char *, char **, int) =
        library ? dlsym(library, "idn2_to_ascii_8z") : NULL;
    char *ascii = NULL;
    if (!convert)
        err_set(err, "its name is not ASCII, and libidn2 is missing; write the xn-- form");
    else if (convert(name, &ascii, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL) != 0)
        err_set(err, "its name has characters that no domain may have");
    return ascii ? arena_adopt(arena, ascii, free) : NULL;
}

const char *destination_fold_name(arena_t *arena, const char *name, err_t *err)
{
    char *folded = is_ascii(name) ? arena_strdup(arena, name) : name_in_ascii(arena, name, err);
    if (!folded)
        return NULL;
    for (char *at = folded; *at; at++)
        *at = (char)(*at == '.' && !at[1] ? '\0' : tolower((unsigned char)*at));
    return folded;
}

/* A name whose last label is a number is an address to some programs and a name to others. */
static bool is_name(const char *name)
{
    const char *label = name;
    size_t size;
    while ((size = strcspn(label, ".")) && size <= LABEL_SIZE_MAX && label[size])
        label += size + 1;
    bool is_number = text_starts(label, "0x") ? strspn(label + 2, "0123456789abcdef") + 2 == size
                                              : strspn(label, "0123456789") == size;
    return size <= LABEL_SIZE_MAX && !is_number && strlen(name) <= DOMAIN_SIZE_MAX;
}

static int parse_host(arena_t *arena, const char *host, destination_t *self, err_t *err)
{
    struct in6_addr address;
    if (strchr(host, ':')) {
        if (inet_pton(AF_INET6, host, &address) != 1)
            return err_set(err, "write HOST, HOST:PORT or [IPV6]:PORT");
    } else {
        const char *name = destination_fold_name(arena, host, err);
        if (!name)
            return -1;
        if (name[strspn(name, HOST_NAME_BYTES)])
            return err_set(err, "a name has only letters, digits, dots, - and _");
        struct in_addr ipv4;
        if (!inet_aton(name, &ipv4)) {
            self->host = name;
            self->is_private = text_equal(name, "localhost") || text_ends(name, ".localhost");
            return is_name(name) ? 0 : err_set(err, "it is neither a name nor an address");
        }
        address = mapped(ipv4);
    }
    self->host = spelling_of(arena, &address);
    self->is_private = is_private(&address);
    return 0;
}

const char *destination_split(arena_t *arena, const char *text, const char **port)
{
    const char *colon = strrchr(text, ':');
    const char *close = *text == '[' ? strchr(text, ']') : NULL;
    *port = NULL;
    if (close && (!close[1] || close + 1 == colon) && strchrnul(text, ':') < close) {
        *port = close[1] ? colon + 1 : NULL;
        return arena_copy(arena, text + 1, (size_t)(close - text) - 1);
    }
    if (!colon || colon != strchr(text, ':'))
        return text;
    *port = colon + 1;
    return arena_copy(arena, text, (size_t)(colon - text));
}

static int parse(arena_t *arena, const char *text, int default_port, destination_t *self,
                 err_t *err)
{
    const char *port;
    const char *host = destination_split(arena, text, &port);
    int64_t number = default_port;
    if (port ? !number_parse(port, 1, PORT_MAX, &number) : !number)
        return err_set(err, "it needs a port from 1 to %d after a colon", PORT_MAX);
    *self = (destination_t){.port = (int)number};
    return parse_host(arena, host, self, err);
}

int destination_parse(arena_t *arena, const char *text, int default_port, destination_t *self,
                      err_t *err)
{
    if (parse(arena, text, default_port, self, err) == 0)
        return 0;
    const char *shown = text_escaped(arena, text_repaired(arena, text, strlen(text)));
    return err_wrap(err, "\"%s\" is no host", text_line(arena, shown, SHOWN_SIZE_MAX));
}

const char *destination_text(arena_t *arena, const destination_t *self)
{
    const char *host =
        strchr(self->host, ':') ? ARENA_CONCAT(arena, "[", self->host, "]") : self->host;
    return self->port ? arena_printf(arena, "%s:%d", host, self->port) : host;
}
