/* A message as it travels: a header frame, a body frame and, if it has secrets, a private frame. */
#pragma once

#include "proto/wire/types.h"

#include <czmq.h>

typedef struct {
    int64_t v;
    const char *to;
    const char *from;
    const char *type;
    int64_t id; /* of a request */
    int64_t re; /* of the request that this answers */
} header_t;

typedef struct {
    header_t header;
    msg_t msg;
    secrets_t secrets;
} envelope_t;

/* A message's frames, borrowed. A frame that the message lacks is empty. */
typedef struct {
    size_t count;
    bytes_t header;
    bytes_t body;
    bytes_t private;
} frames_t;

bytes_t frame_bytes(zframe_t *frame);
frames_t frames_of(zmsg_t *message);
size_t frames_size(frames_t self);

/* The caller owns the copy. */
NEVER_NULL zmsg_t *frames_copy(frames_t self);

/* Makes the frames in an empty buffer. `v` and `type` are filled in; `secrets` may be NULL. */
frames_t envelope_encode(buf_t *out, header_t header, const msg_t *msg, const secrets_t *secrets);

/* The same, for a body that is already encoded. The caller sets `type`. */
frames_t envelope_encode_bytes(buf_t *out, header_t header, bytes_t body);

/* Encodes as envelope_encode does, into a message for a socket, which the caller owns. */
NEVER_NULL zmsg_t *envelope_pack(header_t header, const msg_t *msg, const secrets_t *secrets);

/* Reads the first frame alone. On a wrong version it fails with the header filled in. */
int envelope_open_header(arena_t *arena, frames_t frames, header_t *header, err_t *err);

/* Reads all the frames. If only the body is at fault, it fails with the header filled in. */
int envelope_open(arena_t *arena, frames_t frames, envelope_t *envelope, err_t *err);

/* Letters, digits and - _ . only, within NAME_SIZE_MAX: safe in a path, a key and an identity. */
bool name_is_valid(const char *name);

/* Whether the host may give this name to one of its own processes, or to a client. */
bool name_is_reserved(const char *name);

/* For an executor that joins by itself: the name must be valid and not reserved. */
int name_check_standalone(const char *name, err_t *err);
