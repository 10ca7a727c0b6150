#include "actors/capability/policy/ruling.h"

#include "proto/base/text.h"
#include "proto/rule.h"
#include "proto/tools.h"

#include <string.h>

enum {
    LINE_SIZE_MAX = 300,
    /* Of what one `always` adds, which every later call in that repository has to carry. */
    GRANTS_SIZE_MAX = 32 * KIB,
};

const char *ruling_find(const str_list_t *rules, const char *tool, const str_list_t *spellings)
{
    LIST_EACH (rule, rules)
        LIST_EACH (subject, spellings)
            if (rule_matches(*rule, tool, *subject))
                return *rule;
    return NULL;
}

ruling_t ruling_make(const policy_t *policy, const char *tool, const str_list_t *spellings,
                     decision_t by_mode)
{
    const ruling_t ranked[] = {
        {DECISION_DENY, ruling_find(&policy->rules.deny, tool, spellings)},
        {DECISION_ASK, ruling_find(&policy->rules.ask, tool, spellings)},
        {DECISION_ALLOW, ruling_find(&policy->rules.allow, tool, spellings)},
    };
    for (size_t i = 0; i < ARRAY_COUNT(ranked); i++)
        if (ranked[i].rule)
            return ranked[i];
    return (ruling_t){by_mode, NULL};
}

static const char *denial(arena_t *arena, const char *rule, const char *act)
{
    const char *cause = rule ? arena_printf(arena, "the user's rule %s", rule)
                             : "mode plan, in which no file may be changed";
    return arena_printf(arena,
                        "Nothing was done: \"%s\" is denied by %s. Do not work around this; go on "
                        "without it, or tell the user what you need.",
                        text_line(arena, act, LINE_SIZE_MAX), cause);
}

void ruling_apply(arena_t *arena, ruling_t ruling, const char *act, const char *grant,
                  verdict_t *verdict)
{
    if (ruling.decision == DECISION_ALLOW || verdict->decision == DECISION_DENY)
        return;
    verdict->decision = ruling.decision;
    if (ruling.decision == DECISION_DENY)
        verdict->reason = denial(arena, ruling.rule, act);
    else if (ruling.rule) /* no allow rule could beat it */
        verdict->reason = arena_printf(arena, "the rule %s asks every time", ruling.rule);
    else
        str_list_add(&verdict->rules, grant, arena);
}

static void limit_grants(arena_t *arena, verdict_t *verdict)
{
    size_t size = 0;
    LIST_EACH (rule, &verdict->rules)
        size += strlen(*rule);
    if (size <= GRANTS_SIZE_MAX)
        return;
    verdict->rules = (str_list_t){0};
    if (!verdict->reason)
        verdict->reason = arena_printf(
            arena,
            "`always` allows it only once, since its rules would be over the limit of %d KiB",
            GRANTS_SIZE_MAX / KIB);
}

void ruling_sum_up(arena_t *arena, const char *tool, const char *subject, verdict_t *verdict)
{
    if (verdict->decision != DECISION_ASK)
        return;
    limit_grants(arena, verdict);
    verdict->summary =
        arena_printf(arena, "%s: %s", tool, text_line(arena, subject, LINE_SIZE_MAX));
    if (verdict->reason)
        verdict->summary = arena_printf(arena, "%s (%s)", verdict->summary,
                                        text_line(arena, verdict->reason, LINE_SIZE_MAX));
}

void policy_judge_free(arena_t *arena, const policy_t *self, const char *tool, const char *subject,
                       verdict_t *verdict)
{
    *verdict = (verdict_t){0};
    ruling_apply(arena, ruling_make(self, tool, &(str_list_t)LIST_ONE(&subject), DECISION_ALLOW),
                 arena_printf(arena, "%s %s", tool, subject), NULL, verdict);
    ruling_sum_up(arena, tool, subject, verdict);
}

void policy_judge_other(arena_t *arena, const policy_t *self, const char *tool, json_object *input,
                        verdict_t *verdict)
{
    *verdict = (verdict_t){.detail = json_text(arena, input)};
    str_t subject = tool_first_param(tool, input);
    if (!subject)
        subject = verdict->detail;
    decision_t by_mode = self->mode == MODE_AUTO ? DECISION_ALLOW : DECISION_ASK;
    ruling_apply(arena, ruling_make(self, tool, &(str_list_t)LIST_ONE(&subject), by_mode), tool,
                 tool, verdict);
    ruling_sum_up(arena, tool, subject, verdict);
}
