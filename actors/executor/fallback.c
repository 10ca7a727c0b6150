#include "actors/executor/fallback.h"

static bool exists(int64_t place, const settings_t *settings, const secrets_t *secrets)
{
    return place > 0 && (size_t)place <= settings->fallbacks.count &&
           (size_t)place <= secrets->routes.count;
}

void fallback_apply(int64_t place, settings_t *settings, secrets_t *secrets)
{
    if (!exists(place, settings, secrets))
        return;
    const fallback_t *fallback = &settings->fallbacks.items[place - 1];
    settings->model = fallback->model;
    settings->api = fallback->api;
    settings->context = fallback->context;
    settings->output_max = fallback->output_max;
    settings->price = fallback->price;
    settings->stall_ms = fallback->stall_ms;
    settings->terms = fallback->terms;

    const model_route_t *route = &secrets->routes.items[place - 1];
    secrets->base_url = route->base_url;
    secrets->key = route->key;
    secrets->proxy = route->proxy;
    secrets->headers = route->headers;
    secrets->body = route->body;
}
