#include "tests/support/support.h"
#include "tools/client/requests.h"

TestSuite(requests, .timeout = 120);

static const char *keys_of(arena_t *arena, const session_t *session,
                           const request_opened_event_t *opened)
{
    choice_list_t choices = request_choices(arena, session, opened);
    buf_t keys = {0};
    LIST_EACH (choice, &choices)
        buf_puts(&keys, choice->key);
    return buf_finish(&keys, arena);
}

Test(requests, offers_an_answer_only_where_it_does_more_than_allow)
{
    arena_t *arena = arena_new();
    session_t own = {0};
    session_t hosted = {.agent = "claude"};
    request_opened_event_t opened = {.kind = REQUEST_PERMISSION};
    cr_assert_str_eq(keys_of(arena, &hosted, &opened), "yn");
    *LIST_PUSH(arena, &opened.options) = ANSWER_ALWAYS;
    cr_assert_str_eq(keys_of(arena, &own, &opened), "yn");
    cr_assert_str_eq(keys_of(arena, &hosted, &opened), "yan");
    *LIST_PUSH(arena, &opened.rules) = "bash(make *)";
    cr_assert_str_eq(keys_of(arena, &own, &opened), "yaen");
    *LIST_PUSH(arena, &opened.options) = ANSWER_SESSION;
    cr_assert_str_eq(keys_of(arena, &own, &opened), "yasen");
    *LIST_PUSH(arena, &opened.rules) = "bash(echo 'one\ntwo')";
    cr_assert_str_eq(keys_of(arena, &own, &opened), "yasn");
    arena_destroy(&arena);
}

Test(requests, reads_edited_rules_one_to_a_line_and_refuses_none_or_a_malformed_one)
{
    arena_t *arena = arena_new();
    answer_msg_t answer = {0};
    err_t err;
    cr_assert_eq(request_read_rules(arena, " bash(a b *) \r\n\nfetch(c)", &answer, &err), 0);
    cr_assert_str_eq(str_list_join(&answer.rules, "|", arena), "bash(a b *)|fetch(c)");
    cr_assert_eq(request_read_rules(arena, " \n", &(answer_msg_t){0}, &err), -1);
    cr_assert_eq(request_read_rules(arena, "bash(a)\nbash(b", &(answer_msg_t){0}, &err), -1);
    arena_destroy(&arena);
}

Test(requests, grants_nothing_for_a_line_that_only_starts_like_a_yes)
{
    request_opened_event_t opened = {.kind = REQUEST_PERMISSION};
    cr_assert(request_read_answer(&opened, (char[]){"Yes"}, &(answer_msg_t){0}));
    cr_assert_not(request_read_answer(&opened, (char[]){"a bit risky"}, &(answer_msg_t){0}));
    const char *const assents[] = {"ok", "OK.",    "okay, go ahead!", "yes please",
                                   "go", "do it ", "ok thanks"};
    for (size_t i = 0; i < ARRAY_COUNT(assents); i++) {
        answer_msg_t answer = {0};
        cr_assert(request_read_answer(&opened, arena_strdup(test_arena(), assents[i]), &answer));
        ASSERT_TEXT(answer.answer, ANSWER_ALLOW);
    }
    const char *const others[] = {"",        ".",         "ok?",    "ok but use b", "okra",
                                  "go away", "please no", "please", "thanks"};
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        cr_assert_not(request_is_assent(others[i]), "%s", others[i]);
}

Test(requests, a_number_picks_an_option_unless_it_is_one_and_a_blank_takes_the_default)
{
    str_t options[] = {"2", "4", "8"};
    request_opened_event_t question = {.kind = REQUEST_QUESTION, .options = {options, .count = 3}};
    ASSERT_TEXT(request_resolve(&question, "1"), "2");
    ASSERT_TEXT(request_resolve(&question, "2"), "2");
    ASSERT_TEXT(request_resolve(&question, "5"), "5");
    cr_assert_null(request_resolve(&question, " "));

    question.preset = "4";
    ASSERT_TEXT(request_resolve(&question, " "), "4");
    str_list_t lines = request_lines(test_arena(), &question);
    ASSERT_TEXT(str_list_join(&lines, "|", test_arena()), "1  2|-  4|3  8|Default: 4");
}

Test(requests, an_enter_counts_only_alone_and_once_the_question_has_been_seen)
{
    enum { SHOWN_MS = 5000, REPEAT_MS = 30, HELD_UNTIL_MS = SHOWN_MS + 3 * REQUEST_NOTICE_MS };
    int64_t pressed_ms = 0;
    for (int64_t now_ms = SHOWN_MS; now_ms < HELD_UNTIL_MS; now_ms += REPEAT_MS)
        cr_assert_not(request_enter_counts(SHOWN_MS, &pressed_ms, now_ms));
    cr_assert(request_enter_counts(SHOWN_MS, &pressed_ms, HELD_UNTIL_MS + REQUEST_LONE_KEY_MS));
}
