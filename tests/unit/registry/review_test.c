/* The indexes of the sessions that wait for review or have failed, and the groups of an inbox. */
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
    query.unused = true; /* these sessions are made with no prompt */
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
        session_t session = made(FORMAT("s%jd", (intmax_t)seq), seq);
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

static const char *ids_in(session_group_t group)
{
    str_list_t ids = {0};
    session_list_t found = list((list_sessions_msg_t){.group = group}).sessions;
    LIST_EACH (session, &found)
        *LIST_PUSH(test_arena(), &ids) = session->id;
    return str_list_join(&ids, " ", test_arena());
}

static session_t ended(session_t session, turn_status_t status, reason_t reason)
{
    session.last.status = status;
    session.last.reason = reason;
    return session;
}

Test(reviews, each_session_is_in_one_group_and_a_parent_stands_for_its_subagent)
{
    start();
    turn_t turn = {.turn = 1};
    session_t running = made("running", 1);
    running.turns = (turn_list_t)LIST_ONE(&turn);
    session_t asking = made("asking", 2);
    asking.turns = running.turns;
    call_t call = {"c1", .name = "bash", .phase = CALL_ASKING, .request = "r1"};
    asking.calls = (call_list_t)LIST_ONE(&call);
    session_t parent = made("parent", 3);
    subagent_t agent = {.agent = "child", .call = "c1", .turn = 1};
    parent.subagents = (subagent_list_t)LIST_ONE(&agent);
    session_t child = made("child", 4);
    child.parent = "parent";
    child.turns = running.turns;
    session_t unchecked = made("unchecked", 5);
    unchecked.checked.end = ROUND_LAST;
    const session_t all[] = {
        running,
        asking,
        parent,
        child,
        unchecked,
        with_work(made("work", 6)),
        ended(with_work(made("broken", 7)), TURN_FAILED, REASON_ERROR),
        ended(made("spent", 8), TURN_STOPPED, REASON_BUDGET),
        ended(made("stopped", 9), TURN_STOPPED, REASON_USER),
        ended(made("mended", 10), TURN_FAILED, REASON_ERROR),
        ended(made("mended", 11), TURN_COMPLETED, 0),
    };
    for (size_t i = 0; i < ARRAY_COUNT(all); i++)
        save(all[i]);

    ASSERT_TEXT(ids_in(GROUP_NEEDS), "asking");
    ASSERT_TEXT(ids_in(GROUP_REVIEW), "work");
    ASSERT_TEXT(ids_in(GROUP_FAILED), "spent broken unchecked");
    ASSERT_TEXT(ids_in(GROUP_RUNNING), "parent running");
    ASSERT_TEXT(ids_in(GROUP_IDLE), "mended stopped");
}

Test(reviews, a_page_of_a_group_reads_only_its_own_sessions)
{
    enum { COUNT = 1500, LIMIT = 10 };
    start();
    for (int64_t seq = 1; seq <= COUNT; seq++) {
        session_t session = made(FORMAT("s%jd", (intmax_t)seq), seq);
        if (seq <= COUNT / 3)
            session = ended(session, TURN_FAILED, REASON_ERROR);
        else if (seq <= COUNT * 2 / 3)
            session = with_work(session);
        save(session);
    }

    const int64_t latest[] = {[GROUP_FAILED] = COUNT / 3, [GROUP_REVIEW] = COUNT * 2 / 3};
    for (session_group_t group = GROUP_REVIEW; group <= GROUP_FAILED; group++) {
        size_t before = store_bytes_read(registry->store);
        sessions_msg_t page = list((list_sessions_msg_t){.group = group, .limit = LIMIT});
        cr_assert_lt(store_bytes_read(registry->store) - before, LIMIT * KIB);
        cr_assert_eq(page.sessions.count, LIMIT);
        cr_assert_eq(page.sessions.items->revision, latest[group]);

        page = list((list_sessions_msg_t){.before = page.next, .group = group, .limit = LIMIT});
        cr_assert_eq(page.sessions.items->revision, latest[group] - LIMIT);
    }
}

Test(reviews, a_failure_from_before_the_index_is_found)
{
    start();
    save(ended(made("broken", 1), TURN_FAILED, REASON_ERROR));
    session_t merged = with_work(made("merged", 2));
    merged.merged = true;
    save(merged);
    STORE_EACH (key, registry->store, PREFIX_FAILED, registry->scratch)
        store_delete(registry->store, key);
    store_delete(registry->store, "reviews");
    ASSERT_TEXT(ids_in(GROUP_FAILED), "");

    err_t err;
    cr_assert_eq(catalog_upgrade(registry, &err), 0, "%s", err.text);

    ASSERT_TEXT(ids_in(GROUP_FAILED), "broken");
    ASSERT_TEXT(ids_in(GROUP_REVIEW), "");
}
