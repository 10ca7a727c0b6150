#include "tests/bench/reader.h"

#include "proto/net/http.h"
#include "proto/os/file.h"
#include "tests/bench/model.h"
#include "tests/bench/rig.h"

#define BEFORE_TOKEN "\"content\":\""

struct reader {
    http_t *http;
    LIST_OF(void *) exchanges;
    samples_t *const *delays;
};

/* A token that is split between two reads is not counted. */
static bool on_data(void *context, bytes_t data)
{
    samples_t *delays = *((reader_t *)context)->delays;
    for (const char *at = data.data; delays && (at = strstr(at, BEFORE_TOKEN));) {
        at += strlen(BEFORE_TOKEN);
        if (strspn(at, "0123456789abcdef") == MODEL_TOKEN_SIZE)
            samples_add(delays, model_token_age_ms(at));
    }
    return true;
}

static void on_end(void *context, const char *failure, bool lasting)
{
    (void)context, (void)lasting;
    rig_fail("a stream ended: %s", failure ? failure : "the model closed it");
}

reader_t *reader_new(int64_t count, int64_t round_ms, samples_t *const *delays)
{
    static const exchange_ops_t ops = {on_data, on_end};
    file_raise_limit();
    reader_t *self = arena_alloc(rig.arena, sizeof *self);
    *self = (reader_t){http_new(client_poller(rig.client), &rig.peer->alarms), .delays = delays};
    http_request_t request = {.url = ARENA_CONCAT(rig.arena, rig.model_url, "/" MODEL_STREAMS)};
    while (count-- > 0)
        *LIST_PUSH(rig.arena, &self->exchanges) = exchange_start(self->http, &request, &ops, self);
    http_set_round(self->http, round_ms);
    return self;
}

void reader_destroy(reader_t **self_p)
{
    reader_t *self = *self_p;
    LIST_EACH (exchange, &self->exchanges)
        exchange_destroy(&(exchange_t *){*exchange});
    http_destroy(&self->http);
    *self_p = NULL;
}
