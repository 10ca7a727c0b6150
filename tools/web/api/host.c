/* The host's screen: what `troupe status` says, and a way to start a host that is down. */
#include "tools/client/host.h"
#include "tools/client/health/survey.h"
#include "tools/web/api/api.h"

static void reply(ask_t *ask, const survey_t *survey, bool is_running)
{
    buf_t json = {0};
    json_format(&json, "{'version':%s,'home':%s,'running':%b", TROUPE_VERSION,
                client_home(ask->web->client)->folder, is_running);
    survey_put_json(survey, &json);
    visit_reply_json(ask->visit, "%j}", buf_finish(&json, ask->arena));
}

/* A silent broker is what the screen is there to show, and so is no failure. */
static void on_surveyed(void *context, const err_t *err)
{
    ask_t *ask = context;
    survey_t *survey = ask->visit->own;
    if (err)
        *LIST_PUSH(ask->arena, &survey->troubles) =
            (health_t){.name = NAME_BROKER, .trouble = arena_strdup(ask->arena, err->text)};
    reply(ask, survey, true);
}

static void on_visit_end(visit_t *visit)
{
    survey_stop(visit->own);
}

void route_host(ask_t *ask)
{
    client_t *client = ask->web->client;
    survey_t *survey = ask->visit->own = arena_alloc(ask->arena, sizeof *survey);
    ask->visit->on_end = on_visit_end;
    if (host_is_running(ask->arena, client_home(client)))
        survey_start(survey, client, ask->arena, on_surveyed, ask);
    else
        reply(ask, survey, false);
}

/* Every change starts the host before it reaches its route. */
void route_host_up(ask_t *ask)
{
    visit_reply_json(ask->visit, "{}");
}
