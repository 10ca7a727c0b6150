#include "proto/bundle.h"

#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/unpack.h"

enum {
    /* A few messages go sooner as they are. */
    OUTBOX_COUNT_MIN = 8,
    MESSAGE_SIZE_MAX = 4 * KIB,
    BUNDLE_SIZE_MAX = 64 * KIB,
    SMALL_MAP = 0x80, /* in msgpack */
};

/* Messages that will travel together. */
typedef struct parcel {
    header_t header;
    LIST_OF(void *) messages;
    size_t size;
    struct parcel *next;
} parcel_t;

static int add_bytes(void *buf, const char *data, size_t size)
{
    buf_add(buf, data, size);
    return 0;
}

static zmsg_t *wrap(const parcel_t *parcel)
{
    if (parcel->messages.count == 1)
        return *parcel->messages.items;
    buf_t body = {0};
    msgpack_packer packer = {&body, add_bytes};
    msgpack_pack_array(&packer, 2 * parcel->messages.count);
    LIST_EACH (item, &parcel->messages) {
        zmsg_t *message = *item;
        for (zframe_t *frame = zmsg_first(message); frame; frame = zmsg_next(message))
            msgpack_pack_bin_with_body(&packer, zframe_data(frame), zframe_size(frame));
        zmsg_destroy(&message);
    }
    header_t header = {.to = parcel->header.to, .from = parcel->header.from, .type = BUNDLE_TYPE};
    zmsg_t *frames = envelope_pack_bytes(header, (bytes_t){body.data, body.size});
    buf_free(&body);
    return frames;
}

/* A private part stays out, so that the broker can tell it from what the tap may see. */
static size_t room_taken(zmsg_t *message)
{
    size_t size = zmsg_content_size(message);
    return zmsg_size(message) == 2 && size <= MESSAGE_SIZE_MAX ? size : BUNDLE_SIZE_MAX;
}

void bundle_outbox(zlistx_t *outbox, arena_t *arena)
{
    if (zlistx_size(outbox) < OUTBOX_COUNT_MIN)
        return;
    map_t *latest = map_new(); /* the parcel for each name */
    parcel_t *first = NULL, **end = &first;
    for (zmsg_t *message; (message = zlistx_detach(outbox, NULL));) {
        header_t header;
        err_t err;
        bool is_relayed = envelope_open_header(arena, message, &header, &err) == 0 &&
                          !text_equal(header.to, NAME_BROKER);
        size_t size = room_taken(message);
        parcel_t *parcel = is_relayed ? map_get(latest, header.to) : NULL;
        if (!parcel || parcel->size + size > BUNDLE_SIZE_MAX) {
            parcel = *end = arena_alloc(arena, sizeof *parcel);
            end = &parcel->next;
            parcel->header = header;
            if (is_relayed)
                map_put(latest, header.to, parcel);
        }
        parcel->size += size;
        *LIST_PUSH(arena, &parcel->messages) = message;
    }
    for (const parcel_t *parcel = first; parcel; parcel = parcel->next)
        zlistx_add_end(outbox, wrap(parcel));
    map_destroy(&latest, NULL);
}

/* Any other body is a map, which spares most messages a second reading of their header. */
bool bundle_is(arena_t *arena, zmsg_t *frames)
{
    zmsg_first(frames);
    bytes_t body = envelope_bytes(zmsg_next(frames));
    header_t header;
    err_t err;
    return body.size && (*body.data & 0xf0) != SMALL_MAP &&
           envelope_open_header(arena, frames, &header, &err) == 0 &&
           text_equal(header.type, BUNDLE_TYPE);
}

bundle_t bundle_open(arena_t *arena, zmsg_t *frames)
{
    msgpack_object body;
    err_t err;
    zmsg_first(frames);
    if (unpack(arena, envelope_bytes(zmsg_next(frames)), &body, &err) != 0 ||
        body.type != MSGPACK_OBJECT_ARRAY)
        return (bundle_t){0};
    return (bundle_t){body.via.array.ptr, body.via.array.size / 2};
}

zmsg_t *bundle_next(bundle_t *self)
{
    const msgpack_object *parts = self->parts;
    if (!self->left || parts[0].type != MSGPACK_OBJECT_BIN || parts[1].type != MSGPACK_OBJECT_BIN)
        return NULL;
    zmsg_t *frames = mem_check(zmsg_new());
    zmsg_addmem(frames, parts[0].via.bin.ptr, parts[0].via.bin.size);
    zmsg_addmem(frames, parts[1].via.bin.ptr, parts[1].via.bin.size);
    *self = (bundle_t){parts + 2, self->left - 1};
    return frames;
}
