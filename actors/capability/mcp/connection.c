/* A connection's stored row and its outbox, which the protocol and the transports build on. */
#include "actors/capability/mcp/transport.h"
#include "proto/base/text.h"
#include "store/config/redact.h"

#include <stdarg.h>
#include <stdio.h>

FIELDS_FUNCTION(connection_row, connection_row_t, CONNECTION_ROW_FIELDS(AS_FIELD))
const kind_t kind_connection_row = RECORD_KIND(connection_row, connection_row_t);

const char *connection_key(const connection_t *self)
{
    return arena_printf(self->pool->actor->scratch, PREFIX_CONNECTION "%s", self->row.id);
}

void connection_save(connection_t *self)
{
    if (self->shut)
        return;
    if (!self->answer_unlogged)
        self->row.offset = self->taken;
    if (self->row.served < self->taken)
        self->row.served = self->taken;
    store_put(self->pool->actor->store, connection_key(self), &kind_connection_row, &self->row);
    self->uncommitted = true;
}

void connection_fail(connection_t *self, const char *format, ...)
{
    if (self->failure)
        return;
    char failure[sizeof(err_t)];
    va_list args;
    va_start(args, format);
    vsnprintf(failure, sizeof failure, format, args);
    va_end(args);
    self->failure = text_repaired(self->arena, failure, strlen(failure));
    self->asked = 0;
    alarm_cancel(&self->timeout);
    self->pool->ops->on_change(self);
}

const char *connection_quote(const connection_t *self, arena_t *arena, const char *text)
{
    return redact_line(arena, self->server, redact_keys(arena, self->secrets, text));
}

/* The outbox. */

outgoing_t *connection_write(connection_t *self, int64_t number, const char *method, buf_t *text)
{
    arena_t *arena = arena_new();
    outgoing_t *message = arena_alloc(arena, sizeof *message);
    *message = (outgoing_t){arena, number, .method = method, .text = buf_finish(text, arena)};
    STAILQ_INSERT_TAIL(&self->outbox, message, next);
    connection_save(self);
    return message;
}

void connection_discard(connection_t *self, outgoing_t *message)
{
    STAILQ_REMOVE(&self->outbox, message, outgoing, next);
    arena_destroy(&(arena_t *){message->arena});
}

void connection_abandon(connection_t *self, int64_t id)
{
    outgoing_t *message = STAILQ_FIRST(&self->outbox);
    while (message && message->number != id)
        message = STAILQ_NEXT(message, next);
    if (message)
        connection_discard(self, message);
    if (!self->shut && self->transport->abandon)
        self->transport->abandon(self, id);
}
