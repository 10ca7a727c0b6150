#include "tools/web/access/access.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/config/config.h"
#include "tools/cmdline/output.h"
#include "tools/web/access/link.h"
#include "tools/web/access/listener.h"
#include "tools/web/access/passes.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    GUESS_COUNT_MAX = 10,          /* wrong codes at once */
    GUESS_INTERVAL_MS = SECOND_MS, /* and after those, one in this time */
    RECHECK_MS = SECOND_MS / 4,    /* for revoked devices, where inotify is not to be had */
};

/* A request that a token has let in. */
typedef struct {
    httpd_request_t *request;
    const pass_t *device; /* in the request's arena */
} admitted_t;

struct access {
    arena_t *arena;
    home_t home;
    listener_t listener;
    web_server_t server;
    int server_lock;
    poller_t *poller;
    alarms_t *alarms;

    LIST_OF(admitted_t) admitted;
    int inotify;
    alarm_t recheck;

    /* The times by which the wrong codes so far no longer count against the rate limit. Codes that
     * start with a real code's id have a limit of their own. A stranger knows no id, and so cannot
     * use up the tries of a link's owner. */
    int64_t unknown_id_forgiven_ms;
    int64_t known_id_forgiven_ms;
};

#define CODE_IS_WRONG                                                                              \
    "this link has been used, has expired or is wrong; run `troupe web pair` for a new one"

#define REFUSE(request, ...) (httpd_fail(request, __VA_ARGS__), false)

/* Revoking. A new request reads its device's file, so this only has to abort the open requests. */

static void watch_devices(access_t *self, arena_t *arena);

static void drop_revoked(void *context)
{
    access_t *self = context;
    arena_t *arena = arena_new();
    watch_devices(self, arena);
    for (size_t i = 0; i < self->admitted.count;) {
        admitted_t admitted = self->admitted.items[i++];
        if (pass_find(arena, &self->home, PASS_DEVICE, admitted.device->id, &(err_t){0}))
            continue;
        access_forget(self, admitted.request);
        httpd_abort(admitted.request);
        i = 0;
    }
    arena_destroy(&arena);
}

static void on_devices_changed(void *context, int fd, uint32_t events)
{
    (void)events;
    char ignored[4 * KIB];
    while (read(fd, ignored, sizeof ignored) > 0)
        continue;
    drop_revoked(context);
}

/* The watch is added again and again, since the folder may have been removed and made anew. */
static void watch_devices(access_t *self, arena_t *arena)
{
    const char *folder = passes_folder(arena, &self->home, PASS_DEVICE);
    bool is_watched =
        inotify_add_watch(self->inotify, folder, IN_DELETE | IN_MOVED_FROM | IN_MOVE_SELF) >= 0;
    if (!is_watched && self->admitted.count && !alarm_is_set(&self->recheck))
        alarm_set(&self->recheck, self->alarms, RECHECK_MS, drop_revoked, self);
}

static admitted_t *find_admitted(const access_t *self, const httpd_request_t *request)
{
    LIST_EACH (admitted, &self->admitted)
        if (admitted->request == request)
            return admitted;
    return NULL;
}

void access_forget(access_t *self, httpd_request_t *request)
{
    admitted_t *admitted = find_admitted(self, request);
    if (admitted)
        LIST_DROP(&self->admitted, admitted);
}

/* Tokens. */

static const char *token_of(const httpd_request_t *request)
{
    static const char scheme[] = "Bearer ";
    const char *header = httpd_header(request, "Authorization");
    return header && strncasecmp(header, scheme, strlen(scheme)) == 0 ? header + strlen(scheme)
                                                                      : "";
}

/* Returns the device of the request's token. On NULL, err->number is ENOENT if the token is not
 * good, and anything else if the pairings could not be read. */
static const pass_t *device_of(access_t *self, httpd_request_t *request, err_t *err)
{
    const char *token = token_of(request);
    const pass_t *device = pass_find(request->arena, &self->home, PASS_DEVICE, token, err);
    if (!device || pass_matches(request->arena, device, token))
        return device;
    err->number = ENOENT;
    return NULL;
}

/* Answers 503, since a 401 would make the page drop its token. The full cause names a path, so it
 * is printed and not sent. */
static bool refuse_for_now(httpd_request_t *request, const err_t *err)
{
    say_warning(err->text);
    return REFUSE(request, STATUS_UNAVAILABLE,
                  "troupe cannot read or save its pairings (%s); see what `troupe web` has printed",
                  strerror(err->number));
}

/* Pairing. */

typedef struct {
    const char *sign;
    const char *name;
} sign_t;

static const char *name_by_sign(const char *user_agent, const sign_t *signs)
{
    while (signs->sign && !(user_agent && strstr(user_agent, signs->sign)))
        signs++;
    return signs->name;
}

/* A User-Agent names several browsers, so the order of the table matters. */
static const char *label_of(const httpd_request_t *request)
{
    static const sign_t browsers[] = {
        {"Edg", "Edge"},     {"OPR/", "Opera"},    {"Firefox/", "Firefox"}, {"FxiOS/", "Firefox"},
        {"Chrom", "Chrome"}, {"CriOS/", "Chrome"}, {"Safari/", "Safari"},   {NULL, "A program"},
    };
    static const sign_t systems[] = {
        {"iPhone", " on iPhone"},   {"iPad", " on iPad"},
        {"Android", " on Android"}, {"CrOS", " on ChromeOS"},
        {"Macintosh", " on macOS"}, {"Windows", " on Windows"},
        {"Linux", " on Linux"},     {NULL, ""},
    };
    const char *user_agent = httpd_header(request, "User-Agent");
    return ARENA_CONCAT(request->arena, name_by_sign(user_agent, browsers),
                        name_by_sign(user_agent, systems));
}

/* Gives the request's code if it is right, and otherwise answers. */
static const pass_t *check_code(access_t *self, httpd_request_t *request)
{
    err_t err;
    const char *text = httpd_header(request, "Troupe-Code");
    const pass_t *code = pass_find(request->arena, &self->home, PASS_CODE, text, &err);
    int64_t now_ms = clock_steady_ms();
    int64_t *forgiven_ms = code ? &self->known_id_forgiven_ms : &self->unknown_id_forgiven_ms;
    if (!code && err.number != ENOENT) {
        refuse_for_now(request, &err);
    } else if (*forgiven_ms - now_ms > (GUESS_COUNT_MAX - 1) * (int64_t)GUESS_INTERVAL_MS) {
        httpd_fail(
            request, STATUS_TOO_MANY,
            "too many wrong codes have been tried; try again in a second, or with a new link "
            "from `troupe web pair`");
    } else if (code && pass_matches(request->arena, code, text)) {
        return code;
    } else {
        *forgiven_ms = (*forgiven_ms > now_ms ? *forgiven_ms : now_ms) + GUESS_INTERVAL_MS;
        httpd_fail(request, STATUS_UNAUTHORIZED, CODE_IS_WRONG);
    }
    return NULL;
}

static void pair(access_t *self, httpd_request_t *request)
{
    const pass_t *code = check_code(self, request);
    if (!code)
        return;
    /* The code goes first, so that neither a crash nor a second server lets it be used twice. */
    err_t err;
    arena_t *arena = request->arena;
    if (pass_remove(arena, &self->home, code, &err) != 0) {
        if (err.number == ENOENT)
            httpd_fail(request, STATUS_UNAUTHORIZED, CODE_IS_WRONG);
        else
            refuse_for_now(request, &err);
        return;
    }
    /* Each start prints a link, and a browser that opens them all is still one device. */
    const pass_t *known = device_of(self, request, &err);
    if (known && (!known->read_only || code->read_only)) {
        httpd_reply_json(request, "{'token':%s}", token_of(request));
        return;
    }
    pass_t device = {.kind = PASS_DEVICE, .label = label_of(request), .read_only = code->read_only};
    const char *token = pass_make(arena, &self->home, device, &err);
    if (!token) {
        refuse_for_now(request, &err);
        return;
    }
    if (known)
        pass_remove(arena, &self->home, known, &err);
    httpd_reply_json(request, "{'token':%s}", token);
}

/* Admitting. */

static bool is_for_this_site(access_t *self, httpd_request_t *request)
{
    const char *host = httpd_header(request, "Host");
    if (!listener_has_host(request->arena, &self->listener, host))
        return REFUSE(request, STATUS_FORBIDDEN,
                      "this page does not answer to that name; use the link that `troupe web` "
                      "printed, or start it with --name and the name");
    if (!listener_has_origin(request->arena, &self->listener, host,
                             httpd_header(request, "Origin")))
        return REFUSE(request, STATUS_FORBIDDEN,
                      "this request is from another site; if that is a proxy of yours, start "
                      "`troupe web` with --name and its name");
    return true;
}

bool access_admit(access_t *self, httpd_request_t *request, bool is_public)
{
    if (!is_for_this_site(self, request))
        return false;
    bool is_change = !text_equal(request->method, "GET") && !text_equal(request->method, "HEAD");
    if (is_public && !is_change)
        return true;
    if (text_equal(request->method, "POST") && text_equal(request->path, "/api/pair")) {
        pair(self, request);
        return false;
    }

    err_t err;
    const pass_t *device = device_of(self, request, &err);
    if (!device && err.number != ENOENT)
        return refuse_for_now(request, &err);
    if (!device)
        return REFUSE(request, STATUS_UNAUTHORIZED,
                      "this browser is not paired; run `troupe web pair`, and open its link");
    if (is_change && self->server.read_only)
        return REFUSE(request, STATUS_FORBIDDEN,
                      "this page is read-only; to change things, start `troupe web` without "
                      "--read-only");
    if (is_change && device->read_only)
        return REFUSE(request, STATUS_FORBIDDEN,
                      "this browser was paired as read-only; to change things, run `troupe web "
                      "pair`, and open its link");
    pass_touch(request->arena, &self->home, device);
    *LIST_PUSH(self->arena, &self->admitted) = (admitted_t){request, device};
    watch_devices(self, request->arena);
    return true;
}

bool access_is_read_only(const access_t *self, const httpd_request_t *request)
{
    const admitted_t *admitted = find_admitted(self, request);
    return self->server.read_only || !admitted || admitted->device->read_only;
}

/* Starting and ending. */

static int join_servers(access_t *self, bool read_only, err_t *err)
{
    config_t config;
    config_read(self->arena, self->home.config, &config, &(err_t){0});
    self->server =
        (web_server_t){.urls = listener_urls(self->arena, &self->listener, config.notifier.web_url),
                       .port = self->listener.port,
                       .read_only = read_only,
                       .started_ms = clock_wall_ms()};
    if (home_make(self->arena, &self->home, err) != 0 ||
        file_make_folder(passes_folder(self->arena, &self->home, PASS_DEVICE), 0700, err) != 0)
        return -1;
    self->server_lock = servers_join(self->arena, &self->home, &self->server, err);
    return self->server_lock < 0 ? -1 : 0;
}

access_t *access_open(const home_t *home, const access_options_t *options, poller_t *poller,
                      alarms_t *alarms, int *socket, err_t *err)
{
    access_t *self = mem_alloc(sizeof *self);
    *self = (access_t){.arena = arena_new(),
                       .home = *home,
                       .server_lock = -1,
                       .poller = poller,
                       .alarms = alarms,
                       .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    *socket = listener_from_options(self->arena, options, &self->listener, err) == 0
                  ? listener_open(self->arena, &self->listener, err)
                  : -1;
    if (*socket < 0 || join_servers(self, options->read_only, err) != 0) {
        file_close(socket);
        access_close(&self);
        return NULL;
    }
    if (self->inotify >= 0 &&
        poller_watch(poller, self->inotify, EPOLLIN, on_devices_changed, self) != 0)
        file_close(&self->inotify);
    watch_devices(self, self->arena);
    return self;
}

void access_close(access_t **self_p)
{
    access_t *self = *self_p;
    if (!self)
        return;
    alarm_cancel(&self->recheck);
    poller_forget(self->poller, self->inotify);
    file_close(&self->inotify);
    file_close(&self->server_lock);
    arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

/* systemd names the stream that it has connected to the journal. */
static bool prints_to_journal(arena_t *arena)
{
    struct stat info;
    return fstat(STDOUT_FILENO, &info) == 0 &&
           text_equal(
               getenv("JOURNAL_STREAM"),
               arena_printf(arena, "%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino));
}

int access_print_link(access_t *self, err_t *err)
{
    if (!prints_to_journal(self->arena))
        return link_print(self->arena, &self->home, &self->server, err);
    buf_printf(out_buffer(), "%s\n", self->server.urls.items[0]);
    say(STYLE_DIM, "No code is written to the journal. `troupe web pair` prints a link with one.");
    return out_flush(err);
}
