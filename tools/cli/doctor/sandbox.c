/* Whether the sandbox can run on this machine, and what it can do here. */
#include "store/config/settings.h"
#include "store/process/bubblewrap.h"
#include "tools/cli/doctor/doctor.h"

#include <string.h>

void check_sandbox(exam_t *exam)
{
    arena_t *arena = exam->arena;
    sandbox_t sandbox;
    err_t err;
    if (settings_sandbox(arena, &exam->config, &sandbox, &err) != 0) {
        exam_find(exam, VERDICT_FAIL, "%s", err.text)->fix = "correct that variable, or unset it";
        return;
    }
    if (sandbox.state == TOGGLE_OFF) {
        exam_find(exam, VERDICT_OK,
                  "it is turned off %s, so in auto a command can do all that you can",
                  exam->config.sandbox.state == TOGGLE_OFF ? "in the config" : "by TROUPE_SANDBOX");
        return;
    }
    if (bubblewrap_check(arena, &err) != 0) {
        /* The cause ends in a bracket, and the cure follows. */
        const char *joint = strstr(err.text, "). ");
        int size = joint ? (int)(joint + 1 - err.text) : (int)strlen(err.text);
        exam_find(exam, VERDICT_FAIL, "%.*s, so auto is refused", size, err.text)->fix =
            arena_printf(arena, "%s, or put \"sandbox\": false in the config",
                         joint ? joint + strlen("). ") : "give troupe --no-sandbox");
        return;
    }
    str_list_t env = settings_environment(arena, &exam->config);
    exam_find(exam, VERDICT_OK, "bubblewrap runs, and %s",
              bubblewrap_has_overlays() ? "your caches are overlays in it"
                                        : "has no overlays, so caches start empty in it");
    exam_find(exam, VERDICT_OK,
              "sockets in /tmp, /run and $XDG_RUNTIME_DIR, and abstract ones, are out of reach; %s",
              bubblewrap_blocks_sockets(&env) ? "Landlock blocks the others too"
                                              : "this kernel's Landlock cannot block others");
}
