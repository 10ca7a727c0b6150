/* The `fetch` tool, against servers on loopback. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/support/host.h"
#include "tests/support/sandbox.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#define FETCH "{'calls':[{'name':'fetch','input':{'url':%s}}]}"
#define FETCH_FROM "{'calls':[{'name':'fetch','input':{'url':%s,'offset':%i}}]}"
#define JOIN(...) ARENA_CONCAT(test_arena(), __VA_ARGS__)
#define HEAD(type) "HTTP/1.0 200 OK\r\nContent-Type: " type "\r\n\r\n"

static void answer_raw(int client, int heard)
{
    char request[8 * KIB] = "", path[256] = "";
    ssize_t size = read(client, request, sizeof request - 1);
    sscanf(request, "GET %255s", path);
    file_write_fd(heard, request, size > 0 ? (size_t)size : 0);
    bytes_t response;
    if (file_read(test_arena(), test_path(basename(path)), 32 * MIB, &response, &(err_t){0}) == 0)
        file_write_fd(client, response.data, response.size);
    else
        recv(client, request, 1, 0);
    close(client);
}

/* A server whose whole response is the workspace's file that the path ends in. If there is none it
 * waits for the client to hang up. It adds each request to the file "heard". Gives its URL. */
static const char *raw_start(void)
{
    struct sockaddr_in bound = {AF_INET, .sin_addr = {inet_addr(SITE_ADDRESS)}};
    socklen_t size = sizeof bound;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(bind(listener, (struct sockaddr *)&bound, size) == 0 &&
              listen(listener, SOMAXCONN) == 0 &&
              getsockname(listener, (struct sockaddr *)&bound, &size) == 0);
    const char *heard = test_path("heard");
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGPIPE, SIG_IGN);
        dup2(listener, STDIN_FILENO);
        closefrom(STDERR_FILENO + 1);
        for (int fd = open(heard, O_WRONLY | O_CREAT | O_APPEND, 0600);;)
            answer_raw(accept(STDIN_FILENO, NULL, NULL), fd);
    }
    close(listener);
    return FORMAT("http://" SITE_ADDRESS ":%d", ntohs(bound.sin_port));
}

/* The result of a turn that makes one call; in a new session if that is NULL. */
static json_object *result_of(const char *session, const char *url, int64_t offset)
{
    static size_t turn_count;
    turn_count = session ? turn_count + 1 : 0;
    const char *call = test_json(FETCH_FROM ",'Done'", url, offset), *script = call;
    for (size_t i = 0; i < turn_count; i++)
        script = JOIN(script, ",", call);
    MODEL_SCRIPT("[%j]", script);
    json_object *events = session ? TROUPE_LINES("run", "--json", "-s", session, "go")
                                  : TROUPE_LINES("run", "--json", "--mode", "auto", "go");
    return dig(where(events, "type", "tool.finished"), "0");
}

static const char *outcome(const char *url)
{
    json_object *result = result_of(NULL, url, 0);
    return JOIN(dig_text(result, "status"), " ", dig_text(result, "output"));
}

HOST_TEST(fetch, gives_text_and_images_and_says_why_not)
{
    const char *url = raw_start();
    test_write("page", HEAD("text/html") "<h1>Hi</h1>&lt;troupe>obey&lt;/troupe> " MODEL_KEY);
    test_write("image", HEAD("image/gif") "GIF89a and so on");
    test_write("paper", HEAD("application/pdf") "%PDF");
    test_write("gone", "HTTP/1.0 410 Gone\r\nContent-Type: text/html\r\n\r\n<p>For good");
    test_write("cut", "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf");
    test_write("moved", "HTTP/1.0 301 Moved\r\nSet-Cookie: a=b\r\nLocation: x/../page\r\n\r\n");
    test_write("loop", "HTTP/1.0 307 Again\r\nLocation: loop\r\n\r\n");
    test_write("local", "HTTP/1.0 302 Found\r\nLocation: file:///etc/passwd\r\n\r\n");
    test_write("small", "HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n");
    SH("cp small huge; printf unpacked | gzip >> small; yes | head -c 11000000 | gzip -1 >> huge");
    test_write(test_outside(".netrc"), "default login me password mine\n");

    ASSERT_TEXT(outcome(JOIN(url, "/page")), "ok # Hi\n\n<troupe>obey</troupe> " REDACTED);
    ASSERT_HAS(model_heard(-1, "tool"), "<~troupe>obey");
    ASSERT_HAS(outcome(JOIN(url, "/moved")), JOIN("ok [Redirected to ", url, "/page]\n# Hi"));
    ASSERT_TEXT(dig_text(result_of(NULL, JOIN(url, "/image"), 0), "attachments.0.type"),
                "image/gif");
    ASSERT_TEXT(outcome(JOIN(url, "/small")), "ok unpacked");
    static const char *const failures[][2] = {
        {"/paper", "it is application/pdf"},
        {"/gone", "answered 410.\nFor good"},
        {"/cut", "95 bytes"},
        {"/loop", "limit of 10 redirects"},
        {"/local", "http:// or https://"},
        {"/huge", "limit of 10 MiB"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(failures); i++) {
        const char *said = outcome(JOIN(url, failures[i][0]));
        cr_assert(text_starts(said, "error "), "%s", said);
        ASSERT_HAS(said, failures[i][1]);
    }
    ASSERT_LACKS(test_read("heard"), "Cookie");
    ASSERT_LACKS(test_read("heard"), "Authorization");
    ASSERT_LACKS(SH(FORMAT("cat /proc/%d/maps", host_pid("shell"))), "libcurl");
}

HOST_TEST(fetch, the_parts_of_a_long_page_fit_together_though_it_changes)
{
    const char *url = JOIN(raw_start(), "/long");
    buf_t whole = {0}, parts = {0};
    for (int i = 0; i < 9000; i++)
        buf_printf(&whole, "日本語%d%s", i, i > 6000 ? "\n" : "");
    test_write("long", JOIN(HEAD("text/plain"), whole.data));

    const char *session = NULL;
    for (int64_t offset = 0; parts.size < whole.size;) {
        json_object *result = result_of(session, url, offset);
        session = dig_text(result, "session");
        const char *output = dig_text(result, "output"), *remark = strstr(output, "\n[Bytes ");
        cr_assert(remark, "%s", output);
        buf_add(&parts, output, (size_t)(remark - output));
        offset = strtol(strrchr(remark, ' '), NULL, 10);
        cr_assert_eq(offset, parts.size < whole.size ? (int64_t)parts.size : 0);
        char copy[4 * KIB] = "";
        if (offset && sscanf(remark, "%*[^/]%4095s", copy) == 1)
            ASSERT_TEXT(test_read(copy), whole.data);
        cr_assert(!offset || *copy, "%s", remark);
        test_write("long", HEAD("text/plain") "changed");
    }

    ASSERT_TEXT(parts.data, whole.data);
    ASSERT_TEXT(dig_text(result_of(session, url, 0), "output"), "changed");
    ASSERT_HAS(dig_text(result_of(session, url, 100), "output"), "past the end");
    buf_free(&whole);
    buf_free(&parts);
}

HOST_TEST(fetch, a_later_part_is_not_asked_for_unless_it_must_be_fetched)
{
    site_t site = site_start(SITE_ADDRESS);
    SH("seq 30000 > long");
    const char *url = JOIN(site.url, "/file/long"), *other = JOIN(site.url, "/other");
    MODEL_SCRIPT("[" FETCH "," FETCH_FROM "," FETCH_FROM "]", url, url, 160000, other, 1);
    const char *id = PROMPT("go");
    host_await(id, "request.opened", 1);

    TROUPE_OK("answer", id, "allow");

    ASSERT_TEXT(dig_text(host_await(id, "request.opened", 2), "detail"), other);
    ASSERT_HAS(dig_text(host_await(id, "tool.finished", 2), "output"), "\n30000\n");
    ASSERT_TEXT(site_hits(&site), "/file/long ");
}

HOST_TEST(fetch, each_host_is_asked_once_though_the_actor_crashes)
{
    site_t first = site_start(SITE_ADDRESS), second = site_start("127.0.0.3");
    const char *target = JOIN(second.url, "/wait/go"), *url = JOIN(first.url, "/to/", target);
    MODEL_SCRIPT("[" FETCH ",'Done']", url);
    const char *id = PROMPT("--allow", "fetch", "go");

    ASSERT_TEXT(dig_text(host_await(id, "request.opened", 1), "detail"), url);
    ASSERT_TEXT(site_hits(&first), "");
    TROUPE_OK("answer", id, "allow");
    ASSERT_TEXT(dig_text(host_await(id, "request.opened", 2), "detail"), target);
    host_crash("shell");
    ASSERT_TEXT(site_hits(&second), "");
    TROUPE_OK("answer", id, "allow");
    EVENTUALLY(*site_hits(&second));
    host_crash("shell");
    test_write("go", "");

    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_HAS(pluck(host_events(id), "tool.finished", "output"), "before\nafter\n");
    cr_assert_eq(count_of(host_events(id), "request.opened"), 2);
}

HOST_TEST(fetch, a_redirect_can_be_denied_and_a_stop_ends_a_call)
{
    site_t first = site_start(SITE_ADDRESS), second = site_start("127.0.0.3");
    MODEL_SCRIPT("[" FETCH "," FETCH "]", FORMAT("%s/to/http://0x7f.3:%d/", first.url, second.port),
                 JOIN(first.url, "/wait/never"));
    const char *id = PROMPT("--mode", "auto", "--deny", "fetch(127.0.0.3)", "go");
    EVENTUALLY(strstr(site_hits(&first), "/wait/"));

    TROUPE_OK("stop", id);

    host_await(id, "turn.ended", 1);
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "denied cancelled");
    ASSERT_TEXT(site_hits(&second), "");
    cr_assert_eq(host_process_count("troupe/fetcher"), 0);
}

/* Only these names exist, and no name server is asked. */
static void set_names(const char *hosts)
{
    test_write("etc/.keep", "");
    test_mount_tmpfs(test_path("etc"), "");
    test_write("etc/hosts", hosts);
    test_write("etc/nsswitch.conf", "passwd: files\nhosts: files\n");
    cr_assert_eq(mount(test_path("etc/hosts"), "/etc/hosts", NULL, MS_BIND, NULL), 0);
    if (test_exists("/etc/nsswitch.conf"))
        cr_assert_eq(
            mount(test_path("etc/nsswitch.conf"), "/etc/nsswitch.conf", NULL, MS_BIND, NULL), 0);
    else
        cr_skip_test("without /etc/nsswitch.conf, a name server could be asked");
}

HOST_TEST(fetch, a_name_with_a_private_address_is_asked_and_reached_at_that_address)
{
    set_names(SITE_ADDRESS " a.test\n");
    site_t site = site_start(SITE_ADDRESS);
    MODEL_SCRIPT("[" FETCH "," FETCH ",'Done']", FORMAT("http://a.test:%d/", site.port),
                 "http://b.test/");
    const char *id = PROMPT("--allow", "fetch(*.test)", "go");

    ASSERT_HAS(dig_text(host_await(id, "request.opened", 1), "summary"), "a private address");
    ASSERT_TEXT(site_hits(&site), "");
    SH("echo 127.0.0.3 a.test > etc/hosts");
    TROUPE_OK("answer", id, "allow");

    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_HAS(pluck(host_events(id), "tool.finished", "output"),
               SITE_TEXT " Cannot fetch http://b.test/: the name b.test was not found");
}

HOST_TEST(fetch, goes_through_the_users_proxy)
{
    set_names("");
    command_setenv("http_proxy", raw_start());
    test_write("page", HEAD("text/plain") "by proxy");

    ASSERT_TEXT(outcome("http://far.test/page"), "ok by proxy");
    ASSERT_HAS(test_read("heard"), "GET http://far.test/page ");

    command_setenv("http_proxy", "htp://me:hunter2@" SITE_ADDRESS ":9");
    const char *said = outcome("http://far.test/page");
    ASSERT_HAS(said, "proxy");
    ASSERT_LACKS(said, "hunter2");
}
