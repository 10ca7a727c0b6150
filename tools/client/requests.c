#include "tools/client/requests.h"

#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/bus/follower.h"
#include "proto/session/rule.h"
#include "tools/client/format.h"

#include <ctype.h>
#include <string.h>

#define AFTER_WORD FORMAT_SPACES ",.!"

msg_t request_query(arena_t *arena, const session_t *session, const call_t *call)
{
    return (msg_t){MSG_FOLLOW, .follow = {.session = session->id,
                                          .after = call->opened - 1,
                                          .types = FOLLOW_TYPES(arena, EVENT_REQUEST_OPENED)}};
}

const event_t *request_in_reply(const msg_t *reply, const call_t *call)
{
    const event_t *first =
        reply->type == MSG_PAGE && reply->page.events.count ? reply->page.events.items : NULL;
    return first && first->seq == call->opened && first->type == EVENT_REQUEST_OPENED ? first
                                                                                      : NULL;
}

/* An option is shown with no number if that number is the text of another option. */
static const char *option_line(arena_t *arena, const str_list_t *options, size_t index)
{
    const char *number = arena_printf(arena, "%zu", index + 1);
    const char *option = options->items[index];
    bool is_taken = str_list_has(options, number) && !text_equal(option, number);
    return ARENA_CONCAT(arena, is_taken ? "-" : number, "  ", option);
}

const char *request_detail(const request_opened_event_t *opened)
{
    return opened->detail && !text_ends(opened->summary, opened->detail) ? opened->detail : "";
}

str_list_t request_lines(arena_t *arena, const request_opened_event_t *opened)
{
    str_list_t lines = format_lines(arena, text_escaped(arena, request_detail(opened)));
    for (size_t i = 0; opened->kind == REQUEST_QUESTION && i < opened->options.count; i++)
        *LIST_PUSH(arena, &lines) = option_line(arena, &opened->options, i);
    if (opened->preset)
        *LIST_PUSH(arena, &lines) = ARENA_CONCAT(
            arena, "Default: ", *opened->preset ? text_escaped(arena, opened->preset) : "(empty)");
    return lines;
}

bool request_is_verdict(const char *answer)
{
    return text_equal(answer, ANSWER_ALLOW) || text_equal(answer, ANSWER_SESSION) ||
           text_equal(answer, ANSWER_ALWAYS) || text_equal(answer, ANSWER_DENY);
}

/* What `always` would allow, or NULL. A hosted agent remembers the answer itself, so its request
 * has the option but no rule. */
static const char *always_allows(arena_t *arena, const session_t *session,
                                 const request_opened_event_t *opened)
{
    if (opened->rules.count)
        return str_list_join(&opened->rules, ", ", arena);
    return session->agent && str_list_has(&opened->options, ANSWER_ALWAYS) ? "such calls" : NULL;
}

static const char *session_allows(arena_t *arena, const request_opened_event_t *opened)
{
    const str_list_t *rules = opened->session_rules.count ? &opened->session_rules : &opened->rules;
    return rules->count && str_list_has(&opened->options, ANSWER_SESSION)
               ? str_list_join(rules, ", ", arena)
               : NULL;
}

/* A line editor would act on a control character, and a newline parts two rules. */
static bool are_editable(const str_list_t *rules)
{
    LIST_EACH (rule, rules)
        for (const char *at = *rule; *at; at++)
            if (iscntrl((unsigned char)*at))
                return false;
    return rules->count;
}

choice_list_t request_choices(arena_t *arena, const session_t *session,
                              const request_opened_event_t *opened)
{
    choice_list_t choices = {0};
    if (opened->kind != REQUEST_PERMISSION)
        return choices;
    const char *here = session_allows(arena, opened);
    const char *always = always_allows(arena, session, opened);
    *LIST_PUSH(arena, &choices) =
        (choice_t){"y", ANSWER_ALLOW, opened->host ? "allow it for this call" : "allow it once"};
    if (always)
        *LIST_PUSH(arena, &choices) =
            (choice_t){"a", ANSWER_ALWAYS, arena_printf(arena, "always allow %s", always)};
    if (here)
        *LIST_PUSH(arena, &choices) =
            (choice_t){"s", ANSWER_SESSION,
                       arena_printf(arena, "allow %s in this session",
                                    text_equal(here, always) ? "that" : here)};
    if (are_editable(&opened->rules))
        *LIST_PUSH(arena, &choices) =
            (choice_t){REQUEST_EDIT_KEY, NULL,
                       opened->rules.count > 1 ? "edit those rules first" : "edit that rule first"};
    *LIST_PUSH(arena, &choices) = (choice_t){"n", ANSWER_DENY, "deny it, and stop the turn"};
    return choices;
}

const choice_t *request_choice(const choice_list_t *choices, const char *key)
{
    LIST_EACH (choice, choices)
        if (strcasecmp(choice->key, key) == 0)
            return choice;
    return NULL;
}

int request_read_rules(arena_t *arena, const char *text, answer_msg_t *answer, err_t *err)
{
    str_list_t lines = format_lines(arena, text);
    answer->answer = ANSWER_ALWAYS;
    LIST_EACH (line, &lines) {
        const char *rule = format_trimmed(arena, *line);
        if (*rule)
            str_list_add(&answer->rules, rule, arena);
    }
    return answer->rules.count ? rule_check_all(arena, &answer->rules, err)
                               : err_set(err, "no rule is left, so nothing was allowed");
}

/* Moves past the phrase that the text starts with, if any, and the marks after it. */
static bool skip_phrase(const char **text_p, const char *const *phrases)
{
    for (; *phrases; phrases++) {
        size_t size = strlen(*phrases);
        if (strncasecmp(*text_p, *phrases, size) == 0 && strchr(AFTER_WORD, (*text_p)[size])) {
            *text_p += size + strspn(*text_p + size, AFTER_WORD);
            return true;
        }
    }
    return false;
}

bool request_is_assent(const char *text)
{
    static const char *const assents[] = {
        "y",         "yes", "allow", "ok",      "okay",    "k",           "yep",
        "yeah",      "yup", "sure",  "fine",    "approve", "go ahead",    "go on",
        "go for it", "go",  "do it", "proceed", "lgtm",    "sounds good", NULL};
    static const char *const courtesies[] = {"please", "thanks", "thank you", NULL};
    bool has_assent = false;
    for (text += strspn(text, FORMAT_SPACES); *text;) {
        if (skip_phrase(&text, assents))
            has_assent = true;
        else if (!skip_phrase(&text, courtesies))
            return false;
    }
    return has_assent;
}

/* False if the line is no answer to a permission. */
static bool read_verdict(char *line, answer_msg_t *answer)
{
    static const char *const words[][2] = {
        {"a", ANSWER_ALWAYS},        {"always", ANSWER_ALWAYS}, {"s", ANSWER_SESSION},
        {"session", ANSWER_SESSION}, {"n", ANSWER_DENY},        {"no", ANSWER_DENY},
        {"deny", ANSWER_DENY},
    };
    if (request_is_assent(line)) {
        answer->answer = ANSWER_ALLOW;
        return true;
    }
    size_t size = strcspn(line, FORMAT_SPACES ",");
    const char *rest = line + size + strspn(line + size, FORMAT_SPACES ",");
    line[size] = '\0';
    for (size_t i = 0; i < ARRAY_COUNT(words); i++)
        if (strcasecmp(line, words[i][0]) == 0)
            answer->answer = words[i][1];
    answer->text = *rest ? rest : NULL;
    /* "a bit risky" and "yes, but..." grant nothing. */
    return answer->answer && (!answer->text || text_equal(answer->answer, ANSWER_DENY));
}

const char *request_resolve(const request_opened_event_t *question, const char *typed)
{
    const str_list_t *options = &question->options;
    int64_t number = 0;
    if (text_is_blank(typed))
        return question->preset;
    if (!str_list_has(options, typed) && number_parse(typed, 1, (int64_t)options->count, &number))
        return options->items[number - 1];
    return typed;
}

bool request_enter_counts(int64_t shown_ms, int64_t *pressed_ms, int64_t now_ms)
{
    bool is_alone = now_ms - *pressed_ms >= REQUEST_LONE_KEY_MS;
    *pressed_ms = now_ms;
    return is_alone && now_ms - shown_ms >= REQUEST_NOTICE_MS;
}

bool request_read_answer(const request_opened_event_t *opened, char *line, answer_msg_t *answer)
{
    if (opened->kind == REQUEST_PERMISSION)
        return read_verdict(line, answer) && (!text_equal(answer->answer, ANSWER_SESSION) ||
                                              str_list_has(&opened->options, ANSWER_SESSION));
    answer->answer = request_resolve(opened, line);
    return answer->answer;
}
