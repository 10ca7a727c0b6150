/* G20: where in the log a plugin starts, in each order in which the lists of plugins can come. */
#include "actors/registry/registry.h"
#include "tests/support/solo.h"

#include <sys/resource.h>

static const char *ear = "ear";

static void set_up(void)
{
    solo_start(&registry_behaviour);
}

TestSuite(enlist, .init = set_up, .fini = solo_stop, .timeout = 60);

/* Gives the session. */
static const char *log_something(void)
{
    solo_hear("editor", (msg_t){MSG_CREATE, .create = {"made", {.cwd = "/"}}});
    solo_pass(0);
    return solo_sent(MSG_FOUND).found.session.id;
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
    solo_restart(true);
    log_something();
    prompt_with_ear();
    solo_hear("plugins", (msg_t){MSG_ENLIST, .enlist = {LIST_ONE(&ear)}});

    cr_assert_eq(start_of_ear(), 0);
}

Test(enlist, one_that_was_added_after_the_start_begins_with_its_prompt)
{
    solo_restart(true);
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

Test(enlist, a_start_that_is_cut_before_any_list_has_come_is_not_forgotten)
{
    solo_restart(true);
    log_something();
    solo_restart(true);
    solo_restart(false);
    solo_hear("plugins", (msg_t){MSG_ENLIST, .enlist = {LIST_ONE(&ear)}});

    cr_assert_eq(start_of_ear(), 0);
}

Test(enlist, a_start_that_could_not_be_saved_still_counts)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max});
    solo_restart(true);
    solo_hear("plugins", (msg_t){MSG_ENLIST, .enlist = {LIST_ONE(&ear)}});
    solo_pass(0);
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_assert_eq(solo_sent(MSG_REFUSED).refused.code, REFUSAL_UNSAVED);

    log_something();
    solo_hear("plugins", (msg_t){MSG_ENLIST, .enlist = {LIST_ONE(&ear)}});

    cr_assert_eq(start_of_ear(), 0);
}

static int64_t purged_count(void)
{
    solo_hear("editor", (msg_t){.type = MSG_PURGE});
    solo_pass(0);
    return solo_sent(MSG_PURGED).purged.sessions;
}

Test(enlist, nothing_is_purged_until_the_plugins_of_a_start_are_known)
{
    const char *session = log_something();
    solo_restart(true);
    solo_hear("editor", (msg_t){MSG_DELETE_SESSION, .delete_session.session = session});
    event_t cleared = {.type = EVENT_FILES_CLEARED};
    solo_hear("files", (msg_t){MSG_REPORT, .report = {session, .events = LIST_ONE(&cleared)}});
    for (role_t role = ROLE_REGISTRY + 1; role < kind_role.count; role++)
        solo_hear(enum_name(&kind_role, role),
                  (msg_t){MSG_WATCH, .watch = {.role = role, .since = {true, INT32_MAX}}});
    cr_assert_eq(purged_count(), 0);

    /* As it does when the config is broken. */
    solo_hear("plugins", (msg_t){.type = MSG_WATCH_PLUGINS});
    cr_assert_eq(purged_count(), 1);
}
