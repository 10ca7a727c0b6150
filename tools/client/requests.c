#include "tools/client/requests.h"

#include "proto/base/number.h"
#include "proto/base/text.h"
#include "tools/client/format.h"

#include <string.h>

#define SPACES " \t\r\n"

msg_t request_query(arena_t *arena, const session_t *session, const call_t *call)
{
    msg_t query = {MSG_FOLLOW, .follow = {.session = session->id, .after = call->opened - 1}};
    *LIST_PUSH(arena, &query.follow.types) = enum_name(&kind_event_type, EVENT_REQUEST_OPENED);
    return query;
}

const event_t *request_in_reply(const msg_t *reply, const call_t *call)
{
    const event_t *first =
        reply->type == MSG_PAGE && reply->page.events.count ? reply->page.events.items : NULL;
    return first && first->seq == call->opened && first->type == EVENT_REQUEST_OPENED ? first
                                                                                      : NULL;
}

str_list_t request_lines(arena_t *arena, const request_opened_event_t *opened)
{
    str_list_t lines = {0};
    if (opened->detail && !text_ends(opened->summary, opened->detail))
        lines = format_lines(arena, text_escaped(arena, opened->detail));
    for (size_t i = 0; opened->kind == REQUEST_QUESTION && i < opened->options.count; i++)
        *LIST_PUSH(arena, &lines) = arena_printf(arena, "%zu  %s", i + 1, opened->options.items[i]);
    return lines;
}

bool request_is_verdict(const char *answer)
{
    return text_equal(answer, ANSWER_ALLOW) || text_equal(answer, ANSWER_ALWAYS) ||
           text_equal(answer, ANSWER_DENY);
}

/* A hosted agent remembers the answer itself, so its request has the option but no rule. */
const char *request_always(arena_t *arena, const session_t *session,
                           const request_opened_event_t *opened)
{
    if (opened->kind != REQUEST_PERMISSION)
        return NULL;
    if (opened->rules.count)
        return str_list_join(&opened->rules, ", ", arena);
    return session->agent && str_list_has(&opened->options, ANSWER_ALWAYS) ? "such calls" : NULL;
}

/* False if the line is no answer to a permission. */
static bool read_verdict(char *line, answer_msg_t *answer)
{
    static const char *const words[][2] = {
        {"y", ANSWER_ALLOW},  {"yes", ANSWER_ALLOW},     {"allow", ANSWER_ALLOW},
        {"a", ANSWER_ALWAYS}, {"always", ANSWER_ALWAYS}, {"n", ANSWER_DENY},
        {"no", ANSWER_DENY},  {"deny", ANSWER_DENY},
    };
    size_t size = strcspn(line, SPACES ",");
    const char *rest = line + size + strspn(line + size, SPACES ",");
    line[size] = '\0';
    for (size_t i = 0; i < ARRAY_COUNT(words); i++)
        if (strcasecmp(line, words[i][0]) == 0)
            answer->answer = words[i][1];
    answer->text = *rest ? rest : NULL;
    /* "a bit risky" and "yes, but..." grant nothing. */
    return answer->answer && (!answer->text || text_equal(answer->answer, ANSWER_DENY));
}

bool request_read_answer(const request_opened_event_t *opened, char *line, answer_msg_t *answer)
{
    if (opened->kind == REQUEST_PERMISSION)
        return read_verdict(line, answer);
    int64_t number = 0;
    bool is_option = number_parse(line, 1, (int64_t)opened->options.count, &number);
    answer->answer = is_option ? opened->options.items[number - 1] : line;
    return *line;
}
