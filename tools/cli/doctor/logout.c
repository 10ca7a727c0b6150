/* Whether logging out would end the host. logind has two ways: it kills a login's scope if
 * KillUserProcesses says so, and it stops the user's own systemd after the last login unless the
 * user lingers. Desktops run their terminals under the latter. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "tools/cli/doctor/doctor.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define USE_THE_UNIT "troupe down; systemctl --user enable --now troupe"

/* The last value of a setting, or NULL. In a list, the values add up until an empty one. */
static const char *setting(arena_t *arena, const char *conf, const char *name, bool is_list)
{
    const char *value = NULL;
    char *rest = arena_strdup(arena, conf);
    for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
        line = text_line(arena, line, KIB);
        const char *after = text_starts(line, name) ? line + strlen(name) : "";
        after += *after == ' ';
        if (*after != '=')
            continue;
        after = text_line(arena, after + 1, KIB);
        value = is_list && value && *after ? arena_printf(arena, "%s %s", value, after) : after;
    }
    return value;
}

static bool has_word(arena_t *arena, const char *words, const char *word)
{
    return strcasestr(arena_printf(arena, " %s ", words), arena_printf(arena, " %s ", word));
}

static bool kills_processes(arena_t *arena, const login_t *login)
{
    const char *spared = setting(arena, login->conf, "KillExcludeUsers", true);
    const char *only = setting(arena, login->conf, "KillOnlyUsers", true);
    if (has_word(arena, spared ? spared : "root", login->user))
        return false;
    if (!text_is_blank(only))
        return has_word(arena, only, login->user);
    /* The default is chosen when systemd is built, and the file shows it in a comment. */
    const char *kills = setting(arena, login->conf, "KillUserProcesses", false);
    kills = kills ? kills : setting(arena, login->conf, "#KillUserProcesses", false);
    return kills && has_word(arena, "1 yes y true t on", kills);
}

void check_login(exam_t *exam, const login_t *login)
{
    bool under_user_manager = strstr(login->cgroup, "/user@");
    bool in_system_service = strstr(login->cgroup, ":/system.slice/");
    if (under_user_manager && !login->lingers)
        exam_find(exam, VERDICT_WARN,
                  "your last logout ends the host, since your user does not linger")
            ->fix = "loginctl enable-linger";
    else if (!under_user_manager && !in_system_service && kills_processes(exam->arena, login))
        exam_find(exam, VERDICT_WARN,
                  "logging out kills the host, since logind has KillUserProcesses on")
            ->fix = login->lingers ? USE_THE_UNIT : "loginctl enable-linger; " USE_THE_UNIT;
    else
        exam_find(exam, VERDICT_OK, "logind leaves the host running");
}

void check_logout(exam_t *exam)
{
    arena_t *arena = exam->arena;
    err_t err;
    capture_t capture = {
        .argv = (const char *[]){"systemd-analyze", "cat-config", "systemd/logind.conf", NULL},
        .timeout_ms = 10 * SECOND_MS,
        .output_max = MIB,
    };
    captured_t conf;
    const struct passwd *user = getpwuid(getuid());
    if (!user || spawn_capture(arena, &capture, &conf, &err) != 0) {
        exam_find(exam, VERDICT_OK, "there is no logind here to end the host");
        return;
    }
    /* A host that is not running would start where this process is. */
    pid_t pid = home_pid(arena, exam->home, NAME_SUPERVISOR);
    bytes_t cgroup;
    if (file_read(arena, arena_printf(arena, "/proc/%d/cgroup", pid ? pid : getpid()), MIB, &cgroup,
                  &err) != 0)
        cgroup.data = "";
    bool lingers = file_exists(arena_printf(arena, "/var/lib/systemd/linger/%s", user->pw_name));
    check_login(exam, &(login_t){conf.output.data, cgroup.data, user->pw_name, lingers});
}
