/* The program that sends one notification as the config's `notify` says: the user's command, or for
 * a url the poster. `hooks` runs it under a keeper, and `doctor` directly. */
#pragma once

#include "proto/wire/types.h"

/* Its input is a JSON object, so that no list of processes shows the url. It exits 0, or says why
 * not on stderr and exits 1, or with POSTER_REFUSED if a repeat would fail too. */
#define POSTER_PROGRAM "poster"

enum { POSTER_REFUSED = 2, NOTIFIER_LIMIT_MS = 60000 };

typedef struct {
    str_list_t argv;
    bytes_t input;
} notifier_run_t;

static inline bool notifier_is_set(const notifier_t *self)
{
    return self->command || self->url;
}

/* `poster` is that program's path. `session` is NULL for a notification that is about no session.
 */
notifier_run_t notifier_run(arena_t *arena, const secrets_t *secrets, const char *poster,
                            const char *session, const notification_t *notification);

/* Why that failed, on one line and with no secret: from what it printed, and from an `outcome`
 * such as "exited with status 3". */
NEVER_NULL const char *notifier_failure(arena_t *arena, const secrets_t *secrets,
                                        const char *outcome, bytes_t printed);
