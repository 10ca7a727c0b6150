/* Who gets into `troupe web`, as plain HTTP sees it. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/support/mcp.h"
#include "tests/support/sandbox.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>

enum { ID_SIZE = 8 };

/* A path with no route: 404 is the answer to those who were let in. */
#define INSIDE "/api/nothing"

typedef struct {
    int port;
    const char *code;
    command_t *command;
} link_t;

static link_t link_of(command_t *command)
{
    AWAIT_OUT(command, "\n");
    const char *line = arena_copy(test_arena(), command->out, strcspn(command->out, "\r\n"));
    ASSERT_HAS(line, "/#code=");
    return (link_t){(int)strtol(strrchr(line, ':') + 1, NULL, 10), strchr(line, '=') + 1, command};
}

#define SERVE(...) link_of(TROUPE_START("web", "--port", __VA_ARGS__))
#define ANOTHER_LINK(...) link_of(TROUPE("web", "pair", __VA_ARGS__))

typedef struct {
    const char *method; /* NULL is GET */
    const char *path;
    const char *token;
    const char *code;
    const char *host; /* NULL is localhost */
    const char *more; /* whole lines */
} call_t;

static int dial(int port, call_t call)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert_eq(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = EVENTUALLY_MS / SECOND_MS},
               sizeof(struct timeval));
    const char *head = FORMAT(
        "%s %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n%s%s%s\r\n",
        call.method ? call.method : "GET", call.path, call.host ? call.host : "localhost",
        call.token ? FORMAT("Authorization: Bearer %s\r\n", call.token) : "",
        call.code ? FORMAT("Troupe-Code: %s\r\n", call.code) : "", call.more ? call.more : "");
    cr_assert_eq(file_write_fd(fd, head, strlen(head)), 0);
    return fd;
}

static const char *read_to_end(int fd)
{
    bytes_t reply;
    err_t err;
    cr_assert_eq(file_read_fd(test_arena(), fd, "the reply", MIB, &reply, &err), 0, "%s", err.text);
    close(fd);
    return reply.data;
}

static int status_of(const char *reply)
{
    cr_assert(text_starts(reply, "HTTP/1.1 "), "%s", reply);
    ASSERT_LACKS(reply, "Access-Control");
    return (int)strtol(strchr(reply, ' '), NULL, 10);
}

#define REPLY(port, ...) read_to_end(dial(port, (call_t){__VA_ARGS__}))
#define STATUS(port, ...) status_of(REPLY(port, __VA_ARGS__))
#define REDEEM .method = "POST", .path = "/api/pair"

static const char *token_in(const char *reply)
{
    cr_assert_eq(status_of(reply), 200, "%s", reply);
    return dig_text(parse_json(strstr(reply, "\r\n\r\n")), "token");
}

static const char *pair(link_t link)
{
    return token_in(REPLY(link.port, REDEEM, .code = link.code));
}

static const char *id_of(const char *pass)
{
    return arena_copy(test_arena(), pass, ID_SIZE);
}

static void age_code(const char *code, int64_t age_ms)
{
    const char *path = host_path(FORMAT("web/codes/%s", id_of(code)));
    const char *record = test_read(path);
    test_write(path, text_replace(test_arena(), record, dig_text(parse_json(record), "made"),
                                  test_json("%i", clock_wall_ms() - age_ms)));
}

HOST_TEST(web_access, a_code_buys_one_token_for_five_minutes_and_neither_is_stored)
{
    link_t web = SERVE("0");
    const char *token = pair(web);
    cr_assert_eq(STATUS(web.port, .path = INSIDE, .token = token), 404);
    const char *again = REPLY(web.port, REDEEM, .code = web.code);
    cr_assert_eq(status_of(again), 401);
    ASSERT_HAS(again, "troupe web pair");

    link_t old = ANOTHER_LINK(NULL), recent = ANOTHER_LINK(NULL);
    age_code(old.code, 300 * SECOND_MS);
    age_code(recent.code, 200 * SECOND_MS);
    cr_assert_eq(STATUS(web.port, REDEEM, .code = old.code), 401);
    cr_assert_eq(STATUS(web.port, REDEEM, .code = token), 401);

    const char *hash =
        dig_text(parse_json(test_read(host_path(FORMAT("web/devices/%s", id_of(token))))), "hash");
    const char *wrong[] = {NULL, "",          id_of(token),       FORMAT("%sx", token),
                           hash, recent.code, "../../config.json"};
    for (size_t i = 0; i < ARRAY_COUNT(wrong); i++)
        cr_assert_eq(STATUS(web.port, .path = INSIDE, .token = wrong[i]), 401, "case %zu", i);
    cr_assert_eq(STATUS(web.port, .path = FORMAT(INSIDE "?token=%s", token)), 401);
    cr_assert_eq(STATUS(web.port, .method = "POST", .path = "/"), 401);
    cr_assert_eq(STATUS(web.port, .path = "/api/pair", .code = recent.code), 401);

    ASSERT_EXIT(TROUPE("-rqF", "-e", token + ID_SIZE, "-e", recent.code + ID_SIZE, "-e",
                       web.code + ID_SIZE, host_path(""), .program = "grep"),
                1);
    ASSERT_TEXT(SH(FORMAT("find %s -perm /077", host_path("web"))), "");
    ASSERT_TEXT(command_poll(web.command)->err, "");

    /* A browser that is paired stays one device. */
    ASSERT_TEXT(token_in(REPLY(web.port, REDEEM, .code = recent.code, .token = token)), token);
    cr_assert_eq(STATUS(web.port, REDEEM, .code = recent.code), 401);
    cr_assert_eq(test_count(TROUPE_OK("web", "devices"), "\n"), 1);
    ANOTHER_LINK(NULL);
    cr_assert_eq(file_list(test_arena(), host_path("web/codes")).count, 1);
}

HOST_TEST(web_access, wrong_codes_are_bounded_and_lock_no_owner_out)
{
    link_t web = SERVE("0");
    EVENTUALLY(STATUS(web.port, REDEEM, .code = "abcdefghijklmnopqrstuvwxyz0123456789") == 429);
    const char *token = pair(web);

    /* Guesses at a real code are bounded too, and do not spoil it. */
    link_t next = ANOTHER_LINK(NULL);
    EVENTUALLY(STATUS(web.port, REDEEM, .code = FORMAT("%sguess", id_of(next.code))) == 429);
    cr_assert_eq(STATUS(web.port, .path = INSIDE, .token = token), 404);
    EVENTUALLY(STATUS(web.port, REDEEM, .code = next.code) == 200);
}

static int open_stream(int port, const char *token)
{
    int fd = dial(port, (call_t){.path = "/api/events", .token = token});
    char start[sizeof "HTTP/1.1 200"] = "";
    cr_assert_gt(recv(fd, start, sizeof start - 1, MSG_WAITALL), 0);
    cr_assert_eq(status_of(start), 200);
    return fd;
}

/* Takes what has come, and tells whether more can. */
static bool is_open(int fd)
{
    char ignored[KIB];
    ssize_t size;
    while ((size = recv(fd, ignored, sizeof ignored, MSG_DONTWAIT)) > 0)
        continue;
    return size < 0 && errno == EAGAIN;
}

HOST_TEST(web_access, a_pairing_outlives_the_server_and_revoking_cuts_it_off_in_each)
{
    ASSERT_TEXT(TROUPE_OK("web", "devices"), "");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("web", "pair"), 1)->err, "not running");
    link_t web = SERVE("0");
    const char *phone = token_in(REPLY(
        web.port, REDEEM, .code = web.code,
        .more = "User-Agent: Mozilla/5.0 (Linux; Android 14) \033[2J Chrome/120 Safari/537\r\n"));
    link_t unused = ANOTHER_LINK(NULL);
    kill(web.command->pid, SIGKILL);
    command_wait(web.command);
    ASSERT_EXIT(TROUPE("web", "pair"), 1);

    web = SERVE(FORMAT("%d", web.port));
    link_t second = SERVE("0");
    const char *laptop = pair(unused);
    const char *devices = TROUPE_OK("web", "devices");
    cr_assert(text_starts(devices, FORMAT("%s  Chrome on Android  paired ", id_of(phone))), "%s",
              devices);
    ASSERT_HAS(devices, FORMAT("\n%s  A program ", id_of(laptop)));
    cr_assert_eq(test_count(devices, "\n"), 2);

    int kept = open_stream(web.port, laptop);
    int cut[] = {open_stream(web.port, phone), open_stream(second.port, phone)};
    const char *unknown[] = {"nosuchid", "../place", phone};
    for (size_t i = 0; i < ARRAY_COUNT(unknown); i++)
        ASSERT_LACKS(ASSERT_EXIT(TROUPE("web", "devices", "--rm", unknown[i]), 1)->err, phone);
    TROUPE_OK("web", "devices", "--rm", id_of(phone));
    cr_assert_eq(STATUS(web.port, .path = INSIDE, .token = phone), 401);
    EVENTUALLY(!is_open(cut[0]) && !is_open(cut[1]));
    cr_assert(is_open(kept));

    file_remove_tree(host_path("web/devices"));
    EVENTUALLY(!is_open(kept));
    const char *later = pair(web);
    kept = open_stream(web.port, later);
    TROUPE_OK("web", "devices", "--rm", id_of(later));
    EVENTUALLY(!is_open(kept));
}

HOST_TEST(web_access, a_read_only_link_changes_nothing_at_any_server_of_the_home)
{
    link_t full = SERVE("0");
    link_t watching = SERVE("0", "--read-only");
    const char *owner = pair(full);
    link_t latest = ANOTHER_LINK(NULL);
    cr_assert_eq(latest.port, watching.port);
    ASSERT_HAS(latest.command->err, FORMAT("--port %d", full.port));
    const char *guest = token_in(REPLY(full.port, REDEEM, .code = latest.code));
    ASSERT_HAS(TROUPE_OK("web", "devices"), "read-only");

    const char *changes[] = {"POST", "PUT", "DELETE"};
    for (size_t i = 0; i < ARRAY_COUNT(changes); i++) {
        cr_assert_eq(STATUS(full.port, changes[i], INSIDE, .token = owner), 404);
        cr_assert_eq(STATUS(watching.port, changes[i], INSIDE, .token = owner), 403);
        cr_assert_eq(STATUS(full.port, changes[i], INSIDE, .token = guest), 403);
    }
    cr_assert_eq(STATUS(full.port, .path = INSIDE, .token = guest), 404);

    /* A link of the other kind takes the place of that pairing. */
    ASSERT_HAS(ASSERT_EXIT(TROUPE("web", "pair", "--port", "1"), 1)->err, "at port 1;");
    link_t chosen = ANOTHER_LINK("--port", FORMAT("%d", full.port));
    const char *raised = token_in(REPLY(full.port, REDEEM, .code = chosen.code, .token = guest));
    cr_assert_eq(STATUS(full.port, "POST", INSIDE, .token = raised), 404);
    cr_assert_eq(STATUS(full.port, .path = INSIDE, .token = guest), 401);
}

HOST_TEST(web_access, another_site_is_refused_even_with_a_code_or_a_token)
{
    HOST_CONFIG("{'web_url':'https://box.example:8443'}");
    link_t web = SERVE("0", "--name", "box.example");
    AWAIT_OUT(web.command, FORMAT("\nhttps://box.example:8443/#code=%s\n", web.code));
    const char *origin = "Origin: http://localhost:3000\r\n";
    cr_assert_eq(STATUS(web.port, REDEEM, .code = web.code, .host = "other.example"), 403);
    cr_assert_eq(STATUS(web.port, REDEEM, .code = web.code, .more = origin), 403);

    const char *token = token_in(REPLY(web.port, REDEEM, .code = web.code, .host = "box.example",
                                       .more = "Origin: https://box.example\r\n"));
    cr_assert_eq(STATUS(web.port, .path = INSIDE, .token = token, .host = "other.example"), 403);
    cr_assert_eq(STATUS(web.port, "OPTIONS", INSIDE, .token = token, .more = origin), 403);
    cr_assert_eq(STATUS(web.port, .path = "/", .host = "other.example"), 403);

    command_t *rival = ASSERT_EXIT(TROUPE("web", "--port", FORMAT("%d", web.port)), 1);
    ASSERT_HAS(rival->err, "troupe web pair");
    cr_assert_eq(ANOTHER_LINK(NULL).port, web.port);
}

HOST_TEST(web_access, a_terminal_gets_a_qr_code_and_the_journal_no_code)
{
    command_t *service = TROUPE_START(
        "-c", "exec >out; JOURNAL_STREAM=$(stat -c %d:%i out) exec " TROUPE_PROGRAM " web --port 0",
        .program = "sh");
    AWAIT_ERR(service, "troupe web pair");
    ASSERT_HAS(test_read("out"), "http://127.0.0.1:");
    ASSERT_LACKS(test_read("out"), "code");
    cr_assert_not(test_exists(host_path("web/codes")));

    link_t link = ANOTHER_LINK(.pty = true);
    ASSERT_HAS(link.command->out, "█ ▄▄▄▄▄ █");
    ASSERT_HAS(link.command->out, "five minutes");
    pair(link);
    ASSERT_LACKS(ANOTHER_LINK(NULL).command->out, "█");
}

HOST_TEST(web_access, a_command_in_the_sandbox_can_neither_see_a_pairing_nor_make_a_link)
{
    sandbox_turn_on();
    host_use_home(sandbox_neighbour("home"));
    const char *token = pair(SERVE("0"));
    test_write("look.sh",
               FORMAT("ls -R %s; " TROUPE_PROGRAM " web pair; echo looked\n", host_path("web")));
    MODEL_SCRIPT("[{'bash':'sh look.sh'}, 'Done']");
    const char *seen =
        pluck(TROUPE_LINES("run", "--json", "--mode", "auto", "look"), "tool.finished", "output");
    ASSERT_HAS(seen, "looked");
    ASSERT_LACKS(seen, id_of(token));
    ASSERT_LACKS(seen, "#code=");
    ASSERT_HAS(SH("sh look.sh"), id_of(token));
}

HOST_TEST(web_access, the_page_is_offered_a_servers_prompts)
{
    test_write("docs.prompts", test_json("{'first':{'prompts':[{'name':'fix'}]}}"));
    mcp_config(mcp_stdio("docs", ""));
    const char *id = mcp_turn();
    link_t web = SERVE("0");
    const char *token = pair(web);
    ASSERT_HAS(REPLY(web.port, .path = FORMAT("/api/sessions/%s/choices", id), .token = token),
               "mcp__docs__fix");
}
