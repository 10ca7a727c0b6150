/* The program by itself. The test is its keeper, its `shell`, its clients and its servers. */
#include "actors/keeper/proxy.h"
#include "actors/proxy/protocol.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/support/support.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

TestSuite(proxy, .timeout = 120);

#define INSIDE "127.0.0.3" /* stands for the sandbox's loopback */

typedef struct {
    int fd;
    struct sockaddr_in address;
    const char *host; /* ADDRESS:PORT */
} listener_t;

static listener_t front;
static int keeper;
static pid_t proxy;

static listener_t listen_on(const char *address, in_port_t port)
{
    listener_t self = {socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
                       .address = {AF_INET, port, .sin_addr = {inet_addr(address)}}};
    cr_assert_eq(bind(self.fd, (struct sockaddr *)&self.address, sizeof self.address), 0);
    cr_assert_eq(listen(self.fd, SOMAXCONN), 0);
    getsockname(self.fd, (struct sockaddr *)&self.address, &(socklen_t){sizeof self.address});
    self.host = FORMAT("%s:%d", address, ntohs(self.address.sin_port));
    return self;
}

static void start(const listener_t *forwarded, char *const *env)
{
    front = listen_on(INSIDE, 0);
    int pair[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    char *folder = test_path("proxy");
    if ((proxy = fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        int fds[] = {pair[1], front.fd, forwarded ? forwarded->fd : -1};
        int count = forwarded ? 3 : 2;
        for (int i = 0; i < count; i++)
            fds[i] = fcntl(fds[i], F_DUPFD, 100);
        for (int i = 0; i < count; i++)
            dup2(fds[i], PROXY_KEEPER_FD + i);
        closefrom(PROXY_KEEPER_FD + count);
        execle(BUILD_FOLDER "/libexec/troupe/" PROXY_PROGRAM, "proxy", folder, NULL,
               env ? env : (char *[]){NULL});
        _exit(127);
    }
    close(pair[1]);
    keeper = pair[0];
}

static void finish(void)
{
    file_close(&keeper);
    int status = -1;
    waitpid(proxy, &status, 0);
    cr_assert_eq(status, 0);
}

static void say(int fd, const char *text)
{
    cr_assert_eq(file_write_fd(fd, text, strlen(text)), 0);
}

/* Reads up to this ending, or for NULL to the end. */
static const char *hear(int fd, const char *ending)
{
    buf_t text = {0};
    for (char byte; !(ending && text_ends(buf_text(&text), ending)) && read(fd, &byte, 1) == 1;)
        buf_putc(&text, byte);
    return buf_finish(&text, test_arena());
}

static int call(const listener_t *listener, const char *text)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert_eq(connect(fd, (struct sockaddr *)&listener->address, sizeof listener->address), 0);
    say(fd, text);
    return fd;
}

static int get(const char *host)
{
    return call(&front, FORMAT("GET http://%s/ HTTP/1.1\r\n\r\n", host));
}

static int tunnel(const char *host)
{
    return call(&front, FORMAT("CONNECT %s HTTP/1.1\r\n\r\n", host));
}

static bool is_waiting(const char *question)
{
    return strstr(test_read("proxy/" PROXY_WAITING), FORMAT("%s\n", question));
}

static void answer(const char *question, bool is_allowed)
{
    EVENTUALLY(is_waiting(question));
    proxy_answer_t said = {.is_allowed = is_allowed, .refusal = "Because."};
    snprintf(said.question, sizeof said.question, "%s", question);
    int fd = open(test_path("proxy/" PROXY_ANSWERS), O_WRONLY);
    cr_assert_eq(file_write_fd(fd, &said, sizeof said), 0);
    close(fd);
}

static bool has_caller(const listener_t *listener)
{
    return poll(&(struct pollfd){.fd = listener->fd, .events = POLLIN}, 1, 0) == 1;
}

/* Answers one request, and gives its head. */
static const char *serve(const listener_t *site, const char *response)
{
    int fd = accept(site->fd, NULL, NULL);
    const char *head = hear(fd, "\r\n\r\n");
    say(fd, response);
    close(fd);
    return head;
}

#define OK "HTTP/1.1 200 OK\r\n\r\nhello"

Test(proxy, a_host_is_asked_once_and_no_second_request_rides_on_its_permission)
{
    listener_t site = listen_on("127.0.0.2", 0);
    listener_t other = listen_on("127.0.0.2", 0);
    start(NULL, NULL);
    int clients[20];
    for (size_t i = 0; i < ARRAY_COUNT(clients); i++)
        say(clients[i] = get(site.host), FORMAT("GET http://%s/ HTTP/1.1\r\n\r\n", other.host));
    ASSERT_TEXT(hear(keeper, "??"), "?.??"); /* the clock stops only once the wait has lasted */
    cr_assert_not(has_caller(&site));
    answer(site.host, true);
    ASSERT_TEXT(hear(keeper, ".."), "..");
    for (size_t i = 0; i < ARRAY_COUNT(clients); i++) {
        int fd = accept(site.fd, NULL, NULL);
        say(fd, OK);
        shutdown(fd, SHUT_WR);
    }
    for (size_t i = 0; i < ARRAY_COUNT(clients); i++) {
        ASSERT_TEXT(hear(clients[i], NULL), "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nhello");
        close(clients[i]);
    }
    cr_assert_not(has_caller(&other));
    finish();
}

Test(proxy, a_refusal_says_why_and_the_next_connection_asks_again)
{
    start(NULL, NULL);
    const char *why = "The sandbox refused a connection to 127.0.0.2:9. Because.\n";
    for (int i = 0; i < 2; i++) {
        int client = i ? tunnel("127.0.0.2:9") : get("127.0.0.2:9");
        answer("127.0.0.2:9", false);
        const char *response = hear(client, NULL);
        ASSERT_HAS(response, "HTTP/1.1 403 ");
        ASSERT_HAS(response, why);
    }
    ASSERT_TEXT(test_read("proxy/" PROXY_REFUSED), why);
    ASSERT_HAS(hear(call(&front, "nonsense\r\n\r\n"), NULL), "HTTP/1.1 400 ");
    finish();
}

Test(proxy, waiting_hosts_are_bounded_and_the_clock_goes_on_when_their_clients_leave)
{
    start(NULL, NULL);
    int clients[PROXY_WAITING_COUNT_MAX];
    for (size_t i = 0; i < ARRAY_COUNT(clients); i++) {
        const char *host = FORMAT("127.0.0.2:%zu", i + 1);
        clients[i] = tunnel(host);
        EVENTUALLY(is_waiting(host));
    }
    ASSERT_HAS(hear(tunnel("127.0.0.2:99"), NULL), "32 other hosts are waiting");
    for (size_t i = 0; i < ARRAY_COUNT(clients); i++)
        close(clients[i]);
    EVENTUALLY(!*test_read("proxy/" PROXY_WAITING));
    shutdown(keeper, SHUT_WR);
    cr_assert(text_ends(hear(keeper, NULL), "."));
    cr_assert_eq(test_count(test_read("proxy/" PROXY_REFUSED), "gave up"), PROXY_REFUSED_COUNT_MAX);
    finish();
}

Test(proxy, a_name_with_a_private_address_is_asked_again_before_it_is_reached)
{
    listener_t site = listen_on("127.0.0.1", 0);
    start(NULL, NULL);
    const char *host = FORMAT("localhost:%d", ntohs(site.address.sin_port));
    int client = get(host);
    answer(host, true);
    EVENTUALLY(strchr(test_read("proxy/" PROXY_WAITING), ' '));
    const char *question = test_read("proxy/" PROXY_WAITING);
    answer(text_replace(test_arena(), question, "\n", ""), false);
    ASSERT_HAS(hear(client, NULL), "HTTP/1.1 403 ");
    cr_assert_not(has_caller(&site));
    finish();
}

/* Sends more than any buffer holds, shuts that direction, and checks all that arrives. */
static void pour(int from, int to)
{
    enum { SIZE = 24 * MIB, PERIOD = 251 };
    static char pattern[64 * KIB + PERIOD];
    static char got[64 * KIB];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (char)(i % PERIOD);
    size_t sent = 0;
    size_t received = 0;
    for (ssize_t size = 1; size; received += (size_t)size) {
        for (ssize_t more = 0; sent < SIZE && more >= 0;) {
            size_t left = SIZE - sent;
            more = send(from, pattern + sent % PERIOD, left < sizeof got ? left : sizeof got,
                        MSG_DONTWAIT);
            sent += more > 0 ? (size_t)more : 0;
            if (sent == SIZE)
                shutdown(from, SHUT_WR);
        }
        size = read(to, got, sizeof got);
        cr_assert(size >= 0 && memcmp(got, pattern + received % PERIOD, (size_t)size) == 0);
    }
    cr_assert_eq(received, SIZE);
}

Test(proxy, a_tunnel_carries_much_both_ways_past_a_half_close_and_passes_on_a_reset)
{
    listener_t site = listen_on("127.0.0.2", 0);
    start(NULL, NULL);
    int client = tunnel(site.host);
    answer(site.host, true);
    int server = accept(site.fd, NULL, NULL);
    ASSERT_HAS(hear(client, "\r\n\r\n"), "HTTP/1.1 200 ");
    pour(client, server);
    pour(server, client);

    client = tunnel(site.host);
    server = accept(site.fd, NULL, NULL);
    hear(client, "\r\n\r\n");
    setsockopt(server, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(server);
    cr_assert(read(client, &(char){0}, 1) < 0 && errno == ECONNRESET);

    client = get(site.host);
    serve(&site, "");
    ASSERT_HAS(hear(client, NULL), "without a response");
    finish();
}

Test(proxy, a_forwarded_port_needs_no_answer_and_its_connection_outlasts_the_keeper)
{
    listener_t site = listen_on("127.0.0.1", 0);
    listener_t inside = listen_on(INSIDE, site.address.sin_port);
    start(&inside, NULL);
    int client = call(&inside, "ping\n");
    int server = accept(site.fd, NULL, NULL);
    ASSERT_TEXT(hear(server, "\n"), "ping\n");
    int idle = call(&front, "");
    ASSERT_HAS(hear(call(&front, "?\r\n\r\n"), NULL), " 400 ");
    file_close(&keeper);
    ASSERT_TEXT(hear(idle, NULL), "");
    say(server, "pong\n");
    close(server);
    ASSERT_TEXT(hear(client, NULL), "pong\n");
    close(client);
    finish();
}

Test(proxy, it_chains_to_the_users_proxy_whose_password_no_client_sees)
{
    listener_t site = listen_on("127.0.0.2", 0);
    listener_t near = listen_on("127.0.1.1", 0);
    listener_t chained = listen_on("127.0.0.1", 0);
    start(NULL, (char *[]){FORMAT("ALL_PROXY=http://me:se%%40cret@%s", chained.host),
                           "no_proxy=.example, 127.0.1.0/24", NULL});
    const char *login = "Proxy-Authorization: Basic bWU6c2VAY3JldA==\r\n";
    int client = get(site.host);
    answer(site.host, true);
    const char *head = serve(&chained, OK);
    ASSERT_HAS(head, FORMAT("GET http://%s/ HTTP/1.1\r\n", site.host));
    ASSERT_HAS(head, login);
    ASSERT_HAS(hear(client, NULL), "hello");
    close(client);

    client = tunnel(site.host);
    head = serve(&chained, OK);
    ASSERT_HAS(head, FORMAT("CONNECT %s HTTP/1.1\r\n", site.host));
    ASSERT_HAS(head, login);
    ASSERT_TEXT(hear(client, NULL), "HTTP/1.1 200 Connection established\r\n\r\nhello");
    close(client);

    client = tunnel(site.host);
    serve(&chained, "HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n");
    const char *failure = hear(client, NULL);
    ASSERT_HAS(failure, "status 407");
    ASSERT_LACKS(failure, "cret");

    client = get(near.host);
    answer(near.host, true);
    ASSERT_LACKS(serve(&near, OK), "Proxy-");
    ASSERT_HAS(hear(client, NULL), "hello");
    close(client);
    cr_assert_not(has_caller(&site));
    finish();
}
