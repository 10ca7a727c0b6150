#include "proto/session/ruling.h"

#include "proto/base/text.h"
#include "proto/session/rule.h"

#include <string.h>

enum {
    LINE_SIZE_MAX = 300,
    /* Of what one `always` adds, which every later call in that repository has to carry. */
    GRANTS_SIZE_MAX = 32 * KIB,
};

rules_t ruling_gather(arena_t *arena, const session_t *session, const settings_t *settings)
{
    rules_t rules = {0};
    LIST_PUSH_ALL(arena, &rules.allow, &settings->rules.allow);
    LIST_PUSH_ALL(arena, &rules.allow, &session->allow);
    LIST_PUSH_ALL(arena, &rules.ask, &settings->rules.ask);
    LIST_PUSH_ALL(arena, &rules.ask, &session->kind.rules.ask);
    LIST_PUSH_ALL(arena, &rules.deny, &settings->rules.deny);
    LIST_PUSH_ALL(arena, &rules.deny, &session->deny);
    LIST_PUSH_ALL(arena, &rules.deny, &session->kind.rules.deny);
    return rules;
}

const char *ruling_find(const str_list_t *rules, const char *tool, const str_list_t *spellings)
{
    LIST_EACH (rule, rules)
        LIST_EACH (subject, spellings)
            if (rule_matches(*rule, tool, *subject))
                return *rule;
    return NULL;
}

ruling_t ruling_make(const rules_t *rules, const char *tool, const str_list_t *spellings,
                     decision_t by_mode)
{
    const char *rule = ruling_find(&rules->deny, tool, spellings);
    if (rule)
        return (ruling_t){DECISION_DENY, .rule = rule};
    if ((rule = ruling_find(&rules->ask, tool, spellings)))
        return (ruling_t){DECISION_ASK, .rule = rule};
    bool is_allowed = ruling_find(&rules->allow, tool, spellings);
    return (ruling_t){.decision = is_allowed ? DECISION_ALLOW : by_mode};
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
    else if (ruling.why)
        verdict->reason = ruling.why;
    if (ruling.decision == DECISION_ASK && !ruling.rule && !ruling.every_time)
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

verdict_t ruling_judge_free(arena_t *arena, const rules_t *rules, const char *tool,
                            const char *subject)
{
    verdict_t verdict = {0};
    ruling_apply(arena, ruling_make(rules, tool, &(str_list_t)LIST_ONE(&subject), DECISION_ALLOW),
                 arena_printf(arena, "%s %s", tool, subject), NULL, &verdict);
    ruling_sum_up(arena, tool, subject, &verdict);
    return verdict;
}
