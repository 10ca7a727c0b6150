#include "actors/executor/server/probe.h"

#include "actors/executor/model/attempt.h"
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/net/address.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

enum { PATIENCE_MS = 2 * SECOND_MS, ANSWER_SIZE_MAX = MIB };

struct probe {
    arena_t *arena;
    http_t *http;
    http_request_t request;
    const char *root;   /* the base URL without its /v1 */
    const char *name;   /* the model's */
    server_kind_t kind; /* whose page is being asked for */
    probe_fn *on_end;
    void *context;

    exchange_t *exchange;
    alarm_t deadline;
    buf_t answer;
};

bool probe_is_self_hosted(arena_t *arena, const char *base_url)
{
    static const char *const private_hosts[] = {
        "10.*",  "192.168.*",  "172.1[6-9].*", "172.2[0-9].*", "172.3[01].*", "*.local",
        "*.lan", "*.internal", "*.home.arpa",  "*.ts.net",     "f[cd]*:*",
    };
    address_t address = address_of(arena, base_url);
    for (size_t i = 0; i < ARRAY_COUNT(private_hosts); i++)
        if (fnmatch(private_hosts[i], address.host, 0) == 0)
            return true;
    return address_is_local(address) || !strpbrk(address.host, ".:") ||
           text_equal(address.port, "11434");
}

static int64_t size_in(json_object *object, const char *key)
{
    int64_t size = json_int(object, key, 0);
    return size > 0 && size <= INT32_MAX ? size : 0;
}

static probe_result_t read_listing(json_object *models, const char *name)
{
    for (size_t i = 0; i < json_count(models); i++) {
        json_object *model = json_at(models, i);
        int64_t size = size_in(json_get(model, "meta"), "n_ctx");
        if (!size)
            size = size_in(model, "max_model_len");
        /* llama.cpp takes any name for its one model. */
        if (size && (json_count(models) == 1 || text_equal(json_str(model, "id"), name)))
            return (probe_result_t){SERVER_LISTING, size};
    }
    return (probe_result_t){.kind = SERVER_OTHER};
}

probe_result_t probe_read(arena_t *arena, bytes_t answer, const char *name)
{
    json_object *page = NULL;
    json_parse(arena, answer.data, answer.size, &page, &(err_t){0});
    json_object *defaults = json_get(page, "default_generation_settings");
    if (defaults || json_get(page, "n_ctx"))
        return (probe_result_t){SERVER_LLAMA_CPP,
                                size_in(json_get(defaults, "n_ctx") ? defaults : page, "n_ctx")};
    if (json_get(page, "data"))
        return read_listing(json_get(page, "data"), name);
    json_object *loaded = json_get(page, "models");
    if (!json_is(loaded, json_type_array))
        return (probe_result_t){.kind = SERVER_OTHER};
    const char *tagged = strchr(name, ':') ? name : ARENA_CONCAT(arena, name, ":latest");
    for (size_t i = 0; i < json_count(loaded); i++) {
        const char *listed = json_str(json_at(loaded, i), "name");
        if (listed && (strcasecmp(listed, tagged) == 0 || strcasecmp(listed, name) == 0))
            return (probe_result_t){SERVER_OLLAMA, size_in(json_at(loaded, i), "context_length")};
    }
    return (probe_result_t){.kind = SERVER_OLLAMA};
}

static void finish(probe_t *self, probe_result_t result)
{
    alarm_cancel(&self->deadline);
    exchange_destroy(&self->exchange);
    self->on_end(self->context, result);
}

static void on_deadline(void *context)
{
    finish(context, (probe_result_t){.kind = SERVER_UNKNOWN});
}

static bool on_data(void *context, bytes_t data)
{
    probe_t *self = context;
    buf_add(&self->answer, data.data, data.size);
    return self->answer.size < ANSWER_SIZE_MAX;
}

static void ask(probe_t *self, server_kind_t kind);

static void on_answered(void *context, const char *failure, bool lasting)
{
    (void)lasting;
    probe_t *self = context;
    bytes_t answer = {buf_text(&self->answer), self->answer.size};
    probe_result_t result = {.kind = SERVER_UNKNOWN};
    if (!failure && exchange_status(self->exchange) < 500)
        result = probe_read(self->arena, answer, self->name);
    if (result.kind == SERVER_OTHER && self->kind < SERVER_LISTING)
        ask(self, self->kind + 1);
    else
        finish(self, result);
}

static void ask(probe_t *self, server_kind_t kind)
{
    static const exchange_ops_t ops = {on_data, on_answered};
    exchange_destroy(&self->exchange);
    buf_free(&self->answer);
    self->kind = kind;
    const char *path = kind == SERVER_OLLAMA      ? "/api/ps"
                       : kind == SERVER_LLAMA_CPP ? "/props"
                                                  : "/v1/models";
    self->request.url = ARENA_CONCAT(self->arena, self->root, path);
    self->exchange = exchange_start(self->http, &self->request, &ops, self);
}

probe_t *probe_start(http_t *http, alarms_t *alarms, const settings_t *settings,
                     const secrets_t *secrets, server_kind_t kind, probe_fn *on_end, void *context)
{
    arena_t *arena = arena_new();
    char *root = arena_copy(arena, secrets->base_url, strcspn(secrets->base_url, "?"));
    if (text_ends(root, "/v1"))
        root[strlen(root) - strlen("/v1")] = '\0';
    const char *slash = strchr(settings->model, '/');
    probe_t *self = mem_alloc(sizeof *self);
    *self = (probe_t){
        .arena = arena,
        .http = http,
        .request = {.method = "GET",
                    .headers = attempt_headers(arena, settings->api, secrets),
                    .proxy = arena_strdup(arena, secrets->proxy),
                    .no_proxy = arena_strdup(arena, secrets->no_proxy),
                    .ca_file = arena_strdup(arena, secrets->ca_file)},
        .root = root,
        .name = arena_strdup(arena, slash ? slash + 1 : settings->model),
        .on_end = on_end,
        .context = context,
    };
    ask(self, kind > SERVER_OTHER ? kind : SERVER_OLLAMA);
    alarm_set(&self->deadline, alarms, PATIENCE_MS, on_deadline, self);
    return self;
}

void probe_destroy(probe_t **self_p)
{
    probe_t *self = *self_p;
    if (!self)
        return;
    alarm_cancel(&self->deadline);
    exchange_destroy(&self->exchange);
    buf_free(&self->answer);
    arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}
