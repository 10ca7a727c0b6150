#include "tests/support/sandbox.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/process/bubblewrap.h"
#include "tests/support/command.h"
#include "tools/mock-model/server.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

void sandbox_require(void)
{
    err_t err;
    if (bubblewrap_check(test_arena(), &err) == 0)
        return;
    fprintf(stderr, "left out %s/%s: %s\n", criterion_current_test->category,
            criterion_current_test->name, err.text);
    cr_skip_test("bubblewrap cannot run here");
}

void sandbox_turn_on(void)
{
    sandbox_require();
    command_setenv("TROUPE_SANDBOX", NULL);
}

static const char *neighbour;
static pid_t owner;

static void remove_neighbour(void)
{
    if (getpid() == owner)
        file_remove_tree(neighbour);
}

char *sandbox_neighbour(const char *name)
{
    if (!neighbour) {
        const char *made = mkdtemp(arena_strdup(test_arena(), "/var/tmp/troupe-test-XXXXXX"));
        cr_assert_not_null(made);
        neighbour = file_real_folder(test_arena(), made, &(err_t){0});
        owner = getpid();
        atexit(remove_neighbour);
    }
    return FORMAT("%s%s%s", neighbour, *name ? "/" : "", name);
}

static const char *hits_path(int port)
{
    return test_outside(FORMAT("hits-%d", port));
}

static void respond(void *context, const request_t *request, response_t *response)
{
    const char *path = request->path;
    dprintf(*(int *)context, "%s ", path);
    response->status = 200;
    buf_printf(&response->headers, "content-type: text/%s; charset=utf-8\r\n",
               text_ends(path, ".html") ? "html" : "plain");
    if (text_starts(path, "/file/")) {
        bytes_t content;
        if (file_read(request->arena, test_path(path + strlen("/file/")), SIZE_MAX - 1, &content,
                      &(err_t){0}) == 0)
            buf_add(&response->body, content.data, content.size);
    } else if (text_starts(path, "/wait/")) {
        buf_puts(&response->body, "before\nafter\n");
        *LIST_PUSH(request->arena, &response->pauses) =
            (pause_t){.offset = strlen("before\n"), .file = test_path(path + strlen("/wait/"))};
    } else if (text_starts(path, "/to/")) {
        response->status = 302;
        buf_printf(&response->headers, "location: %s\r\n", path + strlen("/to/"));
    } else {
        buf_puts(&response->body, SITE_TEXT);
    }
}

site_t site_start(const char *address)
{
    struct sockaddr_in bound = {.sin_family = AF_INET};
    socklen_t size = sizeof bound;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    cr_assert(inet_pton(AF_INET, address, &bound.sin_addr) == 1 &&
                  bind(listener, (struct sockaddr *)&bound, size) == 0 &&
                  listen(listener, SOMAXCONN) == 0 &&
                  getsockname(listener, (struct sockaddr *)&bound, &size) == 0,
              "cannot listen on %s", address);
    site_t site = {.port = ntohs(bound.sin_port)};
    site.url = FORMAT("http://%s:%d", address, site.port);
    const char *path = hits_path(site.port);
    site.pid = fork();
    if (site.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGPIPE, SIG_IGN);
        /* It must hold none of the pipes by whose end the test tells that a command is over. */
        dup2(listener, STDIN_FILENO);
        closefrom(STDERR_FILENO + 1);
        int hits = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
        server_serve(&(service_t){.respond = respond, .context = &hits}, STDIN_FILENO);
    }
    cr_assert_gt(site.pid, 0);
    close(listener);
    return site;
}

const char *site_hits(const site_t *self)
{
    return test_read(hits_path(self->port));
}
