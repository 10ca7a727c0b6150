/* Whether the config's `notify` can work; and with --notify, one notification sent as the host
 * would send it. */
#include "store/config/notifier.h"

#include "proto/base/text.h"
#include "proto/os/spawn.h"
#include "store/config/settings.h"
#include "tools/cli/doctor/doctor.h"
#include "tools/cli/doctor/probe.h"

#include <stdlib.h>
#include <string.h>

#define MEND "mend \"notify\" in the config"

static void send_one(exam_t *exam, const char *program)
{
    static const notification_t trial = {
        .title = "troupe: a trial",
        .text = "This is how you will hear that a job is over, or waits for you."};
    arena_t *arena = exam->arena;
    secrets_t secrets = settings_of_client(arena, &exam->config);
    notifier_run_t run = notifier_run(arena, &secrets, program, NULL, &trial);
    run.argv.items[0] = program;
    capture_t capture = {.argv = str_list_vector(&run.argv, arena),
                         .env = str_list_vector(&secrets.env, arena),
                         .cwd = "/",
                         .input = run.input,
                         .timeout_ms = NOTIFIER_LIMIT_MS,
                         .output_max = MIB};
    captured_t result;
    err_t err;
    if (spawn_capture(arena, &capture, &result, &err) != 0)
        exam_find(exam, VERDICT_FAIL, "%s", err.text)->fix = MEND;
    else if (result.exit == 0)
        exam_find(exam, VERDICT_OK, "a notification has been sent");
    else
        exam_find(exam, VERDICT_FAIL, "%s",
                  notifier_failure(arena, &secrets,
                                   arena_printf(arena, "exited with status %d", result.exit),
                                   (bytes_t){result.errors, strlen(result.errors)}))
            ->fix = MEND;
}

void check_notifier(exam_t *exam)
{
    const notifier_t *notifier = &exam->config.notifier;
    if (!notifier_is_set(notifier)) {
        if (exam->notifies)
            exam_find(exam, VERDICT_FAIL, "the config has no \"notify\"")->fix =
                "add \"notify\": {\"command\": \"notify-send\"}, or {\"url\": "
                "\"https://ntfy.sh/TOPIC\"}";
        return;
    }
    const char *command = notifier->command;
    if (command && *command != '/' && strchr(command, '/'))
        command = ARENA_CONCAT(exam->arena, "/", command); /* it runs in / */
    const char *program = command ? probe_program(exam->arena, command, getenv("PATH"))
                                  : home_program(exam->arena, exam->home, POSTER_PROGRAM);
    if (!program)
        exam_find(exam, VERDICT_FAIL, "its command %s is not found", command)->fix =
            "install it, or give its whole path under \"notify\" in the config";
    else if (exam->notifies)
        send_one(exam, program);
    else
        exam_find(exam, VERDICT_OK, "%s; `troupe doctor --notify` tries it",
                  command ? ARENA_CONCAT(exam->arena, "its command is ", program) : "it has a url");
}
