#include "proto/session/rule.h"

#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/base/wildcard.h"
#include "proto/net/host_pattern.h"
#include "proto/session/tools.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define BLANKS " \t"

enum { SHOWN_SIZE_MAX = 200 };

/* The two parts. */

static bytes_t trimmed(const char *start, const char *end)
{
    start += strspn(start, BLANKS);
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    return (bytes_t){start, end > start ? (size_t)(end - start) : 0};
}

static bool is_named(bytes_t named, const char *tool)
{
    return strncasecmp(tool, named.data, named.size) == 0 && !tool[named.size];
}

static bytes_t tool_part(const char *rule)
{
    static const char *const aliases[][2] = {{"MultiEdit", "edit"},
                                             {"LS", "glob"},
                                             {"Task", "agent"},
                                             {"TodoWrite", "plan"},
                                             {"WebFetch", "fetch"}};
    bytes_t named = trimmed(rule, strchrnul(rule, '('));
    for (size_t i = 0; i < ARRAY_COUNT(aliases); i++)
        if (is_named(named, aliases[i][0]))
            return (bytes_t){aliases[i][1], strlen(aliases[i][1])};
    return named;
}

static bytes_t pattern_part(const char *rule)
{
    const char *open = strchr(rule, '(');
    const char *close = open ? strrchr(open, ')') : NULL;
    if (!close || !text_is_blank(close + 1))
        return (bytes_t){0};
    return trimmed(open + 1, close);
}

const char *rule_pattern(arena_t *arena, const char *rule)
{
    bytes_t pattern = pattern_part(rule);
    return pattern.data ? arena_copy(arena, pattern.data, pattern.size) : NULL;
}

/* Matching. */

typedef struct {
    bytes_t text;
    bool any_case;
    bool is_prefix; /* it may also end before a space or a colon */
} pattern_t;

static pattern_t subject_pattern(const char *rule)
{
    bytes_t text = pattern_part(rule);
    bool is_prefix = text.size > 2 && text_starts(text.data + text.size - 2, ":*");
    text.size -= is_prefix ? 2 : 0;
    return (pattern_t){text, .is_prefix = is_prefix};
}

static bool may_end_before(pattern_t pattern, char next)
{
    return pattern.is_prefix && (next == ' ' || next == ':');
}

static bool is_same(pattern_t pattern, char one, char other)
{
    return pattern.any_case ? tolower((unsigned char)one) == tolower((unsigned char)other)
                            : one == other;
}

/* After a mismatch only the latest star need take more, so the time is at most a product. */
static bool matches(pattern_t pattern, const char *text)
{
    const char *at = pattern.text.data;
    const char *end = at + pattern.text.size;
    const char *after_star = NULL;
    const char *star_end = NULL;
    while (*text && !(at == end && may_end_before(pattern, *text))) {
        bool escaped = end - at > 1 && at[0] == '\\' && at[1] == '*';
        if (at < end && *at == '*') {
            after_star = ++at;
            star_end = text;
        } else if (at < end && is_same(pattern, at[escaped], *text)) {
            at += 1 + escaped;
            text++;
        } else if (after_star) {
            at = after_star;
            text = ++star_end;
        } else {
            return false;
        }
    }
    while (at < end && *at == '*')
        at++;
    return at == end;
}

/* mcp__SERVER stands for each of that server's tools. */
static bool names_server_of(bytes_t named, const char *tool)
{
    const char *joint =
        text_starts(tool, TOOL_MCP_PREFIX) ? strstr(tool + strlen(TOOL_MCP_PREFIX), "__") : NULL;
    return joint && (size_t)(joint - tool) == named.size &&
           strncasecmp(named.data, tool, named.size) == 0;
}

bool rule_covers(const char *rule, const char *tool)
{
    pattern_t named = {tool_part(rule), .any_case = true};
    if (text_equal(tool, RULE_UNSANDBOXED)) /* no star opens the sandbox */
        return is_named(named.text, tool);
    const char *other = tool_named(tool)->ruled_as;
    return matches(named, tool) || (other && matches(named, other)) ||
           names_server_of(named.text, tool);
}

/* "npm test *" also covers the bare "npm test". */
static bool matches_bare(pattern_t pattern, const char *subject)
{
    bytes_t text = pattern.text;
    return !pattern.is_prefix && text.size > 2 && text_starts(text.data + text.size - 2, " *") &&
           matches((pattern_t){.text = {text.data, text.size - 2}}, subject);
}

bool rule_matches(const char *rule, const char *tool, const char *subject)
{
    pattern_t pattern = subject_pattern(rule);
    return rule_covers(rule, tool) &&
           (!pattern.text.data || matches(pattern, subject) || matches_bare(pattern, subject));
}

/* Whether the two agree from their starts, up to a star or the end of the text. */
static bool starts_agree(pattern_t pattern, const char *text)
{
    const char *at = pattern.text.data;
    const char *end = at + pattern.text.size;
    for (; *text && (at == end || *at != '*'); at++, text++) {
        if (at == end)
            return may_end_before(pattern, *text);
        at += end - at > 1 && at[0] == '\\' && at[1] == '*';
        if (*at != *text)
            return false;
    }
    return true;
}

/* The same from their ends, where an escaped star is taken for any. */
static bool ends_agree(bytes_t pattern, const char *text)
{
    size_t left = pattern.size;
    for (size_t size = strlen(text); size && (!left || pattern.data[left - 1] != '*');)
        if (!left || pattern.data[--left] != text[--size])
            return false;
    return true;
}

bool rule_may_match(const char *rule, const char *tool, const char *start, const char *end)
{
    bytes_t pattern = pattern_part(rule);
    return rule_covers(rule, tool) &&
           (!pattern.data ||
            (starts_agree(subject_pattern(rule), start) && ends_agree(pattern, end)));
}

/* The pattern with a backslash before each of the `plain` characters. Two stars in place of a
 * folder become a choice, since they may also stand for no folder at all. */
static const char *as_glob(arena_t *arena, const char *pattern, const char *plain)
{
    buf_t glob = {0};
    for (const char *at = pattern; *at; at++) {
        if (text_starts(at, "**/") && (at == pattern || at[-1] == '/')) {
            buf_puts(&glob, "{,*/}");
            at += strlen("**");
            continue;
        }
        bool is_escape = text_starts(at, "\\*");
        at += is_escape;
        if (is_escape || strchr(plain, *at))
            buf_putc(&glob, '\\');
        buf_putc(&glob, *at);
    }
    return buf_finish(&glob, arena);
}

str_list_t rule_globs(arena_t *arena, const char *pattern, bool widely)
{
    /* A name may well have brackets or braces in it, so the pattern also counts as it stands. */
    const char *plain = as_glob(arena, pattern, "\\?[{");
    const char *wild = as_glob(arena, pattern,
                               widely                 ? ""
                               : strchr(pattern, ',') ? "\\?["
                                                      : "\\?[{");
    str_list_t globs = {0};
    bool fits = strlen(pattern) < PATH_MAX && wildcard_expand(arena, plain, &globs) &&
                (text_equal(plain, wild) || wildcard_expand(arena, wild, &globs));
    return fits ? globs : (str_list_t){0};
}

/* Rules that can match nothing. Each of these says what is wrong, or gives NULL. */

static const char *flaw_of_path(arena_t *arena, const char *pattern)
{
    const char *star = strchr(pattern, '*');
    bool has_variable =
        *pattern == '$' && (pattern[1] == '{' || isupper((unsigned char)pattern[1]));
    if (has_variable && !text_starts(pattern, "$HOME/") && !text_starts(pattern, "${HOME}/"))
        return "starts with a variable, and only $HOME is expanded; write the path";
    if (*pattern == '~' && isalpha((unsigned char)pattern[1]))
        return "starts with ~NAME, and only ~/ is expanded; write the path";
    if (*pattern == '!')
        return "starts with !, which makes no exception; write ./! for a file of that name";
    if (text_ends(pattern, ":*"))
        return "ends in :*, which is for commands; write the path alone, or with * after it";
    if (star && strstr(ARENA_CONCAT(arena, star, "/"), "/../"))
        return "has .. after a star, as no path does once it is resolved; take that out";
    if (!rule_globs(arena, pattern, true).count)
        return "is too long, or has too many choices; split it";
    return NULL;
}

static bool is_about_commands(const char *rule)
{
    return rule_covers(rule, "bash") || rule_covers(rule, RULE_UNSANDBOXED);
}

static const char *flaw_of_text(arena_t *arena, const char *rule, const char *pattern)
{
    /* In quotes, a here-document or a whole line, any character may be meant. */
    bool is_bare_command = is_about_commands(rule) && !strpbrk(pattern, "\"'`\\|&;<>(#\n");
    if (is_bare_command && typo_lookalike(pattern))
        return arena_printf(arena, "has %s; type it again, or write * in its place",
                            typo_lookalike(pattern));
    if (is_bare_command && (strstr(pattern, "  ") || strchr(pattern, '\t')))
        return "has a tab or two spaces, and a command's words have one space between them";
    if (text_equal(pattern, ":*"))
        return "has no command before its :*; write one, or * for any";
    if (!rule_covers(rule, "bash") && rule_covers(rule, "plan") && !rule_matches(rule, "plan", ""))
        return "has a pattern, and that tool has nothing to match; write plan alone";
    return NULL;
}

static const char *flaw_of_pattern(arena_t *arena, const char *rule, const char *pattern)
{
    const char *close = strchr(pattern, ')');
    const char *quote = strchr("\"'", *pattern) ? strchr(pattern + 1, *pattern) : NULL;
    if (close && close < strchrnul(pattern, '(') && strchr(close, '('))
        return "is several rules in one; give each by itself";
    if (quote && !quote[1])
        return "has its pattern in quotes; take them out";
    if (is_named(tool_part(rule), "fetch"))
        return host_pattern_flaw(arena, pattern);
    bool is_about_paths =
        !rule_covers(rule, "bash") &&
        (rule_covers(rule, "grep") || rule_covers(rule, "write") || rule_covers(rule, "glob"));
    return is_about_paths ? flaw_of_path(arena, pattern) : flaw_of_text(arena, rule, pattern);
}

static str_list_t ruled_names(arena_t *arena)
{
    str_list_t names = tool_names(arena);
    str_list_add(&names, RULE_UNSANDBOXED, arena);
    return names;
}

static bool names_a_tool(arena_t *arena, const char *rule)
{
    str_list_t tools = ruled_names(arena);
    LIST_EACH (tool, &tools)
        if (rule_covers(rule, *tool))
            return true;
    bytes_t named = tool_part(rule);
    size_t prefix = strlen(TOOL_MCP_PREFIX);
    return named.size > prefix && strncasecmp(named.data, TOOL_MCP_PREFIX, prefix) == 0 &&
           strspn(named.data, TOOL_NAME_BYTES "*") == named.size &&
           !text_ends(arena_copy(arena, named.data, named.size), "__");
}

int rule_check(arena_t *arena, const char *rule, err_t *err)
{
    const char *shown =
        text_replace(arena, arena_copy(arena, rule, text_fit(rule, SHOWN_SIZE_MAX)), "\n", "\\n");
    const char *pattern = rule_pattern(arena, rule);
    if (!tool_part(rule).size || (strchr(rule, '(') && text_is_blank(pattern)))
        return err_set(err, "\"%s\" is no rule; write TOOL or TOOL(PATTERN), such as %s", shown,
                       "bash(git status*)");
    if (!names_a_tool(arena, rule)) {
        str_list_t tools = ruled_names(arena);
        return err_set(err, "the rule \"%s\" names no tool; the tools are %s and mcp__SERVER__TOOL",
                       shown, str_list_join(&tools, ", ", arena));
    }
    const char *flaw = pattern ? flaw_of_pattern(arena, rule, pattern) : NULL;
    return flaw ? err_set(err, "the rule \"%s\" %s", shown, flaw) : 0;
}

int rule_check_all(arena_t *arena, const str_list_t *rules, err_t *err)
{
    LIST_EACH (rule, rules)
        if (rule_check(arena, *rule, err) != 0)
            return -1;
    return 0;
}

/* The rules of `always`. */

str_list_t rules_lacking(arena_t *arena, const str_list_t *wanted, const str_list_t *had)
{
    str_list_t rules = {0};
    LIST_EACH (rule, wanted)
        if (!str_list_has(had, *rule))
            str_list_add(&rules, *rule, arena);
    return rules;
}

char *rule_exact(arena_t *arena, const char *tool, const char *subject)
{
    return arena_printf(arena, "%s(%s)", tool, text_replace(arena, subject, "*", "\\*"));
}

char *rule_prefix(arena_t *arena, const char *tool, const char *words)
{
    return arena_printf(arena, "%s(%s *)", tool, text_replace(arena, words, "*", "\\*"));
}

bool rule_is_exact(const char *rule)
{
    bytes_t pattern = pattern_part(rule);
    for (size_t i = 0; i < pattern.size; i++)
        if (pattern.data[i] == '*' && (!i || pattern.data[i - 1] != '\\'))
            return false;
    return pattern.data;
}

const char *rule_cd(arena_t *arena, const char *folder)
{
    const char *at = folder;
    while (*at && (isalnum((unsigned char)*at) || strchr("_./@+-", *at)))
        at++;
    if (!*at)
        return ARENA_CONCAT(arena, "cd ", folder);
    return ARENA_CONCAT(arena, "cd '", text_replace(arena, folder, "'", "'\\''"), "'");
}

static bool is_one_of(const char *names, const char *word)
{
    const char *slash = strrchr(word, '/');
    return fnmatch(names, slash ? slash + 1 : word, FNM_EXTMATCH) == 0;
}

/* The words that come before another command, as in `sudo sh` and `uv run python`. */
#define LAUNCHERS                                                                                  \
    "@(sudo|doas|env|command|exec|run|time|timeout|nice|nohup|stdbuf|busybox|uv|poetry|pipenv|"    \
    "pdm|conda|pixi|bundle|npx|docker|podman|compose|kubectl)"
#define INTERPRETERS                                                                               \
    "@(sh|bash|dash|ash|ksh|zsh|fish|csh|tcsh|pwsh|python|ipython|pypy|node|nodejs|deno|bun|tsx|"  \
    "ts-node|ruby|irb|perl|php|lua|luajit|tclsh|expect|R|Rscript|julia|ghci|runghc|guile|racket|"  \
    "sbcl|swift|jshell|groovy|scala|osascript|gnuplot|octave|redis-cli)*([0-9.])"
/* Their first operand names what the script works on, and not the script. */
#define CONSOLES "@(ssh|psql|mysql|mariadb|sqlite3|duckdb|mongosh|ed|ex)"

bool rule_runs_any_code(const char *program)
{
    return is_one_of(LAUNCHERS, program) || is_one_of(INTERPRETERS, program) ||
           is_one_of(CONSOLES, program);
}

/* Whether a program with these arguments takes its script from its input. It may have `operands`
 * before the one that would be a script. */
static bool reads_its_script(char *arguments, int operands)
{
    for (const char *word; (word = strsep(&arguments, " "));) {
        if (is_one_of("@(-|-s|stdin)", word))
            return true;
        if (is_one_of("@(--version|-V|-v|--help|-h|--test|-c|-e|-f|-l)", word) ||
            (*word != '-' && operands-- == 0))
            return false;
    }
    return true;
}

bool rule_is_for_any_script(arena_t *arena, const char *rule)
{
    bytes_t pattern = pattern_part(rule);
    /* A rule for a whole line has the script in it. */
    if (!is_about_commands(rule) || !pattern.data || strpbrk(rule, "<>|;&\n"))
        return false;
    char *rest = arena_copy(arena, pattern.data, pattern.size);
    for (const char *word, *before = ""; (word = strsep(&rest, " ")); before = word) {
        if (is_one_of(INTERPRETERS, word) || is_one_of(CONSOLES, word))
            return reads_its_script(rest, is_one_of(CONSOLES, word));
        bool is_option = *word == '-' || *before == '-' || isdigit((unsigned char)*word);
        if (!is_option && !strchr(word, '=') && !is_one_of(LAUNCHERS, word))
            return false;
    }
    return false;
}

const char *rule_dropped_notice(arena_t *arena, const char *rule)
{
    return arena_printf(arena,
                        "Dropped the rule %s, which `always` had added: it allowed any script on "
                        "that command's input. If you want that, allow it in the config.",
                        rule);
}
