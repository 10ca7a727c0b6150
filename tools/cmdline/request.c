#include "tools/cmdline/request.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

request_view_t request_fetch(cli_t *cli, const session_t *session, const call_t *call)
{
    msg_t reply;
    const event_t *event = cli_ask(cli, request_query(cli->arena, session, call), &reply) == 0
                               ? request_in_reply(&reply, call)
                               : NULL;
    request_view_t view = {.answers = "allow|deny"};
    if (call->kind == REQUEST_QUESTION)
        view.answers = "TEXT";
    if (!event)
        return view;
    view.lines = request_lines(cli->arena, &event->request_opened);
    choice_list_t choices = request_choices(cli->arena, session, &event->request_opened);
    str_list_t answers = {0};
    LIST_EACH (choice, &choices) {
        if (choice->answer)
            *LIST_PUSH(cli->arena, &answers) = choice->answer;
        if (text_equal(choice->answer, ANSWER_SESSION) || text_equal(choice->answer, ANSWER_ALWAYS))
            *LIST_PUSH(cli->arena, &view.grants) = *choice;
    }
    if (answers.count)
        view.answers = str_list_join(&answers, "|", cli->arena);
    return view;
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
        request_view_t view = request_fetch(cli, session, call);
        LIST_EACH (line, &view.lines)
            say(request_style(call, *line), "    %s", *line);
        say(STYLE_PLAIN, "  troupe answer %s %s%s%s", session->id, view.answers,
            calls.count > 1 ? " --request " : "", calls.count > 1 ? call->request : "");
        LIST_EACH (grant, &view.grants)
            say(STYLE_DIM, "    %-8s %s", grant->answer, grant->meaning);
    }
    say(STYLE_PLAIN, "  troupe wait %s", session->id);
    return EXIT_WAITING;
}
