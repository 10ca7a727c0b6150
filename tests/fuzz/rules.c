/* Rules, and the judge of command lines. The input's lines are a command line; the syntax tree that
 * shfmt gives for it, or anything else; and rules, each after + to allow, ? to ask or - to deny. */
#include "proto/base/text.h"
#include "proto/policy/policy.h"
#include "proto/session/rule.h"
#include "tests/fuzz/fuzz.h"

#include <fnmatch.h>
#include <string.h>

static struct {
    const char *line;
    json_object *tree;
} given;

json_object *__wrap_shfmt_parse(arena_t *arena, const policy_t *policy, const char *script);

/* The tree of a script that has no syntax but spaces, so that any words reach the judge. */
static json_object *split(arena_t *arena, const char *script)
{
    buf_t tree = {0};
    json_format(&tree, "{'Stmts':[{'Cmd':{'Type':'CallExpr','Args':[");
    for (const char *at = script; *(at += strspn(at, " "));) {
        size_t size = strcspn(at, " ");
        json_put_comma(&tree);
        json_format(&tree, "{'Pos':{'Offset':%i},'End':{'Offset':%i},", at - script,
                    at + size - script);
        json_format(&tree, "'Parts':[{'Type':'Lit','Value':%s}]}", arena_copy(arena, at, size));
        at += size;
    }
    buf_puts(&tree, "]}}]}");
    return json_parse_object(arena, buf_finish(&tree, arena));
}

json_object *__wrap_shfmt_parse(arena_t *arena, const policy_t *policy, const char *script)
{
    (void)policy;
    return given.tree && text_equal(script, given.line) ? given.tree : split(arena, script);
}

/* The same pattern as the C library takes it. */
static const char *as_glob(arena_t *arena, const char *pattern)
{
    buf_t glob = {0};
    for (const char *at = pattern; *at; at++) {
        bool is_escape = at[0] == '\\' && at[1] == '*';
        buf_puts(&glob, *at == '*' ? "" : "\\");
        at += is_escape;
        buf_putc(&glob, *at);
    }
    return buf_finish(&glob, arena);
}

static void try_rule(arena_t *arena, const char *rule, const char *subject)
{
    err_t err;
    if (rule_check(arena, rule, &err) != 0)
        promise_text(err.text);
    bool matches = rule_matches(rule, "bash", subject);
    const char *pattern = rule_pattern(arena, rule);
    if (rule_covers(rule, "bash") && pattern) {
        bool as_it_stands = fnmatch(as_glob(arena, pattern), subject, 0) == 0;
        bool is_prefix = text_ends(pattern, ":*") || text_ends(pattern, " *");
        PROMISE(matches == as_it_stands || (matches && is_prefix), "%s", rule);
    }
    (void)rule_is_for_any_script(arena, rule);
    size_t third = strlen(subject) / 3;
    PROMISE(!matches || rule_may_match(rule, "bash", arena_copy(arena, subject, third),
                                       subject + 2 * third),
            "%s", rule);
}

static void try_exact_rule(arena_t *arena, const char *subject)
{
    const char *rule = rule_exact(arena, "bash", subject);
    if (!text_equal(rule_pattern(arena, rule), text_replace(arena, subject, "*", "\\*")))
        return; /* it has spaces around it, and only ever counts as a whole */
    PROMISE(rule_matches(rule, "bash", subject), "%s", rule);
    const char *other = text_replace(arena, subject, "*", "other");
    PROMISE(text_equal(other, subject) || !rule_matches(rule, "bash", other), "%s", rule);
}

static verdict_t judge(arena_t *arena, const policy_t *policy)
{
    verdict_t verdict;
    policy_judge_command(arena, policy, given.line, &verdict);
    if (verdict.decision != DECISION_ALLOW)
        promise_text(verdict.decision == DECISION_ASK ? verdict.summary : verdict.reason);
    return verdict;
}

static void try_policy(arena_t *arena, policy_t policy)
{
    verdict_t verdict = judge(arena, &policy);
    policy_t laxer = policy;
    laxer.rules.deny.count = 0;
    PROMISE(judge(arena, &laxer).decision <= verdict.decision, "a deny rule allows something");

    /* Unless a rule asks every time, `always` is the end of asking. */
    if (verdict.decision != DECISION_ASK || verdict.reason)
        return;
    policy.granted = verdict.rules;
    PROMISE(judge(arena, &policy).decision == DECISION_ALLOW, "it is asked again after %s",
            str_list_join(&verdict.rules, " and ", arena));
}

/* The line as a path. What a rule allows, the same rule denies. */
static void try_path(arena_t *arena, policy_t policy)
{
    place_t place;
    if (policy_locate(arena, &policy, given.line, &place, &(err_t){0}) != 0)
        return;
    verdict_t allowed;
    verdict_t denied;
    policy.mode = MODE_ASK;
    policy.rules = (rules_t){.allow = policy.rules.allow};
    policy_judge_path(arena, &policy, "write", &place, &allowed);
    policy.rules = (rules_t){.deny = policy.rules.allow};
    policy_judge_path(arena, &policy, "write", &place, &denied);
    LIST_EACH (rule, &policy.rules.deny)
        if (rule_check(arena, *rule, &(err_t){0}) != 0)
            return;
    PROMISE(allowed.decision != DECISION_ALLOW || denied.decision == DECISION_DENY, "%s",
            place.name);
}

static void run(arena_t *arena, bytes_t input)
{
    policy_t policy = {.workspace = "/nowhere/work",
                       .top = "/nowhere/work",
                       .root = "/nowhere/work",
                       .output = "/nowhere/out",
                       .home = "/nowhere"};
    policy.mode = MODE_PLAN + (unsigned)(input.size % (kind_session_mode.count - 1));
    policy.sandboxed = policy.can_confine = input.size / kind_session_mode.count % 2;
    given.line = take_text(arena, &input);
    given.tree = json_parse_object(arena, take_text(arena, &input));
    try_exact_rule(arena, given.line);
    while (input.size) {
        const char *rule = take_text(arena, &input);
        str_list_t *rules = *rule == '+'   ? &policy.rules.allow
                            : *rule == '?' ? &policy.rules.ask
                                           : &policy.rules.deny;
        rule += strspn(rule, "+?-");
        try_rule(arena, rule, given.line);
        str_list_add(rules, rule, arena);
    }
    try_policy(arena, policy);
    try_path(arena, policy);
}

const target_t target_rules = {"rules", run, NULL};
