/* Which clients are attached to which sessions, and the list of MCP servers that they share.
 * Attachments are kept only in memory: clients attach again whenever they reconnect, and are pinged
 * before another client is refused on their account. */
#pragma once

#include "actors/registry/db/context.h"

typedef struct attachments attachments_t;

receive_fn on_attach, on_detach, on_await_vacancy, on_welcome;

void attachments_open(registry_t *registry);

/* After each batch: forgets the clients that are gone, and answers those who waited to know. */
void attachments_review(attachments_t *self);
