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
static const char *mode_list(const open_session_t *open, const char *key)
{
    buf_t out = {0};
    for (session_mode_t mode = 1; mode < ARRAY_COUNT(modes); mode++) {
        if (open->state->agent && mode != MODE_ASK && mode != MODE_AUTO)
            continue;
        json_put_comma(&out);
        json_format(&out, "{%s:%s,'name':%s,'description':%s}", key, mode_name(mode), modes[mode],
                    session_mode_meaning(mode));
    }
    return buf_finish(&out, open->editor->scratch);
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

static void put_effort_option(buf_t *out, effort_t chosen)
{
    static const char *const names[] = {[EFFORT_LOW] = "Low",
                                        [EFFORT_MEDIUM] = "Medium",
                                        [EFFORT_HIGH] = "High",
                                        [EFFORT_MAX] = "Max"};
    json_format(out,
                ",{'id':'effort','name':'Effort','category':'thought_level','type':'select',"
                "'currentValue':%s,'options':[",
                chosen ? enum_name(&kind_effort, chosen) : NO_EFFORT);
    if (!chosen)
        json_format(out, "{'value':%s,'name':'Default'}", NO_EFFORT);
    for (effort_t effort = 1; effort < ARRAY_COUNT(names); effort++) {
        json_put_comma(out);
        json_format(out, "{'value':%s,'name':%s}", enum_name(&kind_effort, effort), names[effort]);
    }
    buf_puts(out, "]}");
}

const char *choices_options(open_session_t *open)
{
    arena_t *arena = open->editor->scratch;
    config_t config = editor_lenient_config(open->editor);
    const char *model = open->state->model; /* a session has none until its first prompt */
    if (!model && !open->state->agent)
        model = models_default(arena, &config, &(err_t){0});
    open->mode = open->state->mode;
    open->effort = open->state->effort;
    mem_assign(&open->model, model);
    open->context_size = model ? models_describe(&config, model).context : 0;

    buf_t out = {0};
    json_format(&out,
                "[{'id':'mode','name':'Mode','category':'mode','type':'select','currentValue':%s,"
                "'options':[%j]}",
                mode_name(open->mode), mode_list(open, "value"));
    str_list_t names = models_available(arena, &config);
    if (!open->state->agent && (model || names.count)) {
        put_model_option(&out, names, model ? model : "", arena);
        put_effort_option(&out, open->effort ? open->effort : config.effort);
    }
    buf_putc(&out, ']');
    return buf_finish(&out, arena);
}

void choices_reply(open_session_t *open, op_t *op, bool with_id)
{
    arena_t *arena = open->editor->scratch;
    const char *options = choices_options(open);
    op_reply(op, "{%j'modes':{'currentModeId':%s,'availableModes':[%j]},'configOptions':%j}",
             with_id ? arena_printf(arena, "\"sessionId\":\"%s\",", open->id) : "",
             mode_name(open->mode), mode_list(open, "id"), options);
    commands_offer(open);
}

void choices_tell(open_session_t *open)
{
    const session_t *state = open->state;
    if (state->mode != open->mode)
        editor_update(open->editor, open->id, "current_mode_update", ",'currentModeId':%s",
                      mode_name(state->mode));
    if (state->mode != open->mode || state->effort != open->effort ||
        (state->model && !text_equal(state->model, open->model)))
        editor_update(open->editor, open->id, "config_option_update", ",'configOptions':%j",
                      choices_options(open));
}
