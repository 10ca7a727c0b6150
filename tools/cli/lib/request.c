#include "tools/cli/lib/request.h"

#include "proto/session/session.h"
#include "proto/session/tools.h"

#include <inttypes.h>

str_list_t request_fetch_lines(cli_t *cli, const session_t *session, const call_t *call)
{
    msg_t reply;
    const event_t *event = cli_ask(cli, request_query(cli->arena, session, call), &reply) == 0
                               ? request_in_reply(&reply, call)
                               : NULL;
    return event ? request_lines(cli->arena, &event->request_opened) : (str_list_t){0};
}

style_t request_style(const call_t *call, const char *line)
{
    return tool_named(call->name)->act == ACT_EDIT ? style_of_diff(line) : STYLE_PLAIN;
}

int request_report(cli_t *cli, const session_t *session)
{
    call_list_t calls = session_requests(session, cli->arena);
    LIST_EACH (call, &calls) {
        bool is_question = call->kind == REQUEST_QUESTION;
        say(STYLE_NOTE, "Waiting for %s: %s", is_question ? "an answer" : "permission",
            call->summary);
        str_list_t lines = request_fetch_lines(cli, session, call);
        LIST_EACH (line, &lines)
            say(request_style(call, *line), "    %s", *line);
        say(STYLE_PLAIN, "  troupe answer %s %s%s%s", session->id,
            is_question ? "TEXT" : "allow|always|deny", calls.count > 1 ? " --request " : "",
            calls.count > 1 ? call->request : "");
    }
    say(STYLE_PLAIN, "  troupe wait %s", session->id);
    return EXIT_WAITING;
}

void request_tell_if_late(const msg_t *reply)
{
    if (reply->type == MSG_ACCEPTED)
        say(STYLE_NOTE,
            "The question was no longer open, so the answer is the prompt of turn %" PRId64,
            reply->accepted.turn);
}
