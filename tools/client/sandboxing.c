#include "tools/client/sandboxing.h"

#include "store/config/settings.h"
#include "store/process/bubblewrap.h"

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
    if ((state ? state : usual.state) == TOGGLE_OFF || !(is_auto || is_demanded) ||
        bubblewrap_check(arena, NULL, err) == 0)
        return 0;
    return err_wrap(err, "%s is refused", is_auto ? "mode auto" : "--sandbox");
}

bool sandboxing_is_default(arena_t *arena, const config_t *config)
{
    sandbox_t usual;
    return settings_sandbox(arena, config, &usual, &(err_t){0}) == 0 && usual.state == TOGGLE_ON;
}
