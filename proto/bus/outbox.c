#include "proto/bus/outbox.h"

#include <assert.h>

packet_t *packet_new_blank(const char *to)
{
    size_t size = strlen(to) + 1;
    packet_t *self = mem_check(malloc(sizeof *self + size));
    *self = (packet_t){.owner_count = 1};
    memcpy(self->to, to, size);
    return self;
}

packet_t *packet_new(header_t header, const msg_t *msg, const secrets_t *secrets)
{
    packet_t *self = packet_new_blank(header.to);
    self->frames = envelope_encode(&self->bytes, header, msg, secrets);
    return self;
}

packet_t *packet_share(packet_t *self)
{
    self->owner_count++;
    return self;
}

void packet_release(packet_t **self_p)
{
    packet_t *self = *self_p;
    assert(!self || self->owner_count > 0);
    if (self && --self->owner_count == 0) {
        buf_free(&self->bytes);
        free(self);
    }
    *self_p = NULL;
}

void outbox_add(outbox_t *self, packet_t *packet)
{
    if (self->end == self->room) {
        self->room = 2 * self->room + 8;
        self->packets = mem_check(reallocarray(self->packets, self->room, sizeof(packet_t *)));
    }
    self->packets[self->end++] = packet;
}

packet_t *outbox_take(outbox_t *self)
{
    if (self->first < self->end)
        return self->packets[self->first++];
    self->first = self->end = 0;
    return NULL;
}

size_t outbox_count(const outbox_t *self)
{
    return self->end - self->first;
}

void outbox_truncate(outbox_t *self, size_t count)
{
    while (outbox_count(self) > count)
        packet_release(&self->packets[--self->end]);
}

void outbox_free(outbox_t *self)
{
    outbox_truncate(self, 0);
    free(self->packets);
    *self = (outbox_t){0};
}
