#include "tools/web/access/listener.h"

#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <strings.h>

/* Addresses. */

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} address_t;

static bool address_parse(const char *text, int port, address_t *self)
{
    *self = (address_t){.four = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)}};
    if (inet_pton(AF_INET, text, &self->four.sin_addr) == 1)
        return true;
    self->six = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
    return inet_pton(AF_INET6, text, &self->six.sin6_addr) == 1;
}

static bool is_loopback(const address_t *self)
{
    return self->any.sa_family == AF_INET
               ? ntohl(self->four.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&self->six.sin6_addr);
}

/* The current addresses of this machine that another machine could reach. */
static str_list_t outer_addresses(arena_t *arena, bool with_ipv6)
{
    str_list_t found = {0};
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return found;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        if (!one->ifa_addr || (one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
            continue;
        int family = one->ifa_addr->sa_family;
        if (family == AF_INET || (family == AF_INET6 && with_ipv6))
            str_list_add(&found, address_text(arena, one->ifa_addr), arena);
    }
    freeifaddrs(all);
    return found;
}

/* Listening. */

static int read_address(arena_t *arena, const char *given, listener_t *self, err_t *err)
{
    const char *port;
    const char *text = destination_split(arena, given, &port);
    address_t address;
    if (port || !address_parse(text_equal(text, "localhost") ? "127.0.0.1" : text, 0, &address))
        return err_set(
            err,
            "--listen takes an IP address, such as 127.0.0.1 or ::1, and \"%s\" is none; "
            "a port goes in --port, and a name in --name",
            text_repaired(arena, given, strlen(given)));
    bool is_ipv4 = address.any.sa_family == AF_INET;
    const void *bytes = is_ipv4 ? (void *)&address.four.sin_addr : &address.six.sin6_addr;
    self->address = inet_ntop(address.any.sa_family, bytes, arena_alloc(arena, INET6_ADDRSTRLEN),
                              INET6_ADDRSTRLEN);
    self->is_loopback = is_loopback(&address);
    self->is_every = text_equal(self->address, is_ipv4 ? "0.0.0.0" : "::");
    return 0;
}

static int read_name(arena_t *arena, const char *given, destination_t *name, err_t *err)
{
    if (strchr(given, '/'))
        return err_set(err, "--name takes a host, such as box.example, and not a URL");
    const char *port;
    destination_split(arena, given, &port);
    if (destination_parse(arena, given, PORT_MAX, name, err) != 0)
        return err_wrap(err, "--name");
    name->port = port ? name->port : 0;
    return 0;
}

int listener_from_options(arena_t *arena, const access_options_t *options, listener_t *self,
                          err_t *err)
{
    *self = (listener_t){.port = options->port};
    if (read_address(arena, options->address ? options->address : "localhost", self, err) != 0)
        return -1;
    if (!self->is_loopback && !options->insecure)
        return err_set(err,
                       "%s is beyond loopback, and the page has no TLS, so whoever can watch that "
                       "network could run commands as you; reach it through `ssh -L` or "
                       "`tailscale serve`, or give --insecure",
                       self->address);
    LIST_EACH (name, &options->names)
        if (read_name(arena, *name, LIST_PUSH(arena, &self->names), err) != 0)
            return -1;
    return 0;
}

static const char *advice_for(int number)
{
    if (number == EADDRINUSE)
        return "; if `troupe web` runs there, `troupe web pair` prints a link to it, and otherwise "
               "give another --port, or 0 for a free one";
    return number == EACCES ? "; give a --port of 1024 or more"
                            : "; give --listen an address of this machine";
}

int listener_open(arena_t *arena, listener_t *self, err_t *err)
{
    address_t address;
    address_parse(self->address, self->port, &address);
    socklen_t size = sizeof address;
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* A successor needs the same port at once, since a browser keeps its token by the port. */
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, &address.any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &address.any, &size) == 0) {
        bool is_ipv4 = address.any.sa_family == AF_INET;
        self->port = ntohs(is_ipv4 ? address.four.sin_port : address.six.sin6_port);
        return fd;
    }
    int number = errno;
    file_close(&fd);
    return err_set(
        err, "cannot listen at %s: %s%s",
        destination_text(arena, &(destination_t){.host = self->address, .port = self->port}),
        strerror(number), advice_for(number));
}

/* Host and Origin. A browser spells each host in one way, so no other spelling is taken. */

/* The host is "" if the text is not HOST or HOST:PORT, and the port 0 if there is none. */
static destination_t authority_of(arena_t *arena, const char *text)
{
    const char *port;
    const char *host = destination_split(arena, text, &port);
    int64_t number = 0;
    bool is_valid = !port || number_parse(port, 1, PORT_MAX, &number);
    return (destination_t){.host = is_valid ? host : "", .port = (int)number};
}

static bool is_name(const listener_t *self, const char *host)
{
    LIST_EACH (name, &self->names)
        if (strcasecmp(name->host, host) == 0)
            return true;
    return false;
}

static bool is_own(arena_t *arena, const listener_t *self, const char *host)
{
    if (strcasecmp(host, "localhost") == 0 || text_equal(host, self->address))
        return true;
    address_t address;
    if (!self->is_every || !address_parse(host, 0, &address))
        return false;
    str_list_t others = outer_addresses(arena, true);
    return is_loopback(&address) || str_list_has(&others, host);
}

bool listener_has_host(arena_t *arena, const listener_t *self, const char *host)
{
    const char *name = host ? authority_of(arena, host).host : "";
    return is_name(self, name) || is_own(arena, self, name);
}

/* Returns what follows http:// or https://, or NULL. */
static const char *after_scheme(const char *url)
{
    return text_starts(url, "http://") || text_starts(url, "https://") ? strchr(url, '/') + 2
                                                                       : NULL;
}

bool listener_has_origin(arena_t *arena, const listener_t *self, const char *host,
                         const char *origin)
{
    if (!origin || strcasecmp(origin, ARENA_CONCAT(arena, "http://", host)) == 0)
        return true;
    if (!after_scheme(origin))
        return false;
    /* A proxy may drop the port from the Host, or put this server's address in its place. */
    destination_t to = authority_of(arena, host), from = authority_of(arena, after_scheme(origin));
    bool is_neighbour =
        strcasecmp(from.host, to.host) == 0 && from.port && to.port && from.port != to.port;
    return is_name(self, from.host) && !is_neighbour;
}

/* URLs. */

static const char *url_of(arena_t *arena, const char *scheme, const char *host, int port)
{
    return ARENA_CONCAT(arena, scheme, "://",
                        destination_text(arena, &(destination_t){.host = host, .port = port}), "/");
}

static const char *url_of_name(arena_t *arena, const listener_t *self, const destination_t *name,
                               const char *web_url)
{
    const char *rest = web_url ? after_scheme(web_url) : NULL;
    const char *host = rest ? arena_copy(arena, rest, strcspn(rest, "/")) : "";
    if (rest && strcasecmp(authority_of(arena, host).host, name->host) == 0)
        return text_ends(web_url, "/") ? web_url : ARENA_CONCAT(arena, web_url, "/");
    /* Another device reaches loopback only through a proxy. */
    if (self->is_loopback)
        return url_of(arena, "https", name->host, name->port);
    return url_of(arena, "http", name->host, name->port ? name->port : self->port);
}

str_list_t listener_urls(arena_t *arena, const listener_t *self, const char *web_url)
{
    str_list_t urls = {0};
    const char *loopback = strchr(self->address, ':') ? "::1" : "127.0.0.1";
    str_list_add(
        &urls, url_of(arena, "http", self->is_every ? loopback : self->address, self->port), arena);
    LIST_EACH (name, &self->names)
        str_list_add(&urls, url_of_name(arena, self, name, web_url), arena);
    str_list_t others = self->is_every ? outer_addresses(arena, false) : (str_list_t){0};
    LIST_EACH (other, &others)
        str_list_add(&urls, url_of(arena, "http", *other, self->port), arena);
    return urls;
}
