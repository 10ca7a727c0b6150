#include "tests/unit/registry/driver.h"

#include "actors/registry/registry.h"
#include "proto/session/session.h"

registry_t *registry;
const char *id;

void hear(const char *from, msg_t msg)
{
    solo_hear(from, msg);
    solo_pass(0);
}

session_t state(void)
{
    session_t session;
    cr_assert_eq(catalog_session(registry, id, &session), ROW_FOUND);
    return *(session_t *)record_copy(test_arena(), &kind_session, &session);
}

void queue_turn(rules_t rules)
{
    registry = solo_start(&registry_behaviour)->state;
    hear("editor", (msg_t){MSG_PROMPT, .prompt = {"key", .setup.cwd = "/", .settings.rules = rules,
                                                  .text = "go"}});
    id = solo_sent(MSG_ACCEPTED).accepted.session;
}

void lease_turn(void)
{
    session_t session = state();
    int64_t turn = session_current(&session)->turn;
    hear("executor-1", (msg_t){MSG_CLAIM, .claim = {id, turn, session.epoch, .instance = "1"}});
}

void step(event_t event)
{
    hear("executor-1",
         (msg_t){MSG_STEP, .step = {id, state().epoch, state().position, LIST_ONE(&event)}});
}

void call(const char *name, const char *input)
{
    step((event_t){EVENT_TOOL_CALLED, .tool_called = {.name = name, .input = input}});
}

event_list_t events_of(str_t type)
{
    hear("editor", (msg_t){MSG_FOLLOW, .follow = {id, .types = LIST_ONE(&type)}});
    return solo_sent(MSG_PAGE).page.events;
}

void complete_turn(void)
{
    step((event_t){EVENT_TURN_ENDED, .turn_ended.status = TURN_COMPLETED});
}
