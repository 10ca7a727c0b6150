/* The policy for a command line: each part is judged, and the strictest answer wins.
 *
 * A deny or ask rule is tried on every spelling of a command, and an allow rule only on those that
 * leave nothing out. A part is in doubt when a rule might apply to what is known only at run time.
 * That is asked, unless the user has allowed those very words.
 *
 * `always` adds a rule for each part that was asked: for its prefix, or else for its very words. If
 * the rest of the line decides what one of them does, as a here-document does for python3, it adds
 * one for the whole line instead.
 *
 * A line runs in one place. If rules do not allow all of it, it is tried again for the read-only
 * sandbox, where a command that only looks needs none.
 *
 * A line with a workdir is shown, ruled and granted as `cd FOLDER && LINE`. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/bounds.h"
#include "proto/policy/line.h"
#include "proto/policy/looking.h"
#include "proto/policy/prefix.h"
#include "proto/policy/syntax/wrapper.h"
#include "proto/session/rule.h"

#include <string.h>

/* In a rule it comes before a filter that names no file, as in bash(| tail *). */
#define FILTER_MARK "| "

enum { REASON_SIZE_MAX = 400 };

typedef struct {
    arena_t *arena;
    const policy_t *policy;
    const char *tool; /* whose rules allow the line: bash, or RULE_UNSANDBOXED */
    str_list_t allow; /* the policy's, and those granted that are not exact */
    const char *command;
    const char *line;      /* the command, after the cd to its workdir */
    const char *line_rule; /* the exact rule for that */
    part_list_t parts;     /* none until the line has had to be parsed */
    bool is_read_only;     /* it is tried for that sandbox */
    bounds_t bounds;       /* of the sandbox, if so */
    bool has_moved_freely; /* by its workdir, or by a cd that no rule allowed */
    verdict_t *verdict;
} judging_t;

static bool leaves_sandbox(const judging_t *self)
{
    return text_equal(self->tool, RULE_UNSANDBOXED);
}

/* Whether the sandbox of `auto` will refuse whatever the mode would ask about. */
static bool is_confined(const judging_t *self)
{
    return self->policy->sandboxed && self->policy->mode == MODE_AUTO;
}

static bool may_be_barred_by(const judging_t *self, const str_list_t *rules, const char *tool,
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
static bool may_be_barred(const judging_t *self, const char *tool, const char *subject)
{
    return may_be_barred_by(self, &self->policy->rules.deny, tool, subject) ||
           may_be_barred_by(self, &self->policy->rules.ask, tool, subject);
}

static bool is_in_doubt(const judging_t *self, const str_list_t *spellings)
{
    LIST_EACH (subject, spellings)
        if (!word_is_known(*subject) &&
            (may_be_barred(self, "bash", *subject) || may_be_barred(self, self->tool, *subject)))
            return true;
    return false;
}

/* What the deny and ask rules make of a command. Those for bash hold outside the sandbox too. */
static ruling_t restriction(const judging_t *self, const str_list_t *spellings)
{
    ruling_t usual = ruling_make(&self->policy->rules, "bash", spellings, DECISION_ALLOW);
    ruling_t own = ruling_make(&self->policy->rules, self->tool, spellings, DECISION_ALLOW);
    return own.decision > usual.decision ? own : usual;
}

static bool forbids_edits(const judging_t *self)
{
    return self->policy->mode == MODE_PLAN;
}

/* The ruling on a path of which nothing is known. The mode alone lets a command read, unless it is
 * to be free for only looking. */
static ruling_t rule_on_any_path(const judging_t *self, const char *tool)
{
    bool is_free =
        self->policy->mode == MODE_AUTO || (text_equal(tool, "read") && !self->is_read_only);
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
static bool is_granted(const judging_t *self, const char *words)
{
    const char *exact = rule_exact(self->arena, self->tool, words);
    LIST_EACH (rule, &self->policy->granted)
        if (text_equal(*rule, exact) ||
            (rule_is_exact(*rule) && rule_matches(*rule, self->tool, words)))
            return true;
    return str_list_has(&self->allow, exact);
}

/* What no rule asks for is free once the user has allowed this very line. */
static void apply(const judging_t *self, ruling_t ruling, const char *act, const char *grant)
{
    if (ruling.decision == DECISION_ASK && !ruling.rule && !ruling.every_time &&
        is_granted(self, self->line))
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
static bool is_allowed_by_wrapper(const judging_t *self, const part_t *part)
{
    LIST_EACH (rule, &self->allow)
        if (part->wrapper && rule_matches(*rule, self->tool, part->wrapper) &&
            !rule_matches(*rule, self->tool, part->wrapper_alone))
            return true;
    return false;
}

static bool is_allowed(const judging_t *self, const str_list_t *spellings)
{
    return self->policy->mode == MODE_AUTO || ruling_find(&self->allow, self->tool, spellings);
}

/* Whether the command's own words say what it does. */
static bool stands_alone(const part_t *command)
{
    bool filters = command->feed != FEED_TEXT && looking_is_filter(words_program(command->words));
    return !command->varies && (command->feed == FEED_NONE || filters);
}

static bool has_redirection(const judging_t *self)
{
    LIST_EACH (part, &self->parts)
        if (part->kind == PART_INPUT || part->kind == PART_OUTPUT)
            return true;
    return false;
}

/* Whether it can show nothing but what another command prints, or the line itself holds. With
 * anything else on its stdin, rg would search its folder. */
static bool only_filters(const judging_t *self, const part_t *command)
{
    bool is_fed = command->feed == FEED_PIPE ||
                  (command->feed == FEED_TEXT && command->is_literal && !has_redirection(self));
    str_list_t paths;
    return is_fed && command->is_piped && looking_is_filter(words_program(command->words)) &&
           looking_paths(self->arena, self->policy, command, &paths) && !paths.count;
}

static const char *words_to_grant(const part_t *command)
{
    return command->wrapper ? command->wrapper : command->source;
}

static bool is_allowed_by_rule(const judging_t *self, const part_t *command, str_list_t spellings)
{
    const char *words = words_to_grant(command);
    if (str_list_has(&self->allow, rule_exact(self->arena, self->tool, words)) ||
        (stands_alone(command) && !self->has_moved_freely && is_granted(self, words)))
        return true;
    if (is_in_doubt(self, &spellings))
        return false;
    spellings.count = is_plain(command) ? 2 : 1;
    const char *piped =
        ARENA_CONCAT(self->arena, FILTER_MARK, words_text(self->arena, command->words));
    return is_allowed(self, &spellings) || is_allowed_by_wrapper(self, command) ||
           (is_allowed(self, &(str_list_t)LIST_ONE(&piped)) && only_filters(self, command));
}

static bool is_inside(const judging_t *self, const char *path)
{
    place_t place;
    return path && policy_locate(self->arena, self->policy, path, &place, &(err_t){0}) == 0 &&
           place.inside;
}

static bool is_cd(const part_t *command)
{
    return text_equal(words_program(command->words), "cd");
}

/* What goes between allowed commands needs no rule: a cd within the workspace, as a workdir needs
 * none, and the builtins that can only print, as in `make || echo failed`. */
static bool is_glue(const judging_t *self, const part_t *command)
{
    bool only_prints = word_is_among("echo true false pwd", words_program(command->words)) &&
                       !has_redirection(self);
    str_list_t paths;
    if (!self->policy->can_confine || leaves_sandbox(self) || !command->is_literal ||
        !(is_cd(command) || only_prints) ||
        !looking_paths(self->arena, self->policy, command, &paths))
        return false;
    LIST_EACH (path, &paths)
        if (!is_inside(self, *path))
            return false;
    return true;
}

/* The rule that `always` adds for a command. */
static const char *grant_for(const judging_t *self, const part_t *command,
                             const str_list_t *spellings)
{
    arena_t *arena = self->arena;
    const char *prefix = only_filters(self, command)
                             ? ARENA_CONCAT(arena, FILTER_MARK, words_program(command->words))
                             : prefix_of(arena, command);
    if (prefix && is_inside(self, command->folder) && !is_in_doubt(self, spellings))
        return rule_prefix(arena, self->tool, prefix);
    const char *exact = rule_exact(arena, self->tool, words_to_grant(command));
    bool has_moved =
        self->has_moved_freely || !text_equal(command->folder, self->policy->workspace);
    bool has_own_rule =
        stands_alone(command) && !has_moved && !rule_is_for_any_script(arena, exact);
    return has_own_rule ? exact : self->line_rule;
}

/* Whether a command in the read-only sandbox would find there what the user does. */
static bool is_in_sight(const judging_t *self, const char *real)
{
    static const char *const replaced[] = {"/tmp", "/run", "/proc", "/dev"};
    if (self->policy->output && file_below(self->policy->output, real))
        return true;
    if (bounds_access(&self->bounds, real) == ACCESS_HIDDEN)
        return false;
    LIST_EACH (bound, &self->bounds)
        if (bound->access <= ACCESS_WRITE && file_below(bound->path, real) &&
            !file_below(bound->path, "/tmp"))
            return true;
    for (size_t i = 0; i < ARRAY_COUNT(replaced); i++)
        if (file_below(replaced[i], real))
            return false;
    return true;
}

static void judge_path(const judging_t *self, const char *tool, const char *path,
                       const char *source)
{
    place_t place;
    if (!path || policy_locate(self->arena, self->policy, path, &place, &(err_t){0}) != 0) {
        self->verdict->in_doubt |= may_be_barred(self, tool, HOLE);
        apply(self, rule_on_any_path(self, tool), source, self->line_rule);
        return;
    }
    ruling_t ruling = policy_path_ruling(self->arena, self->policy, tool, &place);
    if (ruling.decision == DECISION_ALLOW && leaves_sandbox(self) && text_equal(tool, "write")) {
        /* Nothing will stop it later, so it keeps to the bounds as the file tools do. */
        verdict_t as_tool;
        policy_judge_path(self->arena, self->policy, tool, &place, &as_tool);
        ruling = (ruling_t){as_tool.decision, .why = as_tool.reason};
    }
    if (ruling.decision == DECISION_ALLOW && self->is_read_only && !is_in_sight(self, place.real))
        ruling = (ruling_t){DECISION_ASK, .why = "the sandbox hides what it names"};
    bool heeds_mode = text_equal(tool, "read") ? self->is_read_only : !is_confined(self);
    if (ruling.rule || heeds_mode)
        apply(self, ruling, arena_printf(self->arena, "%s %s", tool, place.name),
              policy_path_grant(self->arena, self->policy, tool, &place));
}

/* If the command only looks, judges its folder and each path that it names as a read. */
static bool judge_look(const judging_t *self, const part_t *command)
{
    str_list_t paths;
    if (!command->is_literal || !looking_paths(self->arena, self->policy, command, &paths))
        return false;
    *LIST_PUSH(self->arena, &paths) = command->folder;
    LIST_EACH (path, &paths)
        judge_path(self, "read", *path, command->source);
    return true;
}

/* False for glue, which does not count as a command. */
static bool judge_command(judging_t *self, const part_t *command)
{
    str_list_t spellings = spell(self->arena, command);
    ruling_t ruling = restriction(self, &spellings);
    if (ruling.decision == DECISION_ALLOW) {
        /* In `ask` and `edit`, what a rule allows has to run outside. */
        bool heeds_rules = !self->is_read_only || forbids_edits(self);
        if ((heeds_rules && is_allowed_by_rule(self, command, spellings)) ||
            (self->is_read_only && judge_look(self, command)))
            return true;
        if (!self->is_read_only && is_glue(self, command)) {
            self->has_moved_freely |= is_cd(command);
            return false;
        }
        ruling.decision = DECISION_ASK;
        self->verdict->in_doubt |= is_in_doubt(self, &spellings);
    }
    apply(self, ruling, command->source, grant_for(self, command, &spellings));
    return true;
}

static void judge_redirection(const judging_t *self, const part_t *part)
{
    judge_path(self, part->kind == PART_INPUT ? "read" : "write", part->path, part->source);
    if (part->kind == PART_OUTPUT && self->is_read_only)
        apply(self, (ruling_t){.decision = DECISION_ASK}, part->source, self->line_rule);
}

/* True if no rule and no mode would stop the script, whatever it holds. */
static bool is_free_unread(const judging_t *self, const char *script)
{
    str_list_t hole = LIST_ONE(&(str_t){HOLE});
    return is_allowed(self, &hole) && !is_in_doubt(self, &hole) &&
           (!line_may_write(script) ||
            rule_on_any_path(self, "write").decision == DECISION_ALLOW) &&
           (!strchr(script, '<') || rule_on_any_path(self, "read").decision == DECISION_ALLOW);
}

static void judge_opaque(const judging_t *self, const part_t *part)
{
    verdict_t *verdict = self->verdict;
    if (is_free_unread(self, part->source))
        return;
    verdict->in_doubt |= self->policy->rules.deny.count || self->policy->rules.ask.count;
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
static void judge_whole(const judging_t *self, const str_list_t *rules, decision_t decision)
{
    LIST_EACH (rule, rules) {
        const char *tool = rule_covers(*rule, self->tool) ? self->tool : "bash";
        bool has_operator = strpbrk(*rule, "|&;<>");
        if (rule_matches(*rule, tool, has_operator ? self->command : HOLE) ||
            (has_operator && rule_matches(*rule, tool, self->line)))
            apply(self, (ruling_t){decision, .rule = *rule}, self->line, self->line_rule);
    }
}

static void judge_parts(judging_t *self)
{
    if (!self->parts.count)
        self->parts = line_parts(self->arena, self->policy, self->command);
    bool runs_something = false;
    LIST_EACH (part, &self->parts) {
        if (part->kind == PART_COMMAND) {
            runs_something |= judge_command(self, part);
        } else if (part->kind == PART_OPAQUE) {
            judge_opaque(self, part);
            runs_something = true;
        } else {
            judge_redirection(self, part);
        }
    }
    /* The mode treats the line as a command even if it has none. */
    if (!runs_something)
        judge_command(self, &(part_t){.source = self->command, .folder = self->policy->workspace});
}

static const char *cd_to_workdir(arena_t *arena, const policy_t *policy)
{
    return rule_cd(arena, policy_place(arena, policy, policy->workdir).name);
}

/* The workdir is ruled as a cd to it, which inside the workspace needs no rule to allow it. */
static void judge_workdir(const judging_t *self)
{
    const char *cd = cd_to_workdir(self->arena, self->policy);
    str_list_t spellings = LIST_ONE(&cd);
    ruling_t ruling = restriction(self, &spellings);
    if (ruling.decision == DECISION_ALLOW && !is_inside(self, self->policy->workdir) &&
        !is_allowed(self, &spellings))
        ruling = (ruling_t){DECISION_ASK, .why = "it runs outside the workspace"};
    apply(self, ruling, cd, self->line_rule);
}

/* The rule for the line takes the place of those for its parts. */
static void grant_whole_line(const judging_t *self)
{
    verdict_t *verdict = self->verdict;
    verdict->rules = (str_list_t){0};
    if (!rule_is_for_any_script(self->arena, self->line_rule))
        *LIST_PUSH(self->arena, &verdict->rules) = self->line_rule;
    else if (!verdict->reason)
        verdict->reason = "it names no script, so `always` allows it only once";
}

static judging_t judging_of(arena_t *arena, const policy_t *policy, const char *tool,
                            const char *command)
{
    const char *line = policy->workdir
                           ? ARENA_CONCAT(arena, cd_to_workdir(arena, policy), " && ", command)
                           : command;
    judging_t self = {arena,        policy,
                      tool,         .command = command,
                      .line = line, .line_rule = rule_exact(arena, tool, line)};
    LIST_PUSH_ALL(arena, &self.allow, &policy->rules.allow);
    LIST_EACH (rule, &policy->granted)
        if (!rule_is_exact(*rule))
            *LIST_PUSH(arena, &self.allow) = *rule;
    return self;
}

static void judge_line(judging_t *self, verdict_t *verdict)
{
    const policy_t *policy = self->policy;
    *verdict = (verdict_t){.detail = self->line};
    self->verdict = verdict;
    self->has_moved_freely = policy->workdir;
    if (policy->workdir)
        judge_workdir(self);
    judge_whole(self, &policy->rules.deny, DECISION_DENY);
    judge_whole(self, &policy->rules.ask, DECISION_ASK);
    /* Even where edits are free, a redirection may lead to troupe's own files. */
    if (verdict->decision != DECISION_DENY &&
        ((line_may_write(self->command) && !is_confined(self)) ||
         !is_free_unread(self, self->command)))
        judge_parts(self);
    if (str_list_has(&verdict->rules, self->line_rule))
        grant_whole_line(self);
}

/* Frees or denies a line that would be asked, or else may say why it is not free. */
static void judge_read_only(judging_t self, verdict_t *verdict)
{
    verdict_t confined;
    self.is_read_only = true;
    self.bounds = bounds_of(self.arena, self.policy);
    judge_line(&self, &confined);
    if (confined.decision == DECISION_ALLOW)
        confined.confinement = CONFINED_READ_ONLY;
    if (confined.decision != DECISION_ASK)
        *verdict = confined;
    else if (!verdict->reason && confined.rules.count)
        verdict->reason = confined.reason;
}

void policy_judge_command(arena_t *arena, const policy_t *self, const char *command,
                          verdict_t *verdict)
{
    judging_t judging = judging_of(arena, self, "bash", command);
    judge_line(&judging, verdict);
    if (self->can_confine && self->mode != MODE_AUTO && !self->approved) {
        if (verdict->decision == DECISION_ASK)
            judge_read_only(judging, verdict);
        else if (self->mode == MODE_PLAN)
            verdict->confinement = CONFINED_READ_ONLY;
    }
    ruling_sum_up(arena, "bash", judging.line, verdict);
}

/* The reason is the model's text, so it is kept to one line that is plainly not the command. */
static void show_reason(arena_t *arena, const char *reason, verdict_t *verdict)
{
    reason = text_line(arena, text_escaped(arena, reason), REASON_SIZE_MAX);
    verdict->summary = arena_printf(arena, "%s (the model's reason: %s)", verdict->summary, reason);
    verdict->detail = arena_printf(arena, "# The model's reason: %s\n%s", reason, verdict->detail);
}

void policy_judge_unsandboxed(arena_t *arena, const policy_t *self, const char *command,
                              const char *reason, verdict_t *verdict)
{
    if (!self->sandboxed) {
        policy_judge_command(arena, self, command, verdict);
        return;
    }
    if (text_is_blank(reason)) {
        *verdict = (verdict_t){DECISION_FAIL,
                               .reason = "Nothing was done: `reason` is missing. With "
                                         "`unsandboxed`, say there why the command needs it."};
        return;
    }
    /* `auto` frees only what its sandbox holds. */
    policy_t outside = *self;
    outside.mode = self->mode == MODE_AUTO ? MODE_EDIT : self->mode;
    judging_t judging = judging_of(arena, &outside, RULE_UNSANDBOXED, command);
    judge_line(&judging, verdict);
    if (self->mode == MODE_PLAN) {
        ruling_t ruling = {DECISION_ASK, .why = "no rule opens the sandbox in mode plan",
                           .every_time = true};
        apply(&judging, ruling, judging.line, NULL);
        verdict->rules = (str_list_t){0};
    }
    verdict->unsandboxed = true;
    ruling_sum_up(arena, RULE_UNSANDBOXED, judging.line, verdict);
    if (verdict->decision == DECISION_ASK)
        show_reason(arena, reason, verdict);
}
