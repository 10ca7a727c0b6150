/* The page's server, which `troupe web` hands over to with its arguments. It is a program of its
 * own so that no other command loads the HTTP library. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/signals.h"
#include "tools/cmdline/web_options.h"
#include "tools/web/access/listener.h"
#include "tools/web/api/action.h"
#include "tools/web/router.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void on_signal(void *context)
{
    *(bool *)context = true;
}

/* The page shows a host that is in trouble, and goes on when that has passed. But this program can
 * never speak to a host of another version, or find a home that has gone. */
static int step(cli_t *cli)
{
    err_t err;
    if (client_step(cli->client, &err) == 0)
        return 0;
    if (*client_peer(cli->client)->mismatch.text || !file_exists(cli->home.folder))
        return err_set(&cli->err, "%s", err.text);
    if (!text_equal(err.text, cli->err.text))
        say_warning(err.text);
    cli->err = err;
    return 0;
}

static int serve(cli_t *cli, const access_options_t *options, router_t *router)
{
    poller_t *poller = client_poller(cli->client);
    alarms_t *alarms = &client_peer(cli->client)->alarms;
    int socket;
    router->access = access_open(&cli->home, options, poller, alarms, &socket, &cli->err);
    if (!router->access)
        return -1;
    httpd_t *httpd = httpd_open(socket, poller, alarms, &router_ops, router, &cli->err);
    bool is_ended = false;
    int result = httpd ? signals_catch(poller, SIGTERM, on_signal, &is_ended, &cli->err) : -1;
    if (result == 0)
        result = access_print_link(router->access, &cli->err);
    while (result == 0 && !is_ended)
        result = step(cli);
    httpd_close(&httpd);
    access_close(&router->access);
    if (!action_stop_all()) { /* nothing that a thread uses may be freed */
        if (result != 0)
            say(STYLE_BAD, "troupe: %s", cli->err.text);
        _exit(result == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    return result;
}

static const char *page_folder(cli_t *cli)
{
    const char *prefix = file_parent(cli->arena, file_parent(cli->arena, cli->home.libexec));
    return ARENA_CONCAT(cli->arena, prefix, "/share/troupe/web");
}

/* `troupe` has checked the arguments. The first is the command's name. */
static int run(cli_t *cli, int argc, char **argv)
{
    if (options_parse(cli->arena, web_options, argc, argv, &cli->operands, &(bool){false},
                      &cli->err) != 0 ||
        home_find(cli->arena, &cli->home, &cli->err) != 0)
        return -1;
    if (cli->operands.count)
        return text_equal(cli->operands.items[0], "pair")
                   ? access_pair_command(&cli->home, (int)web_given.port, &cli->err)
                   : access_devices_command(&cli->home, web_given.remove, &cli->err);

    /* A mistake in the options is found before the host is started. */
    access_options_t options = {
        .address = web_given.listen,
        .port = web_given.port < 0 ? WEB_PORT_DEFAULT : (int)web_given.port,
        .insecure = web_given.insecure,
        .names = web_given.names,
        .read_only = web_given.read_only,
    };
    if (listener_from_options(cli->arena, &options, &(listener_t){0}, &cli->err) != 0)
        return -1;

    router_t router = {.web.folder = file_real_folder(cli->arena, ".", &cli->err)};
    if (!router.web.folder ||
        assets_read(cli->arena, page_folder(cli), &router.assets, &cli->err) != 0 ||
        cli_connect(cli) != 0)
        return -1;
    router.web.client = cli->client;
    client_outlast_down(cli->client);
    return serve(cli, &options, &router);
}

int main(int argc, char **argv)
{
    signals_init();
    /* Left to itself, malloc would keep the memory of a large attachment or diff, and a heap for
     * each thread. */
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
    mallopt(M_ARENA_MAX, 1);
    cli_t cli = {.arena = arena_new()};
    return cli_finish(&cli, argc > 1 ? run(&cli, argc - 1, argv + 1) : EXIT_USAGE);
}
