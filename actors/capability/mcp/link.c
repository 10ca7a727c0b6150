/* A link's row and its outbox, which the protocol and the transports build on. */
#include "actors/capability/mcp/transport.h"
#include "proto/base/text.h"
#include "store/config/redact.h"

#include <stdarg.h>
#include <stdio.h>

FIELDS_FUNCTION(link_row, link_row_t, LINK_ROW_FIELDS(AS_FIELD))
const kind_t kind_link_row = RECORD_KIND(link_row, link_row_t);

const char *link_key(const link_t *self)
{
    return arena_printf(self->links->actor->scratch, PREFIX_LINK "%s", self->row.id);
}

void link_save(link_t *self)
{
    if (self->shut)
        return;
    if (!self->holding)
        self->row.offset = self->taken;
    store_put(self->links->actor->store, link_key(self), &kind_link_row, &self->row);
    self->unsaved = true;
}

void link_fail(link_t *self, const char *format, ...)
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
    alarm_cancel(&self->patience);
    self->links->ops->on_change(self);
}

const char *link_quote(const link_t *self, arena_t *arena, const char *text)
{
    return redact_line(arena, self->server, redact_keys(arena, self->secrets, text));
}

/* The outbox. */

letter_t *link_write(link_t *self, int64_t number, const char *method, buf_t *text)
{
    arena_t *arena = arena_new();
    letter_t *letter = arena_alloc(arena, sizeof *letter);
    *letter = (letter_t){arena, number, .method = method, .text = buf_finish(text, arena)};
    STAILQ_INSERT_TAIL(&self->outbox, letter, next);
    link_save(self);
    return letter;
}

void link_discard(link_t *self, letter_t *letter)
{
    STAILQ_REMOVE(&self->outbox, letter, letter, next);
    arena_destroy(&(arena_t *){letter->arena});
}

void link_abandon(link_t *self, int64_t id)
{
    letter_t *letter = STAILQ_FIRST(&self->outbox);
    while (letter && letter->number != id)
        letter = STAILQ_NEXT(letter, next);
    if (letter)
        link_discard(self, letter);
    if (!self->shut && self->transport->abandon)
        self->transport->abandon(self, id);
}
