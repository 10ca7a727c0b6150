/* The proxy of a command in the sandbox, as `shell` sees it. Like keeper.h, this is contact with
 * files, for which a simulation stands in. A host that begins to wait counts as a change of the
 * command. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "actors/proxy/protocol.h"
#include "proto/net/destination.h"

typedef struct {
    const char *text; /* as the proxy put it */
    destination_t destination;
} host_question_t;

typedef LIST_OF(host_question_t) host_questions_t;

/* The hosts that wait. One that has just been answered may still be among them. */
host_questions_t proxy_questions(keepers_t *keepers, arena_t *arena, const char *id);

/* `refusal` is NULL to allow the host. A repeat does no harm. */
void proxy_answer(keepers_t *keepers, const char *id, const host_question_t *question,
                  const char *refusal);

/* For the model: a line on each of the latest hosts that were refused, or were never answered. */
str_list_t proxy_refusals(keepers_t *keepers, arena_t *arena, const char *id);
