#include "proto/policy/syntax/shfmt.h"

#include "proto/base/clock.h"
#include "proto/os/log.h"
#include "proto/os/spawn.h"
#include "proto/policy/programs.h"

#include <string.h>

json_object *shfmt_parse(arena_t *arena, const policy_t *policy, const char *script)
{
    const char *argv[] = {programs_find(arena, policy, "shfmt"), "--to-json", "-ln", "bash", NULL};
    const capture_t capture = {
        .argv = argv,
        /* shfmt may be a version manager's script, which needs the user's environment. */
        .env = programs_env(arena, policy),
        .cwd = "/",
        .input = {script, strlen(script)},
        .timeout_ms = 10 * SECOND_MS,
        .output_max = 16 * MIB,
    };
    captured_t parsed;
    err_t err;
    if (spawn_capture(arena, &capture, &parsed, &err) != 0) {
        log_line("%s, so rules cannot be applied to a command", err.text);
        return NULL;
    }
    return parsed.exit || parsed.cut ? NULL : json_parse_object(arena, parsed.output.data);
}
