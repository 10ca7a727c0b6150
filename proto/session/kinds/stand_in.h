/* Puts another model in the place of a turn's own, as a fallback and a kind of subagent do. */
#pragma once

#include "proto/wire/types.h"

static inline void stand_in_model(const fallback_t *model, settings_t *settings)
{
    settings->model = model->model;
    settings->api = model->api;
    settings->context = model->context;
    settings->output_max = model->output_max;
    settings->price = model->price;
    settings->stall_ms = model->stall_ms;
    settings->terms = model->terms;
}

static inline void stand_in_route(const model_route_t *route, secrets_t *secrets)
{
    secrets->base_url = route->base_url;
    secrets->key = route->key;
    secrets->proxy = route->proxy;
    secrets->headers = route->headers;
    secrets->body = route->body;
}
