/* G18: a client's first questions of a host that has started with work left from the last. */
#include "actors/registry/registry.h"
#include "tests/support/solo.h"

static void set_up(void)
{
    solo_start(&registry_behaviour);
}

TestSuite(recovery, .init = set_up, .fini = solo_stop, .timeout = 60);

static void leave_turns_open(int count)
{
    for (int i = 0; i < count; i++) {
        const char *key = FORMAT("key-%d", i);
        solo_hear("editor", (msg_t){MSG_PROMPT, .prompt = {key, .setup.cwd = "/", .text = "go"}});
    }
    solo_pass(0);
}

static void ask(void)
{
    solo_hear("editor", (msg_t){MSG_FIND, .find = {.cwd = "/", .recovered = true}});
    solo_hear("editor", (msg_t){.type = MSG_LIST_SESSIONS});
}

static int answers_in(int64_t ms)
{
    solo_pass(ms);
    return (solo_sent(MSG_FOUND).type != MSG_UNKNOWN) +
           (solo_sent(MSG_SESSIONS).type != MSG_UNKNOWN);
}

/* Leaves the batch open after the request that follows the last page. */
static void read_two_pages(role_t role)
{
    const char *name = enum_name(&kind_role, role);
    watch_msg_t watch = {.role = role, .standing = true};
    for (int page = 1; page <= 2; page++) {
        solo_hear(name, (msg_t){MSG_WATCH, .watch = watch});
        cr_assert_eq(answers_in(0), 0);
        changes_msg_t changes = solo_sent(MSG_CHANGES).changes;
        cr_assert(changes.more == (page == 1) && !changes.open);
        watch.since = (maybe_t){true, changes.since};
        watch.after = changes.next;
    }
    solo_hear(name, (msg_t){MSG_WATCH, .watch = watch});
}

Test(recovery, they_wait_until_each_role_has_read_the_last_page_of_its_work)
{
    leave_turns_open(300);
    solo_restart(true);
    ask();

    read_two_pages(ROLE_COORDINATOR);
    read_two_pages(ROLE_FILES);
    cr_assert_eq(answers_in(0), 2);
}

Test(recovery, the_find_that_comes_before_a_stop_does_not_wait)
{
    leave_turns_open(1);
    solo_restart(true);
    solo_hear("editor", (msg_t){MSG_FIND, .find.cwd = "/"});

    cr_assert_eq(answers_in(0), 1);
}

Test(recovery, they_wait_only_so_long_for_a_role_that_does_not_come)
{
    leave_turns_open(1);
    solo_restart(true);
    ask();

    cr_assert_eq(answers_in(SECOND_MS), 0);
    cr_assert_eq(answers_in(2 * SECOND_MS), 2);
    cr_assert_eq(answers_in(SECOND_MS), 0);
}

Test(recovery, they_do_not_wait_if_no_work_was_left_or_only_the_registry_is_new)
{
    solo_restart(true);
    leave_turns_open(1);
    ask();
    cr_assert_eq(answers_in(0), 2);

    solo_restart(false);
    ask();
    cr_assert_eq(answers_in(0), 2);
}
