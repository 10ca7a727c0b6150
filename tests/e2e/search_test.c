/* Finding past work, and going back to it. */
#include "tests/e2e/hosted.h"
#include "tests/e2e/tmux.h"

HOST_TEST(search, hits_come_latest_first_and_resume_goes_to_their_session)
{
    hosted_config("", "");
    MODEL_SCRIPT("[{'bash':'true quokka'},{'chunks':['I saw a QUO','KKA\\u001b[2J']}]");
    TROUPE_OK("run", "--mode", "auto", "--name", "zoo", "feed the quokka");
    test_write("../far/file", "");
    TROUPE_OK("run", "--agent", "mine", "--name", "it", "--cwd", "../far",
              STEPS(CALL("a", "'kind':'execute','status':'completed','title':'pet \\u0071uokka'")));

    json_object *hits = TROUPE_JSON("search", "--json", "Quokka");
    ASSERT_TEXT(pluck(hits, NULL, "kind"), "command reply command prompt");
    ASSERT_TEXT(pluck(hits, NULL, "name"), "it zoo zoo zoo");
    ASSERT_TEXT(pluck(TROUPE_JSON("search", "--json", "--here", "-n", "2", "quokka"), NULL, "kind"),
                "reply command");
    const char *table = TROUPE_OK("search", "quokka", "saw");
    ASSERT_HAS(table, "reply  I saw a QUOKKA\\x1b[2J\n");
    ASSERT_TEXT(TROUPE_OK("search", "--json", "wombat"), "[]\n");
    ASSERT_EXIT(TROUPE("search", " "), 2);

    ASSERT_HAS(TROUPE_OK("chat", .input = "/resume pet\n/resume 1\nagain\n"), "heard again");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("chat", .input = "/resume wombat\n"), 1)->err, "No other");

    tmux_open(100, 30);
    tmux_chat("troupe");
    KEYS("/resume quokka", "Enter");
    AWAIT_SCREEN("2 zoo");
    KEYS("Down", "Enter");
    ASSERT_HAS(AWAIT_SCREEN("> feed the quokka"), "Session zoo in ");
    KEYS("/resume it", "Enter");
    AWAIT_SCREEN("heard again");
    KEYS("/resume", "Enter");
    AWAIT_SCREEN("This folder has no other session");
    tmux_leave();
}
