#include "tests/soak/web.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/soak/rig.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { REPEAT_MS = 200 };

static uint16_t port;
static const char *credentials; /* the header that authorises a request */

/* Reads to the end, or until `wanted` has come. */
static const char *receive(int fd, const char *wanted)
{
    buf_t text = {0};
    int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
    for (ssize_t size = 1; size > 0 && !(wanted && strstr(buf_text(&text), wanted));) {
        char block[16 * KIB];
        int64_t left_ms = deadline_ms - clock_steady_ms();
        EXPECT(left_ms > 0 && poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)left_ms) > 0,
               "`troupe web` has not sent %s, but only: %s", wanted ? wanted : "a whole reply",
               buf_text(&text));
        size = read(fd, block, sizeof block);
        buf_add(&text, block, size > 0 ? (size_t)size : 0);
    }
    return buf_finish(&text, rig.arena);
}

/* HTTP/1.0, so that no reply comes in chunks. */
static const char *request(const char *method, const char *path, const char *body,
                           const char *wanted)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const char *text = TEXT("%s %s HTTP/1.0\r\nHost: localhost\r\n%s\r\nContent-Length: %zu\r\n"
                            "Content-Type: application/json\r\n\r\n%s",
                            method, path, credentials, strlen(body), body);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    EXPECT(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
               file_write_fd(fd, text, strlen(text)) == 0,
           "cannot reach `troupe web`: %m");
    const char *reply = receive(fd, wanted);
    close(fd);
    rig_note("%.12s to %s %s", reply, method, path);
    return reply;
}

json_object *web_post(const char *path, const char *body)
{
    for (int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;; rig_pause(REPEAT_MS)) {
        const char *reply = request("POST", path, body, NULL);
        const char *content = strstr(reply, "\r\n\r\n");
        EXPECT(content && clock_steady_ms() < deadline_ms, "%s is answered: %s", path, reply);
        if (!text_starts(reply + strlen("HTTP/1.1"), " 503"))
            return json_parse_object(rig.arena, content);
    }
}

void web_await(const char *session, const char *text)
{
    const char *stream = request("GET", TEXT("/api/events?session=%s", session), "", text);
    EXPECT(strstr(stream, text), "the page's stream has ended without %s: %s", text, stream);
}

pid_t web_start(void)
{
    int output[2];
    err_t err;
    EXPECT(pipe2(output, O_CLOEXEC) == 0, "cannot make a pipe: %m");
    int log = open(home_log(rig.arena, &rig.home, "web"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC,
                   0600);
    const char *program = TROUPE_PROGRAM;
    pid_t pid = spawn_start(&(spawn_t){.argv = WORDS(program, "web", "--port", "0"),
                                       .cwd = rig.folder,
                                       .fds = {0, output[1], log}},
                            &err);
    EXPECT(pid > 0, "%s", err.text);
    close(output[1]);
    file_close(&log);
    const char *link = receive(output[0], "\n");
    const char *code = strstr(link, "#code=");
    EXPECT(code, "`troupe web` has printed no link");
    port = (uint16_t)strtol(strchr(link + strlen("http:"), ':') + 1, NULL, 10);
    credentials = TEXT("Troupe-Code: %s", rig_lines(strchr(code, '=') + 1).items[0]);
    credentials = TEXT("Authorization: Bearer %s", json_str(web_post("/api/pair", ""), "token"));
    return pid;
}
