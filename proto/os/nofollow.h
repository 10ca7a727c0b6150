/* Reaches a real path without following a link in any of its names. A path that was real when it
 * was checked is then opened as that file or not at all, whatever a command has swapped meanwhile.
 * A failure sets errno, which for a link on the way is ELOOP or ENOTDIR. */
#pragma once

#include "proto/base/arena.h"

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

/* A descriptor, or -1. It does not wait for a FIFO's other end. */
int nofollow_open(const char *real, int flags);

/* A path for the same entry that leads through its folder, which stays open until the arena is
 * freed; or NULL. The entry itself may be missing, or be a link. */
const char *nofollow_pin(arena_t *arena, const char *real);

int nofollow_chmod(const char *real, mode_t mode);

/* The time by the coarse clock that stamps files. A change made just before may have the same time,
 * unless `waits` is set, which sleeps until the clock's next tick. */
struct timespec nofollow_now(bool waits);

/* Whether `path`, from this open folder, leads through no link, and each of its names has stood for
 * the same file since that time. If so, another program that opened the path meanwhile got that
 * file. */
bool nofollow_is_settled(int folder, const char *path, struct timespec since);
