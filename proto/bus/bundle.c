#include "proto/bus/bundle.h"

#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/codec/unpack.h"

enum {
    MESSAGE_SIZE_MAX = 4 * KIB,
    BUNDLE_SIZE_MAX = 64 * KIB,
    FIXMAP = 0x80, /* msgpack's first byte for a map of up to 15 members, less their count */
};

/* The messages of one future bundle. */
typedef struct batch {
    LIST_OF(void *) packets;
    size_t size;
    struct batch *next;
} batch_t;

static int add_bytes(void *buf, const char *data, size_t size)
{
    buf_add(buf, data, size);
    return 0;
}

static packet_t *wrap(const batch_t *batch, const char *from)
{
    packet_t *first = *batch->packets.items;
    if (batch->packets.count == 1)
        return first;
    packet_t *bundle = packet_new_blank(first->to);
    buf_t body = {0};
    buf_grow(&body, batch->size);
    msgpack_packer packer = {&body, add_bytes};
    msgpack_pack_array(&packer, 2 * batch->packets.count);
    LIST_EACH (item, &batch->packets) {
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

/* The room that a message takes in a bundle. A large message fills one, and so travels alone, as
 * does one with a private frame, which the broker must keep from the tap. */
static size_t room_taken(frames_t frames)
{
    size_t size = frames_size(frames);
    return frames.count == 2 && size <= MESSAGE_SIZE_MAX ? size : BUNDLE_SIZE_MAX;
}

void bundle_outbox(outbox_t *outbox, const char *from, arena_t *arena)
{
    if (outbox_count(outbox) < 2)
        return;
    map_t *latest = map_new(); /* by receiver: the batch being filled */
    batch_t *first = NULL, **end = &first;
    for (packet_t *packet; (packet = outbox_take(outbox));) {
        size_t size = room_taken(packet->frames);
        batch_t *batch = map_get(latest, packet->to);
        if (!batch || batch->size + size > BUNDLE_SIZE_MAX) {
            batch = *end = arena_alloc(arena, sizeof *batch);
            end = &batch->next;
            if (name_is_valid(packet->to) && !text_equal(packet->to, NAME_BROKER))
                map_put(latest, packet->to, batch);
        }
        batch->size += size;
        *LIST_PUSH(arena, &batch->packets) = packet;
    }
    for (const batch_t *batch = first; batch; batch = batch->next)
        outbox_add(outbox, wrap(batch, from));
    map_destroy(&latest, NULL);
}

/* Every other message's body is a map, so most headers need not be decoded twice. */
bool bundle_is(arena_t *arena, frames_t frames)
{
    header_t header;
    err_t err;
    return frames.body.size && (*frames.body.data & 0xf0) != FIXMAP &&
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
