#include "tests/unit/model/wire.h"

#include "tests/support/pluck.h"

#include <stdlib.h>

struct exchange {
    const exchange_ops_t *ops;
    void *context;
};

wire_t wire;

exchange_t *exchange_start(http_t *http, const http_request_t *request, const exchange_ops_t *ops,
                           void *context)
{
    (void)http;
    cr_assert_null(wire.open);
    bytes_t body = request->long_body ? rope_join(request->long_body, test_arena()) : request->body;
    wire = (wire_t){.open = mem_alloc(sizeof *wire.open),
                    .url = arena_strdup(test_arena(), request->url),
                    .headers = str_list_join(&request->headers, "\n", test_arena()),
                    .body = arena_copy(test_arena(), body.data, body.size),
                    .long_body = request->long_body};
    *wire.open = (exchange_t){ops, context};
    return wire.open;
}

void exchange_destroy(exchange_t **self_p)
{
    if (*self_p)
        wire.open = NULL;
    free(*self_p);
    *self_p = NULL;
}

int exchange_status(const exchange_t *self)
{
    cr_assert_eq(self, wire.open);
    return wire.status;
}

const char *exchange_header(const exchange_t *self, const char *name)
{
    cr_assert_eq(self, wire.open);
    return json_str(json_parse_object(test_arena(), wire.reply_headers), name);
}

void wire_send(const char *data, size_t size)
{
    if (!wire.status)
        wire.status = 200;
    if (wire.open && size && !wire.open->ops->on_data(wire.open->context, (bytes_t){data, size}))
        wire_end(NULL, false);
}

void wire_end(const char *failure, bool lasting)
{
    if (wire.open)
        wire.open->ops->on_end(wire.open->context, failure, lasting);
}
