/* Summaries in place of a conversation. The request for one starts with <record>, and the request
 * after one with <summary>, which is how the scripts here tell them apart. */
#include "tests/support/host.h"
#include "tests/support/mcp.h"

#define OVERFLOW "{'status':400,'code':'context_length_exceeded','text':'too many tokens'}"
#define TWO_CALLS                                                                                  \
    "{'calls':[{'name':'bash','input':{'command':'echo "                                           \
    "ONE'}},{'name':'bash','input':{'command':'echo TWO'}}]"

HOST_TEST(compaction, F39_compact_replaces_what_is_sent_and_the_log_stays_whole)
{
    test_write("AGENTS.md", "Old rule");
    MODEL_SCRIPT("{'<record>':['THE GIST'],'<summary>':['Fine'],'':[" TWO_CALLS "}]}");
    TROUPE_OK("run", "--mode", "auto", "--name", "long", "EARLY");
    ASSERT_TEXT(TROUPE_OK("compact", "long"), "");
    ASSERT_HAS(model_heard(-1, "user"), "EARLY");
    ASSERT_HAS(model_heard(-1, "user"), "TWO");
    test_write("AGENTS.md", "New rule");
    host_crash_all();

    ASSERT_TEXT(TROUPE_OK("run", "-s", "long", "LATE"), "Fine\n");
    ASSERT_TEXT(pluck(dig(model_body(-1), "messages"), NULL, "role"), "system user user");
    ASSERT_HAS(model_heard(-1, "user"), "THE GIST\n</summary>|LATE");
    ASSERT_HAS(model_heard(-1, "system"), "New rule");
    ASSERT_TEXT(pluck(host_events("long"), "tool.finished", "output"), "ONE\n TWO\n");
}

/* Compacts a session twice, with a turn before each summary and one after the last. */
static void summarise_twice(void)
{
    MODEL_SCRIPT("{'SECOND':['LATER GIST'],'<record>':['EARLIER GIST']}");
    TROUPE_OK("run", "--name", "long", "FIRST");
    TROUPE_OK("compact", "long");
    TROUPE_OK("run", "-s", "long", "SECOND");
    TROUPE_OK("compact", "long");
    TROUPE_OK("run", "-s", "long", "THIRD");
}

HOST_TEST(compaction, a_cold_executor_reads_nothing_that_a_summary_stands_for_and_asks_the_same)
{
    test_write("AGENTS.md", "The rule");
    mcp_config(mcp_stdio("docs", ""));
    summarise_twice();
    json_object *warm = model_body(-1);
    host_crash_all();
    TROUPE_OK("up");
    command_t *tap = TROUPE_START("tap", "--json", "--actor", "executor*");
    EVENTUALLY(TROUPE_OK("run", "elsewhere") && *command_poll(tap)->out);

    TROUPE_OK("run", "-s", "long", "FOURTH");

    json_object *cold = model_body(-1);
    cr_assert(json_object_equal(dig(cold, "tools"), dig(warm, "tools")));
    for (size_t i = 0; i < json_count(dig(warm, "messages")); i++)
        cr_assert(json_object_equal(json_at(dig(cold, "messages"), i),
                                    json_at(dig(warm, "messages"), i)));
    AWAIT_OUT(tap, "\"text\":\"FOURTH\"");
    ASSERT_LACKS(tap->out, "SECOND");
    ASSERT_LACKS(tap->out, "EARLIER GIST");
}

HOST_TEST(compaction, a_rewind_past_a_summary_brings_back_what_that_stood_for)
{
    summarise_twice();
    TROUPE_OK("rewind", "long", "--chat", "--turn", "4");
    host_crash_all();

    TROUPE_OK("run", "-s", "long", "AGAIN");
    ASSERT_HAS(model_heard(-1, "user"), "EARLIER GIST\n</summary>|SECOND|AGAIN");

    TROUPE_OK("rewind", "long", "--chat", "--turn", "2");
    TROUPE_OK("run", "-s", "long", "ANEW");
    ASSERT_TEXT(model_heard(-1, "user"), "FIRST|ANEW");
}

HOST_TEST(compaction, F39_it_happens_in_mid_turn_before_the_context_is_full_and_the_turn_goes_on)
{
    HOST_CONFIG("{'mode':'auto','models':{'openai/mock':{'context':50000}}}");
    MODEL_SCRIPT("{'<record>':['THE GIST'],'<summary>':['Finished'],'':[" TWO_CALLS
                 ",'usage':{'input':45000}}]}");
    ASSERT_TEXT(TROUPE_OK("run", "THE JOB"), "Finished\n");
    cr_assert_eq(model_request_count(), 3);
    ASSERT_TEXT(pluck(dig(model_body(-1), "messages"), NULL, "role"), "system user");
    ASSERT_HAS(model_heard(-1, "user"), "<request>\nTHE JOB");
}

HOST_TEST(compaction, an_overflow_brings_one_and_the_new_prompt_is_kept_as_it_is)
{
    MODEL_SCRIPT("{'[…]':['THE GIST'],'<record>':[" OVERFLOW
                 "],'<summary>':['Fits'],'':['Hello'," OVERFLOW "]}");
    TROUPE_OK("run", "EARLY");
    ASSERT_TEXT(TROUPE_OK("run", "-c", "LATE"), "Fits\n");
    ASSERT_LACKS(model_heard(2, "user"), "LATE");
    ASSERT_HAS(model_heard(2, "user"), "EARLY");
    cr_assert_lt(strlen(model_heard(3, "user")), strlen(model_heard(2, "user")));
    ASSERT_HAS(model_heard(4, "user"), "</summary>|LATE");
}

HOST_TEST(compaction, F40_with_nothing_to_summarise_an_overflow_fails_at_once)
{
    MODEL_SCRIPT("[" OVERFLOW "]");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "work"), 1)->err, "too long by themselves");
    cr_assert_eq(model_request_count(), 1);
}

HOST_TEST(compaction, F40_a_summary_that_overflows_too_is_tried_a_few_times_and_a_crash_adds_none)
{
    MODEL_SCRIPT("{'[…]':[{'hang':true}],'<record>':[" OVERFLOW "],'':['Hello'," OVERFLOW "]}");
    TROUPE_OK("run", "--name", "long", "EARLY");
    PROMPT("-s", "long", "LATE");
    model_body(3);
    MODEL_SCRIPT("[" OVERFLOW "]");
    host_crash_all();

    ASSERT_HAS(ASSERT_EXIT(TROUPE("wait", "long"), 1)->err, "even the request for a summary");
    cr_assert_eq(model_request_count(), 7);
}

HOST_TEST(compaction, F40_a_conversation_that_overflows_after_its_summary_is_not_summarised_again)
{
    MODEL_SCRIPT("{'<record>':['THE GIST'],'<summary>':[" OVERFLOW "],'':['Hello'," OVERFLOW "]}");
    TROUPE_OK("run", "EARLY");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-c", "LATE"), 1)->err, "too long by themselves");
    cr_assert_eq(model_request_count(), 4);
}

HOST_TEST(compaction, a_summary_that_was_cut_is_used_with_a_notice)
{
    MODEL_SCRIPT("{'<record>':[{'text':'They asked to rem','reason':'length'}],'':['Hello']}");
    TROUPE_OK("run", "EARLY");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("compact"), 0)->err, "cut off at the model's output limit");
}

HOST_TEST(compaction, a_failure_or_a_blank_summary_loses_nothing)
{
    MODEL_SCRIPT("{'<record>':[[{'status':401,'text':'revoked'},' ']],'':['Hello','Still here']}");
    TROUPE_OK("run", "EARLY");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("compact"), 1)->err, "revoked");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("compact"), 1)->err, "no summary");
    ASSERT_TEXT(TROUPE_OK("run", "-c", "LATE"), "Still here\n");
    ASSERT_TEXT(model_heard(-1, "user"), "EARLY|LATE");
}
