/* G31 over ACP: turns, forks, rewinds and deletion. */
#include "tests/e2e/life.h"
#include "tests/e2e/repo.h"
#include "tests/support/acp.h"

static json_object *turns(acp_t *acp, const char *session, const char *cursor)
{
    return dig(
        ACP_CALL(acp, "_troupe/session/turns", "{'sessionId':%s,'cursor':%s}", session, cursor),
        "result");
}

static int64_t send_fork(acp_t *acp, const char *session, const char *meta)
{
    return acp_send(acp, "session/fork", "{'sessionId':%s,'cwd':%s,'_meta':{'troupe':%j}}", session,
                    test_path(""), meta);
}

static const char *delete_session(acp_t *acp, const char *session)
{
    return acp_outcome(acp, acp_send(acp, "session/delete", "{'sessionId':%s}", session));
}

static const char *two_turns(acp_t *acp)
{
    const char *id = acp_new(acp);
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "ALPHA")), "end_turn");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "BRAVO")), "end_turn");
    return id;
}

HOST_TEST(acp_history, G31_the_turns_and_the_revision_come_in_pages)
{
    const char *id = NEW_ID("import", "-", .input = life_long_export(250));
    acp_t *acp = acp_open("{}");

    json_object *first = turns(acp, id, NULL);
    json_object *second = turns(acp, id, dig_text(first, "nextCursor"));

    ASSERT_TEXT(dig_text(first, "turns.0"),
                test_json("{'turn':1,'status':'completed','prompt':'P1'}"));
    ASSERT_TEXT(dig_text(first, "revision"), dig_text(host_show(id), "revision"));
    cr_assert_eq(json_count(dig(first, "turns")) + json_count(dig(second, "turns")), 250);
    ASSERT_TEXT(dig_text(second, "nextCursor"), "null");
}

HOST_TEST(acp_history, G31_a_fork_is_open_at_once_and_heeds_its_revision_and_its_key)
{
    acp_t *acp = acp_open("{}");
    const char *source = two_turns(acp);
    const char *revision = dig_text(turns(acp, source, NULL), "revision");
    const char *meta = test_json("{'turn':1,'revision':%j,'key':'k'}", revision);

    const char *fork =
        dig_text(acp_response(acp, send_fork(acp, source, meta)), "result.sessionId");

    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, fork, "CHARLIE")), "end_turn");
    ASSERT_TEXT(model_heard(-1, "user"), "ALPHA|CHARLIE");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, source, "DELTA")), "end_turn");
    ASSERT_TEXT(dig_text(acp_response(acp, send_fork(acp, source, meta)), "result.sessionId"),
                fork);
    ASSERT_HAS(acp_outcome(acp, send_fork(acp, source, test_json("{'revision':%j}", revision))),
               "is at revision");
    ASSERT_HAS(acp_outcome(acp, send_fork(acp, source, test_json("{'turn':'1'}"))), "-32602");
    cr_assert_eq(life_session_count(), 2);
}

HOST_TEST(acp_history, deleting_takes_the_whole_id_spares_a_running_turn_and_may_be_repeated)
{
    acp_t *acp = acp_open("{}");
    const char *id = two_turns(acp);
    acp_t *other = acp_open("{}");
    acp_load(other, id);
    const char *busy = scene_in_stream();

    ASSERT_HAS(delete_session(acp, busy), "an open turn");
    ASSERT_TEXT(delete_session(acp, arena_copy(test_arena(), id, 8)), "ok");
    cr_assert_eq(life_session_count(), 2);
    ASSERT_TEXT(delete_session(acp, id), "ok");
    ASSERT_TEXT(delete_session(acp, id), "ok");

    ASSERT_TEXT(pluck(TROUPE_JSON("ls", "--json"), NULL, "id"), busy);
    ASSERT_HAS(acp_outcome(acp, acp_prompt(acp, id, "more")), "-32002");
    ACP_AWAIT_TEXT(other, "has been deleted");
}

HOST_TEST(acp_history, G31_a_rewind_heeds_its_revision_and_takes_back_what_it_is_asked_to)
{
    repo_make("echo old > a");
    const char *id = repo_session("echo new > a");
    acp_t *acp = acp_open("{}");
    acp_load(acp, id);
    const char *method = "_troupe/session/rewind";

    ASSERT_HAS(
        acp_outcome(acp, acp_send(acp, method, "{'sessionId':%s,'turn':1,'revision':1}", id)),
        "revision");
    ACP_CALL(acp, method, "{'sessionId':%s,'turn':1,'files':false}", id);
    ASSERT_TEXT(test_read("a"), "new\n");
    ASSERT_TEXT(dig_text(turns(acp, id, NULL), "turns.0.rewound"), "true");
    test_write(host_home()->config, "{");
    json_object *response = ACP_CALL(acp, method, "{'sessionId':%s,'turn':1,'files':true}", id);

    ASSERT_TEXT(dig_text(response, "result"), test_json("{'files':true,'chat':false}"));
    ASSERT_TEXT(test_read("a"), "old\n");
    ACP_AWAIT_TEXT(acp, "Rewound");
}

HOST_TEST(acp_history, a_replay_leaves_out_the_turns_that_are_rewound_for_as_long_as_they_are)
{
    acp_t *acp = acp_open("{}");
    const char *id = two_turns(acp);
    TROUPE_OK("rewind", id, "--chat");
    TROUPE_OK("run", "-s", id, "CHARLIE");

    acp_load(acp = acp_open("{}"), id);
    ASSERT_TEXT(acp_said(acp, "user_message_chunk"), "ALPHACHARLIE");
    cr_assert_eq(test_count(acp_said(acp, "agent_message_chunk"), "ewound"), 1);

    TROUPE_OK("rewind", id, "--undo");
    ACP_AWAIT_TEXT(acp, "Rewound");
    acp_load(acp = acp_open("{}"), id);
    ASSERT_TEXT(acp_said(acp, "user_message_chunk"), "ALPHABRAVO");
}

HOST_TEST(acp_history, G35_deleting_spares_unmerged_work)
{
    repo_make("echo old > a");
    TROUPE_OK("run", "--worktree", "--name", "side", "--shell", "echo new > a");

    ASSERT_HAS(delete_session(acp_open("{}"), dig_text(host_show("side"), "id")), "merge");

    cr_assert_eq(life_session_count(), 1);
}
