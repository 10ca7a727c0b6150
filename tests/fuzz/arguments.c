/* A model's call. The input's first line is the tool's name, and the rest its arguments. */
#include "proto/session/arguments.h"

#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    const char *name = take_text(arena, &input);
    invocation_t call = {name,
                         json_parse_object(arena, text_repaired(arena, input.data, input.size))};
    const char *fault = arguments_normalize(arena, &call);
    if (fault) {
        promise_text(fault);
        return;
    }
    const char *text = json_text(arena, call.input);
    PROMISE(tool_input_fits(call.name, call.input), "%s", text);
    PROMISE(!arguments_normalize(arena, &call) && text_equal(json_text(arena, call.input), text),
            "%s is not taken as it is", text);
}

const target_t target_arguments = {"arguments", run, NULL};
