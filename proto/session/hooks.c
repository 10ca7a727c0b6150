#include "proto/session/hooks.h"

#include "proto/base/text.h"
#include "proto/session/tools.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MATCHER_SIZE_MAX = 2000, MATCH_STEP_COUNT_MAX = 20000 };

#define SEPARATORS "|, "

/* What earlier releases of Claude Code, and Codex, call a tool. */
static const struct {
    const char *name;
    const char *subject;
} aliases[] = {
    {"Task", "Agent"},       {"BashOutput", "TaskOutput"}, {"KillShell", "TaskStop"},
    {"apply_patch", "Edit"}, {"apply_patch", "Write"},
};

static bool matches_all(const char *matcher)
{
    return text_is_blank(matcher) || text_equal(matcher, "*");
}

static bool is_list(const char *matcher)
{
    return !matcher[strspn(matcher, TOOL_NAME_BYTES SEPARATORS)];
}

/* troupe's own name for a tool will do too. */
static bool is_tool_name(const char *name, const char *subject)
{
    for (size_t i = 0; i < ARRAY_COUNT(aliases); i++)
        if (text_equal(aliases[i].name, name) && text_equal(aliases[i].subject, subject))
            return true;
    return text_equal(tool_hook_name(name), subject);
}

static bool list_has(const char *list, const char *subject, bool of_tools)
{
    for (size_t size; *(list += strspn(list, SEPARATORS)); list += size) {
        size = strcspn(list, SEPARATORS);
        char name[NAME_SIZE_MAX + 1] = "";
        if (size >= sizeof name)
            continue;
        memcpy(name, list, size);
        if (text_equal(name, subject) || (of_tools && is_tool_name(name, subject)))
            return true;
    }
    return false;
}

static pcre2_code *compile(const char *matcher, err_t *err)
{
    if (strlen(matcher) > MATCHER_SIZE_MAX) {
        err_set(err, "the matcher is over %d bytes; shorten it", MATCHER_SIZE_MAX);
        return NULL;
    }
    const uint32_t as_javascript =
        PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF | PCRE2_DOLLAR_ENDONLY;
    int cause;
    size_t offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)matcher, PCRE2_ZERO_TERMINATED, as_javascript,
                                     &cause, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR words[256];
        pcre2_get_error_message(cause, words, sizeof words);
        err_set(err,
                "the matcher is no regular expression: %s at byte %zu; mend it, or give names as "
                "in Edit|Write",
                (const char *)words, offset);
    }
    return code;
}

static bool expression_matches(const char *matcher, const char *subject)
{
    pcre2_code *code = compile(matcher, &(err_t){0});
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    bool matches = true;
    if (code && match && limits) {
        pcre2_set_match_limit(limits, MATCH_STEP_COUNT_MAX);
        matches = pcre2_match(code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, 0, match,
                              limits) != PCRE2_ERROR_NOMATCH;
    }
    pcre2_match_context_free(limits);
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return matches;
}

bool hook_matches(const hook_t *self, hook_point_t point, const char *subject)
{
    if (self->point != point)
        return false;
    if (point == HOOK_PROMPT || point == HOOK_STOP || matches_all(self->matcher))
        return true;
    if (!subject)
        subject = "";
    if (!is_list(self->matcher))
        return expression_matches(self->matcher, subject);
    return list_has(self->matcher, subject, point == HOOK_BEFORE_CALL || point == HOOK_AFTER_CALL);
}

int hook_check_matcher(const char *matcher, err_t *err)
{
    if (matches_all(matcher) || is_list(matcher))
        return 0;
    pcre2_code *code = compile(matcher, err);
    if (!code)
        return -1;
    pcre2_code_free(code);
    return 0;
}
