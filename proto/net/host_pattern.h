/* The pattern of a rule for hosts: HOST or HOST:PORT, with * for any part of a name or for the
 * port. It is read as a destination is, so no spelling of either makes a difference. */
#pragma once

#include "proto/net/destination.h"

typedef struct {
    const char *host;
    int port; /* 0 for any */
    bool has_wildcard;
} host_pattern_t;

int host_pattern_parse(arena_t *arena, const char *text, host_pattern_t *self, err_t *err);

/* `host` is in the spelling of a destination's. */
bool host_pattern_matches(const host_pattern_t *self, const char *host, int port);

/* For rule_check: why the pattern can match nothing, in words that follow `the rule "..."`. NULL if
 * it is sound. */
const char *host_pattern_flaw(arena_t *arena, const char *text);
