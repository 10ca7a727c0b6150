/* troupe answer: answers a permission request or a question. */
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/client/draft.h"
#include "tools/cmdline/request.h"

static const char *given_request;
static str_list_t given_rules;

static const char *only_request(cli_t *cli, const session_t *session)
{
    call_list_t open = session_requests(session, cli->arena);
    if (open.count == 1)
        return open.items->request;
    if (open.count)
        request_report(cli, session);
    err_set(&cli->err, "session %s has %s; name one with --request", session->id,
            open.count ? "several open requests" : "no open request");
    return NULL;
}

static const char *operands_from(cli_t *cli, size_t first, size_t count)
{
    str_list_t words = {.items = cli->operands.items + first, .count = count};
    const char *text = str_list_join(&words, " ", cli->arena);
    return text_is_blank(text) ? NULL : text_repaired(cli->arena, text, strlen(text));
}

/* A question that has closed is looked up too, so that a repeat stands for the same answer. */
static int interpret(cli_t *cli, const session_t *session, answer_msg_t *answer)
{
    const request_opened_event_t *opened;
    if (request_is_verdict(answer->answer))
        return 0;
    if (request_find(cli, session, answer->request, &opened) != 0)
        return -1;
    const char *words = operands_from(cli, 1, cli->operands.count - 1);
    if (opened && opened->kind == REQUEST_QUESTION)
        answer->answer = request_resolve(opened, answer->answer);
    else if (opened && words && request_is_assent(words))
        *answer = (answer_msg_t){
            .session = answer->session, .request = answer->request, .answer = ANSWER_ALLOW};
    return 0;
}

static int run(cli_t *cli)
{
    answer_msg_t answer = {.answer = operands_from(cli, 1, 1),
                           .text = operands_from(cli, 2, cli->operands.count - 2),
                           .rules = given_rules};
    bool adds_rules =
        text_equal(answer.answer, ANSWER_ALWAYS) || text_equal(answer.answer, ANSWER_SESSION);
    if (answer.rules.count && !adds_rules)
        return cli_usage(cli, "--rule goes with the answers always and session");
    const session_t *session = cli_recovered_session(cli);
    if (!session)
        return -1;
    answer.session = session->id;
    answer.request = given_request ? given_request : only_request(cli, session);
    if (!answer.request || interpret(cli, session, &answer) != 0)
        return -1;
    if (!answer.answer)
        return cli_usage(cli, "the answer is empty, and request %s has no default", answer.request);
    const call_t *open = session_request(session, answer.request);
    if (open && open->kind == REQUEST_PERMISSION && !request_is_verdict(answer.answer))
        return cli_usage(cli,
                         "the answer to a permission is allow, session, always or deny, not \"%s\"",
                         answer.answer);
    /* A rule given as text would be ignored, and the request's own, which may be wider, be added.
     */
    if (open && open->kind == REQUEST_PERMISSION && adds_rules && answer.text &&
        strchr(answer.text, '('))
        return cli_usage(cli, "give a rule as --rule RULE");
    if (open && open->kind == REQUEST_QUESTION && answer.rules.count)
        return cli_usage(cli, "request %s is a question, and takes no --rule", answer.request);
    secrets_t secrets;
    if (draft_answer(cli->arena, cli->home.config, session, &answer, &secrets, &cli->err) != 0)
        return -1;
    return cli_send(cli, (msg_t){MSG_ANSWER, .answer = answer}, &secrets, NULL);
}

const command_t command_answer = {
    .name = "answer",
    .operands = "ID ANSWER [TEXT...]",
    .operand_min = 2,
    .operand_max = OPERANDS_ANY,
    .summary = "Answer a request for permission, or a question",
    .details =
        "For a permission, ANSWER is allow, session, always or deny. session adds the request's\n"
        "rule to this session, and always to all in its repository; --rule may be repeated.\n"
        "deny alone stops the turn; with TEXT, the model gets the text and goes on.\n"
        "For a question, ANSWER is an option's number, any text, or \"\" for its default.",
    .example = "troupe answer fix deny \"use the scratch folder\"",
    .options =
        (const option_t[]){
            {"request", 0, "R", option_text, &given_request,
             "Which one, if several or none are open"},
            {"rule", 0, "RULE", option_rules, &given_rules,
             "Add this in place of the request's rule"},
            {0},
        },
    .run = run,
};
