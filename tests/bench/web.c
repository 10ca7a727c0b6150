/* `troupe web` on a host with many sessions, one of which is long. A screen is timed in Chromium,
 * and the server's part in it by plain HTTP: all of the page's files, and what the screen draws. */
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/bench/scenario.h"

#include <arpa/inet.h>

enum { SCREEN_COUNT = 9, SCREEN_MS_MAX = 200, PAGE_KB_MAX = 150, MEMORY_MB_MAX = 15 };

typedef struct {
    command_t command;
    uint16_t port;
    const char *code;
    const char *token;
    str_list_t files;
} page_t;

typedef struct {
    const page_t *page;
    const char *stream;
    const char *last_event; /* that the screen needs */
} screen_t;

static void on_line(void *context, const char *line)
{
    page_t *self = context;
    if (self->code)
        return;
    self->port = (uint16_t)strtol(strrchr(line, ':') + 1, NULL, 10);
    self->code = arena_strdup(rig.arena, strchr(line, '=') + 1);
    self->command.left = 0;
}

static bool has_event(const char *text, const char *event)
{
    const char *start = event ? strstr(text, ARENA_CONCAT(rig.arena, "event: ", event)) : NULL;
    return start && strstr(start, "\n\n");
}

/* Sends a request, and gives the socket. */
static int ask(const page_t *self, const char *method, const char *path)
{
    struct sockaddr_in address = {AF_INET, htons(self->port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const char *head =
        arena_printf(rig.arena, "%s %s HTTP/1.0\r\nHost: localhost\r\n%s%s\r\n\r\n", method, path,
                     self->token ? "Authorization: Bearer " : "Troupe-Code: ",
                     self->token ? self->token : self->code);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        file_write_fd(fd, head, strlen(head)) != 0)
        rig_fail("cannot ask troupe web for %s: %m", path);
    return fd;
}

/* Gives the body of the reply, or of a stream up to the end of that event. */
static const char *fetch(const page_t *self, const char *method, const char *path,
                         const char *event)
{
    int fd = ask(self, method, path);
    buf_t reply = {0};
    char block[64 * KIB];
    for (ssize_t size;
         !has_event(buf_text(&reply), event) && (size = read(fd, block, sizeof block)) > 0;)
        buf_add(&reply, block, (size_t)size);
    close(fd);
    const char *text = buf_finish(&reply, rig.arena);
    if (!text_starts(text, "HTTP/1.1 200") || (event && !has_event(text, event)))
        rig_fail("troupe web answered %s with: %.1000s", path, text);
    return strstr(text, "\r\n\r\n") + 4;
}

/* Fetches all of the page's files, and gives their total size. */
static size_t fetch_files(const page_t *self)
{
    size_t size = 0;
    LIST_EACH (name, &self->files)
        if (!text_ends(*name, ".ts"))
            size += strlen(fetch(self, "GET", ARENA_CONCAT(rig.arena, "/", *name), NULL));
    return size;
}

static void open_screen(void *context)
{
    const screen_t *screen = context;
    fetch_files(screen->page);
    fetch(screen->page, "GET", screen->stream, screen->last_event);
}

static void open_page(page_t *self)
{
    *self = (page_t){.command = {.on_line = on_line, .context = self},
                     .files = file_list(rig.arena, ARENA_CONCAT(rig.arena, rig.home.libexec,
                                                                "/../../share/troupe/web"))};
    if (!self->files.count)
        rig_fail("the page's files are not in share/troupe/web");
    command_start(&self->command, "web", "--port=0");
    rig_await(&self->command.left, "a link");
    if (!self->code)
        rig_fail("troupe web printed no link");
    const char *paired = fetch(self, "POST", "/api/pair", NULL);
    self->token = json_str(json_parse_object(rig.arena, paired), "token");
}

/* The script prints one time for each screen. */
static double next_time_ms(char **text)
{
    const char *start = *text;
    double time_ms = strtod(start, text);
    if (time_ms <= 0)
        rig_fail("Chromium gave no time for a screen, but: %s", start);
    return time_ms;
}

static void time_in_browser(const char *session)
{
    const char *printed = RUN(rig.troupe, "web", "pair");
    const char *link = arena_copy(rig.arena, printed, strcspn(printed, "\n"));
    const char *script = SOURCE_FOLDER "/tests/web/speed.mjs";
    char *times = arena_strdup(rig.arena, RUN(rig.node, script, link, session));
    FIGURE("the inbox in Chromium, ms", next_time_ms(&times), .at_most = SCREEN_MS_MAX);
    FIGURE("the long session in Chromium, ms", next_time_ms(&times), .at_most = SCREEN_MS_MAX);
}

static void run(int64_t size)
{
    rig_up(1);
    page_t page;
    open_page(&page);
    int stalled = ask(&page, "GET", "/api/events"); /* a browser that reads nothing meanwhile */
    drive_forks(drive((drive_t){.turns = 2}).session, size);
    const char *session = drive((drive_t){.turns = size}).session;
    close(stalled);

    screen_t inbox = {&page, "/api/events", "rows"};
    FIGURE("the inbox over HTTP, ms", samples_time(SCREEN_COUNT, open_screen, &inbox),
           .at_most = SCREEN_MS_MAX);
    screen_t end = {&page, ARENA_CONCAT(rig.arena, "/api/events?session=", session), "live"};
    FIGURE("the long session over HTTP, ms", samples_time(SCREEN_COUNT, open_screen, &end),
           .at_most = SCREEN_MS_MAX);
    FIGURE("the page's files, kB", (double)fetch_files(&page) / 1e3, .at_most = PAGE_KB_MAX);
    reading_t reading = gauge_process("web", page.command.pid);
    FIGURE("memory of `troupe web`, MB", reading.pss_mb, .at_most = MEMORY_MB_MAX);
    FIGURE("its peak, with all pages that it shares, MB", reading.peak_mb,
           .at_most = MEMORY_MB_MAX);
    if (!rig.smoke)
        time_in_browser(session);
    command_stop(&page.command);
}

const scenario_t scenario_web = {"web", "sessions, and turns in one of them", 10000, 3, run};
