#include "tests/unit/files/rig.h"

TestSuite(instructions, .init = rig_start, .fini = rig_stop, .timeout = 60);

Test(instructions, are_not_logged_if_the_keys_to_mask_are_lost)
{
    test_write("AGENTS.md", "Use " RIG_KEY);
    turn_t turn = {.turn = 3, .pending[PREP_FOLDER] = true};
    session_t session = {.id = "s",
                         .cwd = test_path(""),
                         .root = test_path(""),
                         .mode = MODE_ASK,
                         .turns = LIST_ONE(&turn)};
    rig_tell(&(work_t){.session = session, .secrets = "lost"});

    event_t event = rig_await();
    cr_assert_eq(event.type, EVENT_TURN_ENDING);
    ASSERT_HAS(event.turn_ending.message, "send the prompt again");
}
