/* The policy for a command line: each part is judged, and the strictest answer wins.
 *
 * A deny or ask rule is tried on every spelling of a command, and an allow rule only on those that
 * leave nothing out. A part is in doubt when a rule might apply to what is known only at run time.
 * That is asked, unless the user has allowed those very words.
 *
 * `always` adds a rule for each part that was asked. If the rest of the line decides what one of
 * them does, as a here-document does for python3, it adds one for the whole line instead.
 *
 * A line with a workdir is shown, ruled and granted as `cd FOLDER && LINE`. */
#include "actors/capability/lib/policy/line.h"
#include "actors/capability/lib/policy/wrapper.h"
#include "proto/base/text.h"
#include "proto/session/rule.h"

#include <string.h>

typedef struct {
    arena_t *arena;
    const policy_t *policy;
    const char *line_rule; /* the exact rule for the whole line */
    verdict_t *verdict;
} trial_t;

static bool may_be_barred_by(const trial_t *self, const str_list_t *rules, const char *tool,
                             const char *subject)
{
    const char *start = arena_copy(self->arena, subject, strcspn(subject, HOLE));
    const char *end = strrchr(subject, *HOLE) + 1;
    end += strspn(end, " "); /* the word before may come to nothing */
    LIST_EACH (rule, rules)
        if (rule_may_match(*rule, tool, start, end))
            return true;
    return false;
}

/* Whether a deny or ask rule might match a subject that has holes. */
static bool may_be_barred(const trial_t *self, const char *tool, const char *subject)
{
    return may_be_barred_by(self, &self->policy->rules.deny, tool, subject) ||
           may_be_barred_by(self, &self->policy->rules.ask, tool, subject);
}

static bool forbids_edits(const trial_t *self)
{
    return self->policy->mode == MODE_PLAN;
}

/* The ruling on a subject of which nothing is known. The mode alone lets a command read. */
static ruling_t rule_on_anything(const trial_t *self, const char *tool)
{
    bool is_free = self->policy->mode == MODE_AUTO || text_equal(tool, "read");
    str_list_t hole = LIST_ONE(&(str_t){HOLE});
    ruling_t ruling =
        ruling_make(&self->policy->rules, tool, &hole, is_free ? DECISION_ALLOW : DECISION_ASK);
    if (ruling.decision != DECISION_DENY && forbids_edits(self) && text_equal(tool, "write"))
        return (ruling_t){.decision = DECISION_DENY};
    if (ruling.decision == DECISION_ALLOW && may_be_barred(self, tool, HOLE))
        return (ruling_t){.decision = DECISION_ASK};
    return ruling;
}

/* Whether the user has allowed these very words. */
static bool is_granted(const trial_t *self, const char *rule)
{
    return str_list_has(&self->policy->granted, rule) ||
           str_list_has(&self->policy->rules.allow, rule);
}

/* What no rule asks for is free once the user has allowed this very line. */
static void apply(const trial_t *self, ruling_t ruling, const char *act, const char *grant)
{
    if (ruling.decision == DECISION_ASK && !ruling.rule && !ruling.every_time &&
        is_granted(self, self->line_rule))
        return;
    ruling_apply(self->arena, ruling, text_replace(self->arena, act, HOLE, "…"), grant,
                 self->verdict);
}

/* As written; without quotes and assignments; without the program's folder too; with a space
 * after it, so that a rule against "git push *" holds for "git push"; and without the options
 * before a subcommand, so that it holds for "git -C app push". */
static str_list_t spell(arena_t *arena, const part_t *command)
{
    str_list_t spellings = {0};
    *LIST_PUSH(arena, &spellings) = command->source;
    if (!command->words.count)
        return spellings;
    const char *path = command->words.items[0].text;
    const char *program = words_program(command->words);
    const char *text = words_text(arena, command->words);
    const char *rest = words_source(arena, words_after(command->words, 1));
    *LIST_PUSH(arena, &spellings) = text;
    *LIST_PUSH(arena, &spellings) = text + (program - path);
    *LIST_PUSH(arena, &spellings) = arena_printf(arena, "%s%s%s", program, *rest ? " " : "", rest);
    *LIST_PUSH(arena, &spellings) = ARENA_CONCAT(arena, text, " ");
    *LIST_PUSH(arena, &spellings) = ARENA_CONCAT(arena, text + (program - path), " ");
    words_t subcommand = wrapper_subcommand(arena, command->words);
    if (subcommand.count && subcommand.count < command->words.count - 1) {
        const char *bare = ARENA_CONCAT(arena, program, " ", words_text(arena, subcommand));
        *LIST_PUSH(arena, &spellings) = bare;
        *LIST_PUSH(arena, &spellings) = ARENA_CONCAT(arena, bare, " ");
    }
    return spellings;
}

/* True if taking the quotes off leaves the same command, with the same words. */
static bool is_plain(const part_t *command)
{
    LIST_EACH (word, &command->words)
        if (!*word->text || strchr(word->text, ' '))
            return false;
    return command->words.count && !command->assigns;
}

/* A rule "sudo apt *" covers the apt that it names; "sudo *" covers sudo alone. */
static bool is_allowed_by_wrapper(const trial_t *self, const part_t *part)
{
    LIST_EACH (rule, &self->policy->rules.allow)
        if (part->wrapper && rule_matches(*rule, "bash", part->wrapper) &&
            !rule_matches(*rule, "bash", part->wrapper_alone))
            return true;
    return false;
}

static bool is_allowed(const trial_t *self, const part_t *command, str_list_t spellings)
{
    spellings.count = is_plain(command) ? 2 : 1;
    return self->policy->mode == MODE_AUTO || is_allowed_by_wrapper(self, command) ||
           ruling_find(&self->policy->rules.allow, "bash", &spellings);
}

static bool is_in_doubt(const trial_t *self, const str_list_t *spellings)
{
    LIST_EACH (subject, spellings)
        if (!word_is_known(*subject) && may_be_barred(self, "bash", *subject))
            return true;
    return false;
}

/* These programs only filter their input: they neither run it nor store it. */
static bool is_filter(const part_t *command)
{
    static str_t filters[] = {"cat",  "column", "cut", "egrep", "fgrep", "fold",
                              "grep", "head",   "jq",  "nl",    "rg",    "sort",
                              "tac",  "tail",   "tr",  "uniq",  "wc"};
    return str_list_has(&(str_list_t){.items = filters, .count = ARRAY_COUNT(filters)},
                        words_program(command->words));
}

/* Whether the command's own words say what it does. */
static bool stands_alone(const part_t *command)
{
    return !command->varies &&
           (command->feed == FEED_NONE || (command->feed == FEED_STREAM && is_filter(command)));
}

static void judge_command(const trial_t *self, const part_t *command)
{
    arena_t *arena = self->arena;
    str_list_t spellings = spell(arena, command);
    ruling_t ruling = ruling_make(&self->policy->rules, "bash", &spellings, DECISION_ALLOW);
    const char *grant =
        rule_exact(arena, "bash", command->wrapper ? command->wrapper : command->source);
    bool is_known = str_list_has(&self->policy->rules.allow, grant) ||
                    (stands_alone(command) && !self->policy->workdir && is_granted(self, grant));
    if (ruling.decision == DECISION_ALLOW && !is_known &&
        (!is_allowed(self, command, spellings) || is_in_doubt(self, &spellings)))
        ruling.decision = DECISION_ASK;
    bool has_moved = self->policy->workdir || !text_equal(command->folder, self->policy->workspace);
    bool has_own_rule =
        stands_alone(command) && !has_moved && !rule_is_for_any_script(arena, grant);
    apply(self, ruling, command->source, has_own_rule ? grant : self->line_rule);
}

static void judge_redirection(const trial_t *self, const part_t *part)
{
    bool reads = part->kind == PART_INPUT;
    const char *tool = reads ? "read" : "write";
    place_t place;
    err_t ignored;
    if (!part->path || policy_locate(self->arena, self->policy, part->path, &place, &ignored)) {
        apply(self, rule_on_anything(self, tool), part->source, self->line_rule);
        return;
    }
    ruling_t ruling = policy_path_ruling(self->arena, self->policy, tool, &place);
    if (ruling.rule || !reads)
        apply(self, ruling, arena_printf(self->arena, "%s %s", tool, place.name),
              policy_path_grant(self->arena, self->policy, tool, &place));
}

/* True if no rule and no mode would stop the script, whatever it holds. */
static bool is_free_unread(const trial_t *self, const char *script)
{
    return rule_on_anything(self, "bash").decision == DECISION_ALLOW &&
           (!line_may_write(script) ||
            rule_on_anything(self, "write").decision == DECISION_ALLOW) &&
           (!strchr(script, '<') || rule_on_anything(self, "read").decision == DECISION_ALLOW);
}

static void judge_opaque(const trial_t *self, const part_t *part)
{
    verdict_t *verdict = self->verdict;
    if (is_free_unread(self, part->source))
        return;
    ruling_t ruling = {.decision = DECISION_ASK};
    if (forbids_edits(self) && line_may_write(part->source))
        ruling = (ruling_t){DECISION_ASK,
                            .why = "it may change a file, which no rule allows in mode plan",
                            .every_time = true};
    apply(self, ruling, part->source, self->line_rule);
    if (part->unparsed && verdict->decision == DECISION_ASK && !verdict->reason)
        verdict->reason = "rules cannot be applied to it: its syntax is bad, it is too long or too "
                          "deep, or shfmt is missing";
}

/* The rules that are about a line as a whole: one for any command, or such as "curl * | sh". They
 * are tried on the line with the cd to its workdir, and on the command alone. */
static void judge_whole(const trial_t *self, const str_list_t *rules, decision_t decision,
                        const char *line, const char *command)
{
    LIST_EACH (rule, rules) {
        bool has_operator = strpbrk(*rule, "|&;<>");
        if (rule_matches(*rule, "bash", has_operator ? command : HOLE) ||
            (has_operator && rule_matches(*rule, "bash", line)))
            apply(self, (ruling_t){decision, .rule = *rule}, line, self->line_rule);
    }
}

static void judge_parts(const trial_t *self, const char *line)
{
    part_list_t parts = line_parts(self->arena, self->policy, line);
    bool runs_something = false;
    LIST_EACH (part, &parts) {
        if (part->kind == PART_COMMAND)
            judge_command(self, part);
        else if (part->kind == PART_OPAQUE)
            judge_opaque(self, part);
        else
            judge_redirection(self, part);
        runs_something |= part->kind == PART_COMMAND || part->kind == PART_OPAQUE;
    }
    /* The mode treats the line as a command even if it has none. */
    if (!runs_something)
        judge_command(self, &(part_t){.source = line, .folder = self->policy->workspace});
}

/* The workdir is ruled as a cd to it, which inside the workspace needs no rule to allow it. */
static void judge_workdir(const trial_t *self, const char *cd, bool is_inside)
{
    bool is_free = is_inside || self->policy->mode == MODE_AUTO;
    ruling_t ruling = ruling_make(&self->policy->rules, "bash", &(str_list_t)LIST_ONE(&cd),
                                  is_free ? DECISION_ALLOW : DECISION_ASK);
    ruling.why = "it runs outside the workspace";
    apply(self, ruling, cd, self->line_rule);
}

/* The rule for the line takes the place of those for its parts. */
static void grant_whole_line(const trial_t *self)
{
    verdict_t *verdict = self->verdict;
    verdict->rules = (str_list_t){0};
    if (!rule_is_for_any_script(self->arena, self->line_rule))
        *LIST_PUSH(self->arena, &verdict->rules) = self->line_rule;
    else if (!verdict->reason)
        verdict->reason = "it names no script, so `always` allows it only once";
}

void policy_judge_command(arena_t *arena, const policy_t *self, const char *command,
                          verdict_t *verdict)
{
    place_t folder = policy_place(arena, self, self->workdir ? self->workdir : self->workspace);
    const char *cd = rule_cd(arena, folder.name);
    const char *line = self->workdir ? ARENA_CONCAT(arena, cd, " && ", command) : command;
    *verdict = (verdict_t){.detail = line};
    const trial_t trial = {arena, self, rule_exact(arena, "bash", line), verdict};
    if (self->workdir)
        judge_workdir(&trial, cd, folder.inside);
    judge_whole(&trial, &self->rules.deny, DECISION_DENY, line, command);
    judge_whole(&trial, &self->rules.ask, DECISION_ASK, line, command);
    /* Even where edits are free, a redirection may lead to troupe's own files. */
    if (verdict->decision != DECISION_DENY &&
        (line_may_write(command) || !is_free_unread(&trial, command)))
        judge_parts(&trial, command);
    if (str_list_has(&verdict->rules, trial.line_rule))
        grant_whole_line(&trial);
    ruling_sum_up(arena, "bash", line, verdict);
}

void policy_judge_unsandboxed(arena_t *arena, const policy_t *self, const char *command,
                              const char *reason, verdict_t *verdict)
{
    policy_judge_command(arena, self, command, verdict);
    if (!self->sandboxed || verdict->decision > DECISION_ASK)
        return;
    *verdict =
        (verdict_t){DECISION_ASK, .detail = verdict->detail, .reason = reason, .unsandboxed = true};
    ruling_sum_up(arena, RULE_UNSANDBOXED, verdict->detail, verdict);
}
