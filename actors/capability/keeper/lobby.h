/* The standbys that wait for errands, one under each post's name. */
#pragma once

#include "actors/capability/keeper/standby.h"
#include "proto/base/alarm.h"
#include "proto/base/map.h"

typedef struct {
    alarms_t *alarms;
    arena_t *scratch;
    map_t *waiting;
} lobby_t;

void lobby_close(lobby_t *self);

/* Has one wait so long for such an errand. False if it cannot be started. If it is dismissed and
 * `claim` names a file that is still blank, that goes too. */
bool lobby_expect(lobby_t *self, const post_t *post, const errand_t *errand, const char *claim,
                  int64_t life_ms);
void lobby_dismiss(lobby_t *self, const char *name);

/* Gives the claim to the one that waits for such an errand, or else to a new one. Returns its pid,
 * which is the caller's to reap, or -1. */
pid_t lobby_hand_over(lobby_t *self, const post_t *post, const errand_t *errand, const char *claim,
                      int claim_fd, err_t *err);
