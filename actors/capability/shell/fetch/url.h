/* A URL that may be fetched. Its text is made again from the parts that were checked, so no other
 * reader can find another host in it. */
#pragma once

#include "proto/net/destination.h"

enum { URL_SIZE_MAX = 8 * KIB, HTTP_PORT = 80, HTTPS_PORT = 443 };

typedef struct {
    const char *text; /* printable ASCII, with no fragment */
    destination_t destination;
} url_t;

int url_parse(arena_t *arena, const char *text, url_t *self, err_t *err);
