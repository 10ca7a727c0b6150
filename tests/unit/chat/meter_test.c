#include "tests/support/support.h"
#include "tools/chat/detail/meter.h"

TestSuite(meter, .timeout = 120);

Test(meter, a_summary_replaces_an_earlier_one_among_the_messages_that_it_keeps)
{
    const char *text = FORMAT("%400s", "x");
    const event_t summary = {EVENT_COMPACTED, .turn = 1,
                             .compacted = {text, .kept = {.known = true, .value = 1}}};
    meter_t meter = {0};
    meter_add(&meter, NULL, &(event_t){EVENT_PROMPT, .turn = 1, .prompt.text = text});
    meter_add(&meter, NULL, &summary);
    meter_add(&meter, NULL, &summary);

    format_t format = {.columns = 80};
    page_t page = page_new(&format);
    meter_put_context(&meter, &(session_t){0}, 0, &page);
    ASSERT_HAS(page.rows.items->text, "About 200 tokens");
    page_free(&page);
    meter_free(&meter);
}

Test(meter, a_refused_turn_fills_no_context)
{
    const char *text = FORMAT("%400s", "x");
    meter_t meter = {0};
    meter_add(&meter, NULL, &(event_t){EVENT_PROMPT, .turn = 1, .prompt.text = text});
    meter_add(&meter, NULL, &(event_t){EVENT_PROMPT, .turn = 2, .prompt.text = text});
    range_t second = {.first = 2, .last = 2};

    format_t format = {.columns = 80};
    page_t page = page_new(&format);
    meter_put_context(&meter, &(session_t){.refused = LIST_ONE(&second)}, 0, &page);
    ASSERT_HAS(page.rows.items->text, "About 100 tokens");
    page_free(&page);
    meter_free(&meter);
}
