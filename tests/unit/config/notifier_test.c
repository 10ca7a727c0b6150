#include "proto/base/text.h"
#include "store/config/notifier.h"
#include "tests/support/pluck.h"

#include <string.h>

TestSuite(notifier, .timeout = 60);

Test(notifier, a_command_gets_the_title_and_the_text_with_its_link_last)
{
    secrets_t secrets = {
        .notifier = {"tell", LIST_ONE(&(str_t){"-u"}), .web_url = "http://box/t/"}};
    notification_t due = {.title = "T", .text = "$(x)"};
    notifier_run_t run = notifier_run(test_arena(), &secrets, "poster", "7f", &due);
    ASSERT_TEXT(str_list_join(&run.argv, "|", test_arena()),
                "tell|-u|T|$(x)\nhttp://box/t/#/session/7f");
}

Test(notifier, a_url_is_in_no_argument_and_no_secret_is_in_a_failure)
{
    const char *url = "https://ntfy.example/topic?auth=tk_1234";
    secrets_t secrets = {.env = LIST_ONE(&(str_t){"https_proxy=http://proxy:3128"}),
                         .notifier.url = url};
    notification_t due = {.title = "T", .text = "X"};
    notifier_run_t run = notifier_run(test_arena(), &secrets, "poster", "7f", &due);
    ASSERT_TEXT(str_list_join(&run.argv, "|", test_arena()), "poster");
    ASSERT_TEXT(dig_text(parse_json(run.input.data), "proxy"), "http://proxy:3128");
    ASSERT_TEXT(notifier_failure(test_arena(), &secrets, "exited", (bytes_t){url, strlen(url)}),
                "the POST to its url failed: " REDACTED);

    const char *said = "bad token\ntk_0123456789abcdef";
    secrets.notifier = (notifier_t){"tell", .args = LIST_ONE(&(str_t){"tk_0123456789abcdef"})};
    ASSERT_TEXT(notifier_failure(test_arena(), &secrets, "exited", (bytes_t){said, strlen(said)}),
                "its command exited: bad token " REDACTED);
}
