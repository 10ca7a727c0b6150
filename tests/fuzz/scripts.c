/* Finding the scripts that a hook's command line names. */
#include "proto/base/text.h"
#include "store/project/trust.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    survey_t survey = {arena, .policy = {.workspace = "/nonexistent/sub", .top = "/nonexistent"}};
    const char *line = text_repaired(arena, input.data, input.size);
    trusted_script_list_t scripts = trust_scripts(&survey, ARENA_CONCAT(arena, "../guard\n", line));
    PROMISE(scripts.count && text_equal(scripts.items[0].path, "guard"), "%s hides a script", line);
    LIST_EACH (script, &scripts) {
        promise_text(script->path);
        PROMISE(!strstr(ARENA_CONCAT(arena, "/", script->path, "/"), "/../") &&
                    *script->path != '/',
                "%s is outside the checkout", script->path);
    }
}

const target_t target_scripts = {"scripts", run, NULL};
