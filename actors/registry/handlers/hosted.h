/* Sessions that host an outside agent: what cannot be asked of them, and their bookmarks. */
#pragma once

#include "actors/registry/db/context.h"

receive_fn on_relay;

/* Refuses the request if the session, as `setup` would leave it, or the prompt, unless that is
 * NULL, has something that cannot be enforced on its agent. */
bool hosted_allows(registry_t *self, const envelope_t *in, const session_t *session,
                   const setup_t *setup, const prompt_msg_t *prompt);
