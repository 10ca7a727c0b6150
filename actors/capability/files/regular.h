/* Opens the file that a call names, without ever blocking on a FIFO or opening a device. */
#pragma once

#include "actors/capability/lib/job/capability.h"

#include <sys/stat.h>

/* The largest file that write and edit handle. Any size can be read. */
enum { CHANGED_SIZE_MAX = 128 * MIB };

/* Opens a regular file for reading, through no link, and returns its descriptor. Anything else is
 * an error, whose number is ENOENT if nothing is there. */
int regular_open(const place_t *place, struct stat *info, err_t *err);

/* Reads all of a regular file, if it is within CHANGED_SIZE_MAX. */
int regular_load(arena_t *arena, const place_t *place, struct stat *info, bytes_t *content,
                 err_t *err);

/* A number that changes whenever the file's content or metadata does. It is never 0. */
int64_t regular_stamp(const struct stat *info);

/* The bytes without a leading byte order mark. */
bytes_t regular_without_bom(bytes_t content);
