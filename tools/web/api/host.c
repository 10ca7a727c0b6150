/* The host's screen: what `troupe status` says, and a way to start a host that is down. */
#include "tools/client/host.h"
#include "tools/client/host/status.h"
#include "tools/web/api/api.h"

static void reply(ask_t *ask, const host_status_t *status, bool is_running)
{
    buf_t json = {0};
    json_format(&json, "{'version':%s,'home':%s,'running':%b", TROUPE_VERSION,
                client_home(ask->web->client)->folder, is_running);
    host_status_put_json(status, &json);
    visit_reply_json(ask->visit, "%j}", buf_finish(&json, ask->arena));
}

/* A silent broker is what the screen is there to show, and so is no failure. */
static void on_status(void *context, const err_t *err)
{
    ask_t *ask = context;
    host_status_t *status = ask->visit->own;
    if (err)
        *LIST_PUSH(ask->arena, &status->troubles) =
            (health_t){.name = NAME_BROKER, .trouble = arena_strdup(ask->arena, err->text)};
    reply(ask, status, true);
}

static void on_visit_end(visit_t *visit)
{
    host_status_stop(visit->own);
}

void route_host(ask_t *ask)
{
    client_t *client = ask->web->client;
    host_status_t *status = ask->visit->own = arena_alloc(ask->arena, sizeof *status);
    ask->visit->on_end = on_visit_end;
    if (host_is_running(ask->arena, client_home(client)))
        host_status_start(status, client, ask->arena, on_status, ask);
    else
        reply(ask, status, false);
}

/* Every change starts the host before it reaches its route. */
void route_host_up(ask_t *ask)
{
    visit_reply_json(ask->visit, "{}");
}
