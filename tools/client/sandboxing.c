#include "tools/client/sandboxing.h"

#include "store/config/settings.h"
#include "store/process/bubblewrap.h"

static int check_folder(const char *folder, err_t *err)
{
    if (!folder || !bubblewrap_loses_access(folder, R_OK | W_OK | X_OK))
        return 0;
    return err_set(err,
                   "in the sandbox root has no rights over other users' files, so commands could "
                   "not write %s. Run troupe as that folder's owner, or make root the owner with "
                   "`chown -R`. To run commands with no sandbox instead, give troupe --no-sandbox",
                   folder);
}

int sandboxing_check(arena_t *arena, const config_t *config, const session_t *session,
                     const setup_t *chosen, err_t *err)
{
    static const session_t fresh;
    session = session ? session : &fresh;
    bool is_demanded = chosen->sandbox == TOGGLE_ON;
    if (chosen->agent || session->agent)
        return is_demanded
                   ? err_set(err, "a hosted agent runs outside the sandbox; leave out --sandbox")
                   : 0;
    sandbox_t usual;
    if (settings_sandbox(arena, config, &usual, err) != 0)
        return -1;
    toggle_t state = chosen->sandbox ? chosen->sandbox : session->sandbox_chosen;
    session_mode_t mode = chosen->mode ? chosen->mode : session->mode;
    bool is_auto = (mode ? mode : config->mode) == MODE_AUTO;
    if ((state ? state : usual.state) == TOGGLE_OFF || !(is_auto || is_demanded))
        return 0;
    const char *folder = chosen->cwd ? chosen->cwd : session->cwd;
    if (bubblewrap_check(arena, err) == 0 && (!is_auto || check_folder(folder, err) == 0))
        return 0;
    return err_wrap(err, "%s is refused", is_auto ? "mode auto" : "--sandbox");
}

int sandboxing_check_script(arena_t *arena, const config_t *config, const session_t *session,
                            const setup_t *chosen, const char *option, err_t *err)
{
    toggle_t state = chosen->sandbox ? chosen->sandbox : session->sandbox_chosen;
    if (state ? state == TOGGLE_OFF : !sandboxing_is_default(arena, config))
        return 0;
    const char *folder = chosen->cwd ? chosen->cwd : session->cwd;
    if (bubblewrap_check(arena, err) == 0 && check_folder(folder, err) == 0)
        return 0;
    return err_wrap(err, "%s is refused, since a check runs in the sandbox", option);
}

bool sandboxing_is_default(arena_t *arena, const config_t *config)
{
    sandbox_t usual;
    return settings_sandbox(arena, config, &usual, &(err_t){0}) == 0 && usual.state == TOGGLE_ON;
}
