/* What the page can ask for. Each route is a row of routes.def and a function, which is called only
 * for a paired browser. The shapes of the JSON are in tools/web/page/types.d.ts. */
#pragma once

#include "tools/client/client.h"
#include "tools/web/http/http.h"

/* What all routes share. */
typedef struct {
    client_t *client;
    const char *folder; /* in which `troupe web` was started */
} web_t;

/* What a route is called with. It is in the request's arena. */
typedef struct {
    web_t *web;
    httpd_request_t *request;
    arena_t *arena;
    const char *id;    /* the part of the path that the route's star stands for */
    json_object *body; /* a POST's object */
    bool read_only;    /* this browser can change nothing */
} route_args_t;

#define ROUTE(method, path, name) void route_##name(route_args_t *args);
#include "tools/web/api/routes.def"
#undef ROUTE
