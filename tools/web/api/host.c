/* The host's screen: what `troupe status` says, and a way to start a host that is down. */
#include "tools/client/host.h"
#include "tools/client/host/status.h"
#include "tools/web/api/api.h"

static void reply(route_args_t *args, const host_status_t *status, bool is_running)
{
    buf_t json = {0};
    json_format(&json, "{'version':%s,'home':%s,'running':%b", TROUPE_VERSION,
                client_home(args->web->client)->folder, is_running);
    host_status_put_json(status, &json);
    httpd_reply_json(args->request, "%j}", buf_finish(&json, args->arena));
}

/* A silent broker is reported as a trouble and not as a failure, since the screen is there to show
 * it. */
static void on_status(void *context, const err_t *err)
{
    route_args_t *args = context;
    host_status_t *status = args->request->own;
    if (err)
        *LIST_PUSH(args->arena, &status->troubles) =
            (health_t){.name = NAME_BROKER, .trouble = arena_strdup(args->arena, err->text)};
    reply(args, status, true);
}

static void on_request_end(httpd_request_t *request)
{
    host_status_stop(request->own);
}

void route_host(route_args_t *args)
{
    client_t *client = args->web->client;
    host_status_t *status = args->request->own = arena_alloc(args->arena, sizeof *status);
    args->request->on_end = on_request_end;
    if (host_is_running(args->arena, client_home(client)))
        host_status_start(status, client, args->arena, on_status, args);
    else
        reply(args, status, false);
}

/* Every change starts the host before it reaches its route. */
void route_host_up(route_args_t *args)
{
    httpd_reply_json(args->request, "{}");
}
