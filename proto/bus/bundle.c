#include "proto/bus/bundle.h"

#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/codec/unpack.h"

enum {
    MESSAGE_SIZE_MAX = 4 * KIB,
    BUNDLE_SIZE_MAX = 64 * KIB,
    SMALL_MAP = 0x80, /* in msgpack */
};

/* Messages that will travel together. */
typedef struct parcel {
    LIST_OF(void *) packets;
    size_t size;
    struct parcel *next;
} parcel_t;

static int add_bytes(void *buf, const char *data, size_t size)
{
    buf_add(buf, data, size);
    return 0;
}

static packet_t *wrap(const parcel_t *parcel, const char *from)
{
    packet_t *first = *parcel->packets.items;
    if (parcel->packets.count == 1)
        return first;
    packet_t *bundle = packet_new_blank(first->to);
    buf_t body = {0};
    buf_grow(&body, parcel->size);
    msgpack_packer packer = {&body, add_bytes};
    msgpack_pack_array(&packer, 2 * parcel->packets.count);
    LIST_EACH (item, &parcel->packets) {
        packet_t *packet = *item;
        msgpack_pack_bin_with_body(&packer, packet->frames.header.data, packet->frames.header.size);
        msgpack_pack_bin_with_body(&packer, packet->frames.body.data, packet->frames.body.size);
        packet_release(&packet);
    }
    header_t header = {.to = bundle->to, .from = from, .type = BUNDLE_TYPE};
    bundle->frames = envelope_encode_bytes(&bundle->bytes, header, (bytes_t){body.data, body.size});
    buf_free(&body);
    return bundle;
}

/* A private part stays out, so that the broker can tell it from what the tap may see. */
static size_t room_taken(frames_t frames)
{
    size_t size = frames_size(frames);
    return frames.count == 2 && size <= MESSAGE_SIZE_MAX ? size : BUNDLE_SIZE_MAX;
}

void bundle_outbox(outbox_t *outbox, const char *from, arena_t *arena)
{
    if (outbox_count(outbox) < 2)
        return;
    map_t *latest = map_new(); /* the parcel for each name */
    parcel_t *first = NULL, **end = &first;
    for (packet_t *packet; (packet = outbox_take(outbox));) {
        size_t size = room_taken(packet->frames);
        parcel_t *parcel = map_get(latest, packet->to);
        if (!parcel || parcel->size + size > BUNDLE_SIZE_MAX) {
            parcel = *end = arena_alloc(arena, sizeof *parcel);
            end = &parcel->next;
            if (name_is_valid(packet->to) && !text_equal(packet->to, NAME_BROKER))
                map_put(latest, packet->to, parcel);
        }
        parcel->size += size;
        *LIST_PUSH(arena, &parcel->packets) = packet;
    }
    for (const parcel_t *parcel = first; parcel; parcel = parcel->next)
        outbox_add(outbox, wrap(parcel, from));
    map_destroy(&latest, NULL);
}

/* Any other body is a map, which spares most messages a second reading of their header. */
bool bundle_is(arena_t *arena, frames_t frames)
{
    header_t header;
    err_t err;
    return frames.body.size && (*frames.body.data & 0xf0) != SMALL_MAP &&
           envelope_open_header(arena, frames, &header, &err) == 0 &&
           text_equal(header.type, BUNDLE_TYPE);
}

bundle_t bundle_open(arena_t *arena, frames_t frames)
{
    msgpack_object body;
    err_t err;
    if (unpack(arena, frames.body, &body, &err) != 0 || body.type != MSGPACK_OBJECT_ARRAY)
        return (bundle_t){0};
    return (bundle_t){body.via.array.ptr, body.via.array.size / 2};
}

bool bundle_next(bundle_t *self, frames_t *frames)
{
    const msgpack_object *parts = self->parts;
    if (!self->left || parts[0].type != MSGPACK_OBJECT_BIN || parts[1].type != MSGPACK_OBJECT_BIN)
        return false;
    *frames = (frames_t){.count = 2,
                         .header = {parts[0].via.bin.ptr, parts[0].via.bin.size},
                         .body = {parts[1].via.bin.ptr, parts[1].via.bin.size}};
    *self = (bundle_t){parts + 2, self->left - 1};
    return true;
}
