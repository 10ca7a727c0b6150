/* What each agent offered in its last answer to `initialize`, kept in this actor's store, so that a
 * prompt that it cannot take is refused without starting it. A row is named by a salted digest of
 * the agent's command, environment and program file, so a changed or upgraded agent is asked again.
 */
#pragma once

#include "actors/runtime/actor.h"

void offers_save(actor_t *actor, const secrets_t *secrets, const hosted_process_t *process);

/* Whether the agent of these secrets is known to take no images. */
bool offers_exclude_images(actor_t *actor, const secrets_t *secrets);
