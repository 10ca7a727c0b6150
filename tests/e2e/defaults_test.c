/* An empty answer takes a question's default, in each client of the command line. */
#include "tests/support/mcp.h"
#include "tools/client/requests.h"

#define FIELD_WITH(name, value) "'" name "':{'type':'integer','default':" value "}"
#define FIELDS FIELD_WITH("a", "11") "," FIELD_WITH("b", "22") "," FIELD_WITH("c", "33")
#define FORM "{'message':'How many?','requestedSchema':{'properties':{" FIELDS "}}}"
#define ELICITS ECHO("{'ask':'elicitation/create','params':" FORM ",'wait':'answered'}")

/* Enter counts once the question has had time to be read, and nothing shows when that is. */
static void let_it_be_read(void)
{
    usleep((REQUEST_NOTICE_MS + REQUEST_LONE_KEY_MS) * 1000);
}

HOST_TEST(defaults, enter_takes_one_in_run_and_the_interactive_session_and_so_does_answer)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ELICITS "]");

    command_t *run = TROUPE_START("run", "--name", "s", "work", .pty = true);
    AWAIT_OUT(run, "Default: 11");
    AWAIT_OUT(run, "Enter for the default");
    let_it_be_read();
    command_type(run, "\r");
    AWAIT_OUT(run, "Default: 22");

    command_t *chat = TROUPE_START("attach", "s", .pty = true, .env = {"TERM=xterm"});
    AWAIT_OUT(chat, "Default: 22");
    let_it_be_read();
    command_type(chat, "\r");
    host_await("s", "request.opened", 3);

    TROUPE_OK("answer", "s", "");
    host_await("s", "turn.ended", 1);
    ASSERT_TEXT(pluck(host_events("s"), "request.closed", "answer"), "11 22 33");
    command_type(chat, "\004");
    ASSERT_EXIT(chat, 0);
    ASSERT_EXIT(run, 0);
}
