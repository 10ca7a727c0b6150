/* What a search finds in the log, wherever its pages end. */
#include "actors/registry/db/log.h"
#include "proto/base/text.h"
#include "tests/unit/registry/driver.h"

TestSuite(search, .fini = solo_stop, .timeout = 60);

static size_t page_count;

static hit_list_t hits_of(search_msg_t query)
{
    hit_list_t hits = {0};
    page_count = 0;
    do {
        hear("editor", (msg_t){MSG_SEARCH, .search = query});
        msg_t reply = solo_sent(MSG_HITS);
        cr_assert_eq(reply.type, MSG_HITS);
        LIST_EACH (hit, &reply.hits.hits)
            *LIST_PUSH(test_arena(), &hits) = *hit;
        query.before = reply.hits.next;
        page_count++;
    } while (query.before);
    return hits;
}

/* Each hit as "KIND:TEXT;". */
static const char *found_before(str_t words, int64_t before)
{
    hit_list_t hits = hits_of((search_msg_t){LIST_ONE(&words), .before = before});
    buf_t text = {0};
    LIST_EACH (hit, &hits)
        buf_printf(&text, "%s:%s;", hit->kind, hit->text);
    return buf_finish(&text, test_arena());
}

static const char *found(str_t words)
{
    return found_before(words, 0);
}

static const char *start(const char *cwd, const char *text)
{
    hear("editor", (msg_t){MSG_PROMPT, .prompt = {text, .setup.cwd = cwd, .text = text}});
    return solo_sent(MSG_ACCEPTED).accepted.session;
}

/* Straight into the log, as no one executor could interleave them. */
static void append(const char *session, event_t event)
{
    event.session = session;
    event.turn = 1;
    event.seq = registry->head + 1;
    log_append(registry, &(event_list_t)LIST_ONE(&event));
}

static void say(const char *session, int64_t offset, const char *text)
{
    append(session, (event_t){EVENT_TEXT, .text = {"m1", offset, text}});
}

static void end_reply(const char *session)
{
    append(session, (event_t){EVENT_MESSAGE_ENDED, .message_ended.message = "m1"});
}

Test(search, a_reply_is_one_hit_however_it_was_cut_and_wherever_a_page_ends)
{
    queue_turn((rules_t){0});
    const char *other = start("/", "other");
    say(id, 0, "A quo");
    int64_t first = registry->head;
    say(other, 0, "kka is ");
    append(id, (event_t){EVENT_THOUGHT, .text = {"m1", 0, "secret"}});
    say(id, 5, "k");
    say(other, 7, "no word");
    end_reply(other);
    say(id, 6, "ka smiles, quok");
    end_reply(id);
    say(id, 0, "ka broke ");
    say(id, 9, "off");
    say(id, 0, "still stream");
    say(id, 12, "ing");

    for (int64_t before = first + 1; before <= registry->head + 1; before++)
        ASSERT_TEXT(found_before("smiles QUOKKA", before), "reply:A quokka smiles, quok;");
    ASSERT_TEXT(found("broke off"), "reply:ka broke off;");
    ASSERT_TEXT(found("streaming"), "reply:still streaming;");
    ASSERT_TEXT(found("quokka broke"), "");
    ASSERT_TEXT(found("secret"), "");
}

static void called(const char *name, const char *input, const char *title)
{
    append(id, (event_t){EVENT_TOOL_CALLED, .tool_called = {"c1", name, input, .title = title}});
}

Test(search, a_command_is_matched_as_it_ran_and_not_as_json)
{
    queue_turn((rules_t){0});
    called("bash", "{\"command\":\"make \\\"all\\\"\\nls\",\"workdir\":\"src\"}", NULL);
    called("read", "{\"path\":\"Makefile\"}", NULL);
    called("execute", "{\"command\":[\"sh\",\"-c\",\"make test\"]}", "Run the tests");
    called("execute", "{}", "make clean");
    ASSERT_TEXT(found("make"),
                "command:make clean;command:sh -c make test;command:make \"all\" ls;");
    ASSERT_TEXT(found("\"all\""), "command:make \"all\" ls;");
    ASSERT_TEXT(found("command"), "");
    ASSERT_TEXT(found("nls"), "");
}

Test(search, only_whole_and_living_sessions_are_searched)
{
    queue_turn((rules_t){0});
    str_t word = "needle";
    const char *here = start("/tmp", "a needle");
    const char *gone = start("/tmp", "a deleted needle");
    hear("editor", (msg_t){MSG_STOP, .stop = {here, 1, .last = 1}});
    hear("editor", (msg_t){MSG_DELETE_SESSION, .delete_session = {gone, .force = true}});
    registry->peer->wall_ms += 5000;
    hear("editor",
         (msg_t){MSG_FORK, .fork = {.key = "fork", .session = here, .cwd = "/", .root = "/"}});
    const char *fork = solo_sent(MSG_COPIED).copied.session;
    say("halfacopy", 0, "a needle");
    say(id, 0, "a damaged needle");
    store_put(registry->store, store_key(test_arena(), PREFIX_LOG, registry->head), &kind_flag,
              &(bool){true});

    hit_list_t hits = hits_of((search_msg_t){.words = LIST_ONE(&word)});
    cr_assert_eq(hits.count, 2);
    ASSERT_TEXT(hits.items[0].session, fork);
    cr_assert_gt(hits.items[0].time, hits.items[1].time);
    hits = hits_of((search_msg_t){LIST_ONE(&word), .cwd = "/tmp"});
    cr_assert_eq(hits.count, 1);
    ASSERT_TEXT(hits.items->session, here);
}

Test(search, a_large_log_comes_in_pages_that_miss_and_repeat_nothing)
{
    enum { REPLY_COUNT = 500, PIECE_COUNT = 50000 };
    queue_turn((rules_t){0});
    for (int i = 0; i < REPLY_COUNT; i++) {
        say(id, 0, "com");
        say(id, 3, FORMAT("mon %d", i));
        end_reply(id);
    }
    str_t word = "common";
    hit_list_t hits = hits_of((search_msg_t){.words = LIST_ONE(&word)});
    cr_assert_eq(hits.count, REPLY_COUNT);
    for (int i = 0; i < REPLY_COUNT; i++)
        ASSERT_TEXT(hits.items[i].text, FORMAT("common %d", REPLY_COUNT - 1 - i));

    for (int i = 0; i < PIECE_COUNT; i++)
        say(id, 0,
            "Nothing of what is looked for is in this reply, which is like most of the log.");
    ASSERT_TEXT(found("go"), "prompt:go;");
    cr_assert_gt(page_count, 1, "a rare word held the registry for the whole log");
}

Test(search, a_query_with_no_word_is_refused)
{
    queue_turn((rules_t){0});
    str_t blank = " ";
    hear("editor", (msg_t){MSG_SEARCH, .search.words = LIST_ONE(&blank)});
    ASSERT_HAS(solo_sent(MSG_REFUSED).refused.reason, "one word or more");
}
