#include "proto/rule.h"

#include "proto/base/text.h"
#include "proto/tools.h"

#include <string.h>

static bytes_t tool_part(const char *rule)
{
    return (bytes_t){rule, strcspn(rule, "(")};
}

static bytes_t pattern_part(const char *rule)
{
    const char *start = strchr(rule, '(');
    return start && text_ends(rule, ")") ? (bytes_t){start + 1, strlen(start) - 2} : (bytes_t){0};
}

/* After a mismatch only the latest star need take more, so the time is at most a product. */
static bool matches(bytes_t pattern, const char *text)
{
    const char *at = pattern.data;
    const char *end = pattern.data + pattern.size;
    const char *after_star = NULL;
    const char *star_end = NULL;
    while (*text) {
        bool escaped = end - at > 1 && at[0] == '\\' && at[1] == '*';
        if (at < end && *at == '*') {
            after_star = ++at;
            star_end = text;
        } else if (at < end && at[escaped] == *text) {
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

bool rule_covers(const char *rule, const char *tool)
{
    bytes_t named = tool_part(rule);
    const char *other = tool_named(tool)->ruled_as;
    return matches(named, tool) || (other && matches(named, other));
}

bool rule_matches(const char *rule, const char *tool, const char *subject)
{
    bytes_t pattern = pattern_part(rule);
    return rule_covers(rule, tool) && (!pattern.data || matches(pattern, subject));
}

/* Whether the two agree from their starts, up to a star or the end of the text. */
static bool starts_agree(bytes_t pattern, const char *text)
{
    const char *end = pattern.data + pattern.size;
    for (const char *at = pattern.data; *text && (at == end || *at != '*'); at++, text++) {
        at += end - at > 1 && at[0] == '\\' && at[1] == '*';
        if (at == end || *at != *text)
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
           (!pattern.data || (starts_agree(pattern, start) && ends_agree(pattern, end)));
}

char *rule_exact(arena_t *arena, const char *tool, const char *subject)
{
    return arena_printf(arena, "%s(%s)", tool, text_replace(arena, subject, "*", "\\*"));
}

int rule_check(arena_t *arena, const char *rule, err_t *err)
{
    bytes_t named = tool_part(rule);
    if (!named.size || (rule[named.size] && !pattern_part(rule).size))
        return err_set(err, "\"%s\" is no rule; write TOOL or TOOL(PATTERN), such as %s", rule,
                       "bash(git status*)");
    str_list_t tools = tool_names(arena);
    LIST_EACH (tool, &tools)
        if (matches(named, *tool))
            return 0;
    if (text_starts(rule, TOOL_MCP_PREFIX))
        return 0;
    return err_set(err, "the rule \"%s\" names no tool; the tools are %s and mcp__SERVER__TOOL",
                   rule, str_list_join(&tools, ", ", arena));
}

static bool is_about_paths(const char *rule)
{
    return !rule_covers(rule, "bash") &&
           (rule_covers(rule, "grep") || rule_covers(rule, "write") || rule_covers(rule, "glob"));
}

const char *rule_doubt(const char *rule)
{
    const char *pattern = pattern_part(rule).data;
    if (!pattern)
        return NULL;
    if (*pattern == ' ' || text_ends(pattern, " )"))
        return "has a space next to a parenthesis, which must match too; take it out";
    if (text_starts(rule, "bash(") && text_ends(pattern, ":*)"))
        return "ends in :*, which matches only after a colon; write * alone, or :** for a colon";
    if (!is_about_paths(rule))
        return NULL;
    if (text_starts(pattern, "./"))
        return "starts with ./, as no path does once it is resolved; take that out";
    if (text_starts(pattern, "**/"))
        return "starts with **/, which misses the top folder; * alone matches slashes too";
    if (text_starts(pattern, "$HOME/") || text_starts(pattern, "${HOME}/"))
        return "has a variable, which is not expanded; write ~ for it";
    return text_ends(pattern, "/)") ? "ends in /, which no file does; write /* for all in a folder"
                                    : NULL;
}
