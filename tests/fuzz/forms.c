/* An MCP server's form on the first line, and a person's answers on the others. */
#include "actors/capability/mcp/forms/interview.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    interview_t interview = {0};
    if (interview_add(&interview, arena, arena, "1",
                      json_parse_object(arena, take_text(arena, &input))))
        return;
    const char *result = NULL;
    while (!result && input.size) {
        request_opened_event_t question =
            interview_question(&interview, arena, &(server_t){.name = "s"}, NULL);
        promise_text(question.summary);
        LIST_EACH (option, &question.options)
            promise_text(*option);
        const char *answer = take_text(arena, &input);
        bool takes_default = !*answer && question.preset;
        result = interview_take(&interview, arena, arena, takes_default ? question.preset : answer);
        PROMISE(!takes_default || !interview.unfit, "the default %s does not fit", question.preset);
    }
    PROMISE(!result || json_str(json_parse_object(arena, result), "action"), "%s", result);
}

const target_t target_forms = {"forms", run, NULL};
