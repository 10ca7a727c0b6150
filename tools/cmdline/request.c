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
    if (call->kind == REQUEST_QUESTION)
        view.answers =
            ARENA_CONCAT(cli->arena, event->request_opened.options.count ? "NUMBER|" : "", "TEXT",
                         event->request_opened.preset ? "|\"\"" : "");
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

int request_find(cli_t *cli, const session_t *session, const char *id,
                 const request_opened_event_t **opened)
{
    const call_t *open = session_request(session, id);
    msg_t query = request_query(cli->arena, session, open ? open : &(call_t){.opened = 1});
    *opened = NULL;
    for (bool has_more = true; has_more && !*opened;) {
        msg_t reply;
        if (cli_ask(cli, query, &reply) != 0)
            return -1;
        LIST_EACH (event, &reply.page.events)
            if (event->type == EVENT_REQUEST_OPENED &&
                text_equal(event->request_opened.request, id))
                *opened = &event->request_opened;
        query.follow.after = reply.page.next;
        has_more = reply.page.more;
    }
    return 0;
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
