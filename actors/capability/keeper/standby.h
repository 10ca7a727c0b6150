/* A keeper that has its orders, and can do nothing until it is handed its claim. So one may be
 * started before its command is sure to run. It leaves by itself if its actor does. */
#pragma once

#include "actors/capability/keeper/errand.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    int socket;
    buf_t orders;
} standby_t;

typedef struct {
    const char *program;
    const char *name; /* for `ps` */
    const char *bell;
    const char *stream; /* the folder, if the errand streams */
} post_t;

int standby_start(standby_t *self, arena_t *arena, const post_t *post, const errand_t *errand,
                  err_t *err);

/* It would have been started just so for this errand. */
bool standby_suits(const standby_t *self, arena_t *arena, const post_t *post,
                   const errand_t *errand);

/* Either ends the standby. After the first its process is the caller's to reap; if that has died,
 * the claim stays blank. */
void standby_release(standby_t *self, const post_t *post, const errand_t *errand, int claim_fd);
void standby_dismiss(standby_t *self);
