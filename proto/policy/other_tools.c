/* The policy for the calls whose subject is neither a path nor a command line. */
#include "proto/base/text.h"
#include "proto/policy/line.h"
#include "proto/session/tools.h"

bool policy_frees(const policy_t *self, const char *tool, json_object *input)
{
    if (self->mode != MODE_AUTO || self->rules.ask.count || self->rules.deny.count)
        return false;
    /* Any path may lead to a secret or to troupe's own files, and a command may write a stand-in
     * over the real bytes. */
    const char *command = json_str(input, "command");
    if (text_equal(tool, "bash"))
        return (self->sandboxed || !line_may_write(command)) && !text_has_stand_in(command) &&
               !json_flag(input, "unsandboxed");
    return tool_named(tool)->owner != ROLE_FILES && !text_equal(tool, "fetch");
}

confinement_t policy_confinement(const policy_t *self, const char *tool, const verdict_t *verdict)
{
    if (!self->sandboxed || !text_equal(tool, "bash") || verdict->unsandboxed)
        return confinement_none;
    return self->mode == MODE_AUTO ? CONFINED_TO_WORKSPACE : verdict->confinement;
}

void policy_judge_other(arena_t *arena, const policy_t *self, const char *tool, json_object *input,
                        verdict_t *verdict)
{
    *verdict = (verdict_t){.detail = json_text(arena, input)};
    str_t subject = tool_first_param(tool, input);
    if (!subject)
        subject = verdict->detail;
    str_list_t spellings = LIST_ONE(&subject);
    bool is_free = self->mode == MODE_AUTO || ruling_find(&self->granted, tool, &spellings);
    decision_t by_mode = is_free ? DECISION_ALLOW : DECISION_ASK;
    ruling_apply(arena, ruling_make(&self->rules, tool, &spellings, by_mode), tool, tool, verdict);
    ruling_sum_up(arena, tool, subject, verdict);
}
