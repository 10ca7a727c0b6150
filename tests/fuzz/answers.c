/* What a hook prints. The input's first line is its stderr, and the rest its stdout. */
#include "actors/capability/hooks/answer.h"
#include "actors/capability/hooks/tool_input.h"
#include "proto/session/tools.h"
#include "tests/fuzz/fuzz.h"

#define KEY "sk-4c1f9e7b2a6d90"

static void promise_loggable(const char *text)
{
    if (!text)
        return;
    promise_text(text);
    PROMISE(!strstr(text, KEY) && strlen(text) <= ANSWER_TEXT_SIZE_MAX, "%s", text);
}

static void try_input(arena_t *arena, json_object *given)
{
    str_list_t tools = tool_names(arena);
    LIST_EACH (tool, &tools) {
        err_t err;
        tool_called_event_t called = {.name = *tool, .input = "{}"};
        const char *input = tool_input_from_hook(arena, &(policy_t){0}, &called, given, &err);
        PROMISE(!input || tool_input_fits(*tool, json_parse_object(arena, input)), "%s", input);
    }
}

static void try_answer(const speaker_t *speaker, int status, bytes_t output, bytes_t errors)
{
    answer_t answer = answer_read(speaker, status, output, errors);
    promise_loggable(answer.reason);
    promise_loggable(answer.context);
    LIST_EACH (notice, &answer.notices)
        promise_loggable(*notice);
    bool guards = speaker->point == HOOK_BEFORE_CALL;
    PROMISE((answer.reason != NULL) == (answer.decision > HOOK_ALLOW), "a reason is amiss");
    PROMISE(guards ||
                !(answer.input || answer.decision == HOOK_ALLOW || answer.decision == HOOK_ASK),
            "only a guard decides on a call");
    PROMISE(status != 1 || (!answer.decision && answer.notices.count == 1), "a failure blocks");
    PROMISE(status < 2 || !guards || answer.decision == HOOK_BLOCK, "a guard fails open");
    if (answer.input)
        try_input(speaker->arena, answer.input);
}

static void run(arena_t *arena, bytes_t input)
{
    static const int statuses[] = {0, 1, 2, 127};
    str_t key = KEY;
    secrets_t secrets = {.keys = LIST_ONE(&key)};
    bytes_t errors = take_line(&input);
    for (hook_point_t point = HOOK_SESSION_START; point <= HOOK_NOTIFICATION; point++)
        for (size_t i = 0; i < ARRAY_COUNT(statuses); i++)
            try_answer(&(speaker_t){arena, point, "The hook", &secrets}, statuses[i], input,
                       errors);
}

const target_t target_answers = {"answers", run, NULL};
