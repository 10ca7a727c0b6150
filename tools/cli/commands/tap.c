/* troupe tap: the broker's traffic, a line for each message. */
#include "tools/cli/tap/tap.h"
#include "proto/base/clock.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/table.h"

static tap_t given;

/* The socket's descriptor tells only of a change, so each time all that waits is read. */
static void on_traffic(void *socket, int fd, uint32_t events)
{
    (void)fd, (void)events;
    arena_t *arena = arena_new();
    err_t reported_later;
    for (zmsg_t *frames; out_flush(&reported_later) == 0 && (frames = zmsg_recv(socket));) {
        given.columns = out_columns();
        const char *line = tap_line(&given, arena, frames, clock_wall_ms());
        if (line && given.json)
            buf_printf(out_buffer(), "%s\n", line);
        else if (line)
            table_print_line(line);
        zmsg_destroy(&frames);
        arena_clear(arena);
    }
    arena_destroy(&arena);
}

static int run(cli_t *cli)
{
    if (cli_connect(cli) != 0)
        return -1;
    if (given.session) {
        const session_t *session = cli_find(cli, given.session, NULL);
        if (!session)
            return -1;
        given.session = session->id;
    }
    const char *endpoint = home_endpoint(cli->arena, &cli->home, SOCKET_TAP);
    zsock_t *socket = tap_connect(endpoint, &cli->err);
    if (!socket)
        return -1;
    poller_t *poller = client_poller(cli->client);
    int fd = zsock_fd(socket);
    if (poller_watch(poller, fd, EPOLLIN, on_traffic, socket) == 0) {
        on_traffic(socket, fd, EPOLLIN);
        while (cli_step(cli) == 0)
            continue;
    } else {
        err_errno(&cli->err, "cannot listen to %s", endpoint);
    }
    poller_forget(poller, fd);
    zsock_destroy(&socket);
    return -1;
}

const command_t command_tap = {
    .name = "tap",
    .summary = "Print the broker's traffic as it passes",
    .details = "A reply (<) has the number of its request (#). Keys and environments never show.",
    .example = "troupe tap --actor 'executor-*' --type 'claim*'",
    .options =
        (const option_t[]){
            {"session", 's', "ID", option_text, &given.session, "Only what is about this session"},
            {"actor", 0, "NAME", option_text, &given.actor,
             "Only from or to it; * matches anything"},
            {"type", 0, "PATTERN", option_text, &given.type, "Only messages of such a type"},
            {"json", 0, NULL, option_flag, &given.json, "Print each, whole, as a line of JSON"},
            {0},
        },
    .run = run,
};
