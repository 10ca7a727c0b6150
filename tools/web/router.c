#include "tools/web/router.h"

#include "proto/base/text.h"
#include "proto/wire/limits.h"

/* Room for the largest prompt, with its attachments in base64. */
enum { BODY_SIZE_MAX = CONTENT_SIZE_MAX / 2 * 3 };

typedef struct {
    const char *method;
    const char *path;
    void (*serve)(route_args_t *args);
} route_t;

static const route_t routes[] = {
#define ROUTE(method, path, name) {method, path, route_##name},
#include "tools/web/api/routes.def"
#undef ROUTE
    {0},
};

/* A star stands for one part of the path, which is not empty, and becomes `id`. */
static bool matches(const char *pattern, const httpd_request_t *request, const char **id)
{
    size_t before = strcspn(pattern, "*");
    if (!pattern[before])
        return text_equal(pattern, request->path);
    if (strncmp(pattern, request->path, before) != 0)
        return false;
    const char *part = request->path + before;
    size_t size = strcspn(part, "/");
    if (!size || !text_equal(pattern + before + 1, part + size))
        return false;
    *id = arena_copy(request->arena, part, size);
    return true;
}

static const route_t *find_route(const httpd_request_t *request, const char **id)
{
    for (const route_t *route = routes; route->path; route++)
        if (text_equal(route->method, request->method) && matches(route->path, request, id))
            return route;
    return NULL;
}

static bool is_change(const httpd_request_t *request)
{
    return !text_equal(request->method, "GET");
}

static size_t on_headers(void *context, httpd_request_t *request)
{
    router_t *self = context;
    const asset_t *file = assets_find(&self->assets, request);
    if (!access_admit(self->access, request, file != NULL))
        return 0;
    if (file)
        httpd_reply_file(request, file->type, file->content, file->version);
    else if (!find_route(request, &(const char *){NULL}))
        httpd_fail(request, STATUS_NOT_FOUND, "there is no %s %s; reload the page", request->method,
                   request->path);
    else if (is_change(request))
        return BODY_SIZE_MAX;
    return 0;
}

/* No body is an empty object. */
static int read_body(route_args_t *args, err_t *err)
{
    bytes_t body = args->request->body.size ? args->request->body : (bytes_t){"{}", 2};
    if (!text_is_valid(body.data, body.size))
        return err_set(err, "it is not UTF-8");
    if (json_parse(args->arena, body.data, body.size, &args->body, err) != 0)
        return -1;
    return json_is(args->body, json_type_object) ? 0 : err_set(err, "it is another kind of value");
}

static void on_request(void *context, httpd_request_t *request)
{
    router_t *self = context;
    route_args_t *args = arena_alloc(request->arena, sizeof *args);
    *args = (route_args_t){.web = &self->web, .request = request, .arena = request->arena};
    args->read_only = access_is_read_only(self->access, request);
    err_t err;
    if (is_change(request) && read_body(args, &err) != 0)
        httpd_fail(request, STATUS_BAD_REQUEST, "the body must be a JSON object: %s", err.text);
    /* Looking leaves a host that `down` has stopped as it is, and a change starts it. */
    else if (is_change(request) && client_wake_host(self->web.client, &err) != 0)
        httpd_fail(request, STATUS_UNAVAILABLE, "%s", err.text);
    else
        find_route(request, &args->id)->serve(args);
}

static void on_end(void *context, httpd_request_t *request)
{
    router_t *self = context;
    access_forget(self->access, request);
}

const httpd_ops_t router_ops = {on_headers, on_request, on_end};
