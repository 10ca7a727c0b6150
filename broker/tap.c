#include "broker/tap.h"

#include <assert.h>
#include <stdatomic.h>

/* ZeroMQ bounds each reader's queue by a count, which is enough for small messages. Large ones are
 * bounded by their total size, for all readers together, since they share one copy. */
enum { QUEUE_COUNT_MAX = 10000, SMALL_SIZE_MAX = 4 * KIB, LARGE_SIZE_MAX = 64 * MIB };

typedef struct {
    size_t size;
    char data[];
} copy_t;

/* Bytes of large frames in flight. ZeroMQ's thread frees them, perhaps after the socket is
 * closed. */
static atomic_size_t large_size;

zsock_t *tap_publisher_new(void)
{
    zsock_t *socket = mem_check(zsock_new(ZMQ_XPUB));
    zsock_set_sndhwm(socket, QUEUE_COUNT_MAX);
    zsock_set_rcvtimeo(socket, 0);
    return socket;
}

/* What a frame adds to `large_size`. */
static size_t large_part(size_t size)
{
    return size > SMALL_SIZE_MAX ? size : 0;
}

static void copy_free(void *data, void *object)
{
    (void)data;
    copy_t *copy = object;
    large_size -= large_part(copy->size);
    free(copy);
}

static void send_copy(zsock_t *socket, bytes_t frame, int flags)
{
    copy_t *copy = mem_alloc(sizeof *copy + frame.size);
    copy->size = frame.size;
    memcpy(copy->data, frame.data, frame.size);
    large_size += large_part(frame.size);
    zmq_msg_t message;
    int result = zmq_msg_init_data(&message, copy->data, frame.size, copy_free, copy);
    assert(result == 0);
    if (zmq_msg_send(&message, zsock_resolve(socket), flags | ZMQ_DONTWAIT) < 0)
        zmq_msg_close(&message);
}

void tap_publish(zsock_t *socket, zmsg_t *frames)
{
    frames_t parts = frames_of(frames);
    if (large_size >= LARGE_SIZE_MAX &&
        (large_part(parts.header.size) || large_part(parts.body.size)))
        return;
    send_copy(socket, parts.header, ZMQ_SNDMORE);
    send_copy(socket, parts.body, 0);
}
