#include "tools/client/sessions/search.h"

bool search_is_running(const search_t *self)
{
    return self->client != NULL;
}

void search_stop(search_t *self)
{
    exchange_cancel(&self->exchange);
    self->client = NULL;
}

static exchange_fn on_page;

static void ask(search_t *self)
{
    query_t query = {.msg = {MSG_SEARCH, .search = self->query}};
    client_send(self->client, &self->exchange, &query, on_page, self);
}

static void on_page(void *context, const envelope_t *in, const err_t *err)
{
    search_t *self = context;
    if (!err && in->msg.hits.hits.count)
        self->ops->on_hits(self->context, &in->msg.hits.hits);
    if (!search_is_running(self))
        return;
    self->query.before = err ? 0 : in->msg.hits.next;
    if (self->query.before) {
        ask(self);
    } else {
        search_stop(self);
        self->ops->on_end(self->context, err);
    }
}

void search_start(search_t *self, client_t *client, search_msg_t query, const search_ops_t *ops,
                  void *context)
{
    *self = (search_t){client, ops, context, .query = query};
    ask(self);
}
