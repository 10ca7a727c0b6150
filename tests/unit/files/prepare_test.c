#include "tests/unit/files/rig.h"

#include <sys/stat.h>

TestSuite(prepare, .init = rig_start, .fini = rig_stop, .timeout = 60);

static event_t prepare(const char *folder, bool instructed)
{
    turn_t turn = {.turn = 3, .pending[PREP_FOLDER] = true};
    rig_tell(&(work_t){.session = {.id = "s",
                                   .cwd = test_path(folder),
                                   .root = test_path(""),
                                   .mode = MODE_ASK,
                                   .instructed = instructed,
                                   .turns = LIST_ONE(&turn)}});
    event_t event = rig_await();
    cr_assert_eq(event.turn, 3);
    return event;
}

static const char *instructions(const char *folder)
{
    event_t event = prepare(folder, false);
    cr_assert_eq(event.type, EVENT_TURN_PREPARED);
    return event.turn_prepared.instructions;
}

Test(prepare, gives_the_instructions_from_the_root_down_to_the_folder_once)
{
    test_write(test_outside("AGENTS.md"), "above");
    test_write("AGENTS.md", "\uFEFFtop\r\ncaf\xe9\r\n");
    test_write("CLAUDE.md", "passed over");
    test_write("a/b/CLAUDE.md", "near");
    test_write("a/b/c/AGENTS.md", "below");
    ASSERT_TEXT(instructions("a/b"), FORMAT("Instructions from %s:\n\ntop\ncaf\uFFFD\n\n"
                                            "Instructions from %s:\n\nnear\n",
                                            test_path("AGENTS.md"), test_path("a/b/CLAUDE.md")));
    cr_assert_null(prepare("a/b", true).turn_prepared.instructions);
}

Test(prepare, takes_only_regular_files_and_follows_a_link_only_to_notes)
{
    test_write(test_outside("key"), "secret");
    test_write(test_outside("notes.md"), "shared");
    test_write("a/AGENTS.md/x", "");
    cr_assert_eq(mkfifo(test_path("AGENTS.md"), 0600), 0);
    cr_assert_eq(symlink(test_outside("key"), test_path("CLAUDE.md")), 0);
    test_write("prod.env", "secret");
    cr_assert_eq(symlink("../prod.env", test_path("a/CLAUDE.md")), 0);
    cr_assert_null(instructions("a"));
    cr_assert_eq(unlink(test_path("a/CLAUDE.md")), 0);
    cr_assert_eq(symlink(test_outside("notes.md"), test_path("a/CLAUDE.md")), 0);
    ASSERT_HAS(instructions("a"), "shared");
}

Test(prepare, cuts_instructions_that_are_too_long)
{
    test_write("AGENTS.md", FORMAT("%01000000d", 0));
    test_write("a/AGENTS.md", "near");
    const char *text = instructions("a");
    cr_assert_lt(strlen(text), 65 * KIB);
    ASSERT_HAS(text, "too long to include");
    ASSERT_HAS(text, "near");
}

/* G5 */
Test(prepare, a_missing_folder_fails_the_turn_and_is_named)
{
    event_t event = prepare("gone", true);
    cr_assert_eq(event.type, EVENT_TURN_ENDING);
    cr_assert_eq(event.turn_ending.status, TURN_FAILED);
    ASSERT_HAS(event.turn_ending.message, test_path("gone"));
}
