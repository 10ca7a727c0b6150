#include "tools/acp/choices.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "store/config/models.h"
#include "store/config/provider.h"

static const char *const modes[] = {
    [MODE_PLAN] = "Plan", [MODE_ASK] = "Ask", [MODE_EDIT] = "Edit", [MODE_AUTO] = "Auto"};

static const char *mode_name(session_mode_t mode)
{
    return enum_name(&kind_session_mode, mode);
}

/* The two lists differ only in what they call a mode's id. */
static const char *mode_list(const pane_t *pane, const char *key)
{
    buf_t out = {0};
    for (session_mode_t mode = 1; mode < ARRAY_COUNT(modes); mode++) {
        if (pane->state->agent && mode != MODE_ASK && mode != MODE_AUTO)
            continue;
        json_put_comma(&out);
        json_format(&out, "{%s:%s,'name':%s,'description':%s}", key, mode_name(mode), modes[mode],
                    session_mode_meaning(mode));
    }
    return buf_finish(&out, pane->editor->scratch);
}

static void put_model_option(buf_t *out, str_list_t names, const char *chosen, arena_t *arena)
{
    str_list_add(&names, chosen, arena);
    json_format(out,
                ",{'id':'model','name':'Model','category':'model','type':'select',"
                "'currentValue':%s,'options':[",
                chosen);
    LIST_EACH (name, &names) {
        json_put_comma(out);
        json_format(out, "{'value':%s,'name':%s}", *name, **name ? *name : "None chosen");
    }
    buf_puts(out, "]}");
}

/* The options as JSON, which the pane then counts as told. A session has no model of its own until
 * its first prompt. */
const char *choices_options(pane_t *pane)
{
    arena_t *arena = pane->editor->scratch;
    config_t config = editor_lenient_config(pane->editor);
    const char *model = pane->state->model;
    if (!model && !pane->state->agent)
        model = models_default(arena, &config, &(err_t){0});
    pane->mode = pane->state->mode;
    mem_assign(&pane->model, model);
    pane->context_size = model ? models_describe(&config, model).context : 0;

    buf_t out = {0};
    json_format(&out,
                "[{'id':'mode','name':'Mode','category':'mode','type':'select','currentValue':%s,"
                "'options':[%j]}",
                mode_name(pane->mode), mode_list(pane, "value"));
    str_list_t names = models_at_hand(arena, &config);
    if (!pane->state->agent && (model || names.count))
        put_model_option(&out, names, model ? model : "", arena);
    buf_putc(&out, ']');
    return buf_finish(&out, arena);
}

void choices_reply(pane_t *pane, op_t *op, bool with_id)
{
    arena_t *arena = pane->editor->scratch;
    const char *options = choices_options(pane);
    op_reply(op, "{%j'modes':{'currentModeId':%s,'availableModes':[%j]},'configOptions':%j}",
             with_id ? arena_printf(arena, "\"sessionId\":\"%s\",", pane->id) : "",
             mode_name(pane->mode), mode_list(pane, "id"), options);
}

void choices_tell(pane_t *pane)
{
    const session_t *state = pane->state;
    if (state->mode != pane->mode)
        editor_update(pane->editor, pane->id, "current_mode_update", ",'currentModeId':%s",
                      mode_name(state->mode));
    if (state->mode != pane->mode || (state->model && !text_equal(state->model, pane->model)))
        editor_update(pane->editor, pane->id, "config_option_update", ",'configOptions':%j",
                      choices_options(pane));
}
