/* The index of the sessions that wait for review. */
#include "actors/registry/registry.h"
#include "proto/base/text.h"
#include "tests/unit/registry/driver.h"

TestSuite(reviews, .fini = solo_stop, .timeout = 60);

static session_t made(const char *name, int64_t revision)
{
    return (session_t){name, .cwd = "/", .root = "/", .mode = MODE_ASK, .revision = revision};
}

static session_t with_work(session_t session)
{
    session.worktree = (worktree_t){"troupe/branch", .base = "base"};
    return session;
}

static void save(session_t session)
{
    catalog_save_session(registry, &(event_list_t){0}, &session, 0, 1U << ROLE_COORDINATOR);
}

static void start(void)
{
    registry = solo_start(&registry_behaviour)->state;
    solo_pass(60 * SECOND_MS); /* it waits no longer for the other actors */
}

static sessions_msg_t list(list_sessions_msg_t query)
{
    hear("inbox", (msg_t){MSG_LIST_SESSIONS, .list_sessions = query});
    return solo_sent(MSG_SESSIONS).sessions;
}

Test(reviews, an_inbox_pages_through_both_kinds_in_order)
{
    enum { COUNT = 900 };
    start();
    call_t asking = {"c1", .name = "bash", .phase = CALL_ASKING, .request = "r1"};
    turn_t turn = {.turn = 1};
    for (int64_t seq = 1; seq <= COUNT; seq++) {
        session_t session = made(arena_printf(test_arena(), "s%jd", (intmax_t)seq), seq);
        if (seq % 3 == 1)
            session = with_work(session);
        if (seq % 3 == 2) {
            session.turns = (turn_list_t)LIST_ONE(&turn);
            session.calls = (call_list_t)LIST_ONE(&asking);
        }
        save(session);
    }

    int64_t expected = COUNT;
    size_t pages = 0;
    list_sessions_msg_t query = {.waiting = true, .review = true};
    do {
        sessions_msg_t page = list(query);
        LIST_EACH (session, &page.sessions) {
            expected -= 1 + (expected % 3 == 1);
            cr_assert_eq(session->revision, expected);
        }
        query.before = page.next;
        pages++;
    } while (query.before);
    cr_assert_eq(expected, 1);
    cr_assert_leq(pages, 4);
}

Test(reviews, a_worktree_from_before_the_index_is_found_unless_it_ended_in_a_merge)
{
    start();
    save(with_work(made("unmerged", 1)));
    save(with_work(made("merged", 2)));
    event_t merge = {EVENT_MERGE_ENDED, .seq = 2, .session = "merged", .merge_ended.key = "key"};
    store_put(registry->store, store_key(registry->scratch, PREFIX_LOG, 2), &kind_event, &merge);
    store_put(registry->store, catalog_numbered(registry, "of", "merged", 2), &kind_flag,
              &(bool){true});
    STORE_EACH (key, registry->store, "review", registry->scratch)
        store_delete(registry->store, key);

    err_t err;
    cr_assert_eq(catalog_upgrade(registry, &err), 0, "%s", err.text);

    session_list_t found = list((list_sessions_msg_t){.review = true}).sessions;
    cr_assert_eq(found.count, 1);
    ASSERT_TEXT(found.items->id, "unmerged");
}
