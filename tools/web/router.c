#include "tools/web/router.h"

#include "proto/base/text.h"
#include "proto/wire/limits.h"

/* Room for the largest prompt, with its attachments in base64. */
enum { BODY_SIZE_MAX = CONTENT_SIZE_MAX / 2 * 3 };

typedef struct {
    const char *method;
    const char *path;
    void (*serve)(ask_t *ask);
} route_t;

static const route_t routes[] = {
#define ROUTE(method, path, name) {method, path, route_##name},
#include "tools/web/api/routes.def"
#undef ROUTE
    {0},
};

/* A star stands for one part of the path, which is not empty, and becomes `id`. */
static bool matches(const char *pattern, const visit_t *visit, const char **id)
{
    size_t before = strcspn(pattern, "*");
    if (!pattern[before])
        return text_equal(pattern, visit->path);
    if (strncmp(pattern, visit->path, before) != 0)
        return false;
    const char *part = visit->path + before;
    size_t size = strcspn(part, "/");
    if (!size || !text_equal(pattern + before + 1, part + size))
        return false;
    *id = arena_copy(visit->arena, part, size);
    return true;
}

static const route_t *find_route(const visit_t *visit, const char **id)
{
    for (const route_t *route = routes; route->path; route++)
        if (text_equal(route->method, visit->method) && matches(route->path, visit, id))
            return route;
    return NULL;
}

static bool is_change(const visit_t *visit)
{
    return !text_equal(visit->method, "GET");
}

static size_t on_headers(void *context, visit_t *visit)
{
    router_t *self = context;
    const asset_t *file = assets_find(&self->assets, visit);
    if (!access_admit(self->access, visit, file != NULL))
        return 0;
    if (file)
        visit_reply_file(visit, file->type, file->content, file->version);
    else if (!find_route(visit, &(const char *){NULL}))
        visit_fail(visit, STATUS_NOT_FOUND, "there is no %s %s; reload the page", visit->method,
                   visit->path);
    else if (is_change(visit))
        return BODY_SIZE_MAX;
    return 0;
}

/* No body is an empty object. */
static int read_body(ask_t *ask, err_t *err)
{
    bytes_t body = ask->visit->body.size ? ask->visit->body : (bytes_t){"{}", 2};
    if (!text_is_valid(body.data, body.size))
        return err_set(err, "it is not UTF-8");
    if (json_parse(ask->arena, body.data, body.size, &ask->body, err) != 0)
        return -1;
    return json_is(ask->body, json_type_object) ? 0 : err_set(err, "it is another kind of value");
}

static void on_request(void *context, visit_t *visit)
{
    router_t *self = context;
    ask_t *ask = arena_alloc(visit->arena, sizeof *ask);
    *ask = (ask_t){.web = &self->web, .visit = visit, .arena = visit->arena};
    ask->read_only = access_is_read_only(self->access, visit);
    err_t err;
    if (is_change(visit) && read_body(ask, &err) != 0)
        visit_fail(visit, STATUS_BAD_REQUEST, "the body must be a JSON object: %s", err.text);
    /* Looking leaves a host that `down` has stopped as it is, and a change starts it. */
    else if (is_change(visit) && client_wake_host(self->web.client, &err) != 0)
        visit_fail(visit, STATUS_UNAVAILABLE, "%s", err.text);
    else
        find_route(visit, &ask->id)->serve(ask);
}

static void on_end(void *context, visit_t *visit)
{
    router_t *self = context;
    access_forget(self->access, visit);
}

const httpd_ops_t router_ops = {on_headers, on_request, on_end};
