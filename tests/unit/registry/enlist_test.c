/* G20: where in the log a plugin starts, in each order in which the lists of plugins can come. */
#include "actors/registry/registry.h"
#include "tests/support/solo.h"

static actor_t *registry;
static const char *ear = "ear";

static void set_up(void)
{
    registry = solo_start(&registry_behaviour);
}

TestSuite(enlist, .init = set_up, .fini = solo_stop, .timeout = 60);

static void log_something(void)
{
    solo_hear("editor", (msg_t){MSG_CREATE, .create = {"made", {.cwd = "/"}}});
    solo_pass(0);
}

/* Gives the seq that its events come after. */
static int64_t prompt_with_ear(void)
{
    prompt_msg_t prompt = {.key = "k", .setup.cwd = "/", .text = "go", .plugins = LIST_ONE(&ear)};
    solo_hear("editor", (msg_t){MSG_PROMPT, .prompt = prompt});
    solo_pass(0);
    int64_t after = solo_sent(MSG_ACCEPTED).accepted.after;
    cr_assert_gt(after, 0);
    return after;
}

static int64_t start_of_ear(void)
{
    solo_hear("plugins", (msg_t){.type = MSG_WATCH_PLUGINS});
    solo_pass(0);
    plugin_row_list_t rows = solo_sent(MSG_PLUGINS).plugins.plugins;
    cr_assert_eq(rows.count, 1);
    return rows.items->after;
}

Test(enlist, a_prompt_that_is_first_at_the_start_of_a_host_gives_all_since_that_start)
{
    registry->host_start = true;
    log_something();
    prompt_with_ear();
    solo_hear("plugins", (msg_t){MSG_ENLIST, .enlist = {LIST_ONE(&ear)}});

    cr_assert_eq(start_of_ear(), 0);
}

Test(enlist, one_that_was_added_after_the_start_begins_with_its_prompt)
{
    registry->host_start = true;
    solo_hear("plugins", (msg_t){.type = MSG_ENLIST});
    log_something();
    int64_t after = prompt_with_ear();

    cr_assert_eq(start_of_ear(), after);
}

Test(enlist, a_registry_that_replaces_another_gives_nothing_from_before_the_prompt)
{
    log_something();
    int64_t after = prompt_with_ear();

    cr_assert_eq(start_of_ear(), after);
}
