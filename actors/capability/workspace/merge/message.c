#include "actors/capability/workspace/merge/message.h"

#include "proto/base/list.h"
#include "proto/base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { SUBJECT_SIZE_MIN = 24, BODY_SIZE_MAX = 4 * KIB, LABEL_SIZE_MAX = 30 };

typedef enum { PARAGRAPH, HEADING, ITEM } form_t;

typedef struct {
    form_t form;
    const char *bullet; /* an item's, with its indent */
    const char *text;
    str_list_t sentences; /* those that are worth keeping */
} block_t;
typedef LIST_OF(block_t) block_list_t;

/* Words. Each list is of alternatives between bars. */

static const char exclamations[] =
    "all done|all set|done|perfect|great|excellent|ok|okay|sure|good|finished|success|that's it";
static const char chatter[] =
    "let me|here's|here is|here are|would you|do you want|want me|if you'd like|if you want|"
    "if you would like|feel free|happy to|i can also|i'll|i will|now let me|you're right|sorry";
static const char statuses[] =
    "all|everything|tests|the tests|the test suite|the build|the check|both|it works|"
    "the implementation is|the task|the work|the changes|the fix is|this is|no|nothing|note";
static const char labels[] = "summary|summary of changes|changes|changes made|what changed|"
                             "what i did|what i changed|overview|result|results|fix|the fix";
static const char preambles[] = "i've|i have|i|we've|we have|we|successfully|also|now|just";

/* clang-format off */
static const struct {
    const char *imperative;
    const char *past;
} verbs[] = {
    {"Add", "added"}, {"Adjust", "adjusted"}, {"Allow", "allowed"}, {"Build", "built"},
    {"Bump", "bumped"}, {"Change", "changed"}, {"Clean", "cleaned"}, {"Convert", "converted"},
    {"Correct", "corrected"}, {"Create", "created"}, {"Delete", "deleted"}, {"Disable", "disabled"},
    {"Document", "documented"}, {"Drop", "dropped"}, {"Enable", "enabled"}, {"Extend", "extended"},
    {"Extract", "extracted"}, {"Fix", "fixed"}, {"Handle", "handled"}, {"Implement", "implemented"},
    {"Improve", "improved"}, {"Introduce", "introduced"}, {"Make", "made"}, {"Migrate", "migrated"},
    {"Modify", "modified"}, {"Move", "moved"}, {"Optimize", "optimized"}, {"Port", "ported"},
    {"Refactor", "refactored"}, {"Remove", "removed"}, {"Rename", "renamed"},
    {"Replace", "replaced"}, {"Resolve", "resolved"}, {"Restore", "restored"},
    {"Revert", "reverted"}, {"Rework", "reworked"}, {"Rewrite", "rewrote"},
    {"Rewrite", "rewritten"}, {"Set", "set"}, {"Simplify", "simplified"}, {"Split", "split"},
    {"Switch", "switched"}, {"Update", "updated"}, {"Upgrade", "upgraded"}, {"Write", "wrote"},
    {"Write", "written"},
};
/* clang-format on */

/* What follows the longest of the phrases with which the text starts, in any case; or NULL. */
static const char *after_any(const char *text, const char *phrases)
{
    const char *rest = NULL;
    while (*phrases) {
        size_t size = strcspn(phrases, "|");
        if (strncasecmp(text, phrases, size) == 0 && strchr(" ,.:;!?", text[size]) &&
            (!rest || text + size > rest))
            rest = text + size;
        phrases += size + (phrases[size] == '|');
    }
    return rest;
}

static bool is_only(const char *text, const char *phrases)
{
    const char *rest = after_any(text, phrases);
    return rest && !rest[strspn(rest, " .:!")];
}

/* Markdown. */

/* The size of the emoji that the text starts with, or 0. */
static size_t emoji_size(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] == 0xf0 && bytes[1] == 0x9f)
        return 4;
    bool is_symbol = bytes[0] == 0xe2 && bytes[1] >= 0x98 && bytes[1] <= 0x9e;
    return is_symbol || text_starts(text, "\ufe0f") ? 3 : 0;
}

/* The text on one line, with no bold type, emoji or targets of links. Code keeps its quotes. */
static const char *plain(arena_t *arena, const char *text)
{
    buf_t out = {0};
    for (const char *at = text; *at;) {
        const char *code_end = *at == '`' ? strchr(at + 1, '`') : NULL;
        const char *label_end = *at == '[' ? at + 1 + strcspn(at + 1, "[]") : "";
        const char *link_end = text_starts(label_end, "](") ? strchr(label_end, ')') : NULL;
        if (code_end) {
            buf_add(&out, at, (size_t)(code_end + 1 - at));
            at = code_end + 1;
        } else if (link_end) {
            buf_add(&out, at + 1, (size_t)(label_end - at - 1));
            at = link_end + 1;
        } else if (text_starts(at, "**")) {
            at += 2;
        } else if (emoji_size(at)) {
            at += emoji_size(at);
        } else {
            buf_add(&out, at++, 1);
        }
    }
    return text_line(arena, text_replace(arena, buf_finish(&out, arena), "’", "'"), BODY_SIZE_MAX);
}

/* The size of the bullet or number that the line starts with, and of its space; or 0. */
static size_t bullet_size(const char *line)
{
    size_t digits = strspn(line, "0123456789");
    const char *marks = digits ? ".)" : "-*+";
    bool is_item =
        digits < 4 && line[digits] && strchr(marks, line[digits]) && line[digits + 1] == ' ';
    return is_item ? digits + 2 : 0;
}

/* Code, tables and rules are left out. */
static block_list_t read_blocks(arena_t *arena, const char *text)
{
    block_list_t blocks = {0};
    const char *fence = NULL;
    block_t *open = NULL;
    for (size_t size; *text; text += size + (text[size] == '\n')) {
        size = strcspn(text, "\n");
        size_t indent = strspn(text, " \t>");
        const char *line = arena_copy(arena, text + indent, size - indent);
        size_t level = strspn(line, "#");
        size_t bullet = bullet_size(line);
        if (fence) {
            fence = text_starts(line, fence) ? NULL : fence;
        } else if (text_starts(line, "```") || text_starts(line, "~~~")) {
            fence = arena_copy(arena, line, strspn(line, *line == '`' ? "`" : "~"));
            open = NULL;
        } else if (*line == '|' || !line[strspn(line, "-=*_ \t\r")]) {
            open = NULL;
        } else if (level && line[level] == ' ') {
            *LIST_PUSH(arena, &blocks) = (block_t){HEADING, .text = line + level};
            open = NULL;
        } else if (bullet) {
            const char *mark = bullet > 2 ? arena_copy(arena, line, bullet) : "- ";
            open = LIST_PUSH(arena, &blocks);
            *open = (block_t){ITEM, ARENA_CONCAT(arena, indent ? "  " : "", mark),
                              .text = line + bullet};
        } else if (!open) {
            open = LIST_PUSH(arena, &blocks);
            *open = (block_t){PARAGRAPH, .text = line};
        } else if (strlen(open->text) < BODY_SIZE_MAX) {
            open->text = ARENA_CONCAT(arena, open->text, " ", line);
        }
    }
    return blocks;
}

/* Sentences. */

static size_t sentence_size(const char *text)
{
    bool in_code = false;
    const char *at = text;
    for (; *at; at++) {
        in_code ^= *at == '`';
        bool is_short_form = at - text >= 2 && at[-2] == '.'; /* e.g. */
        if (!in_code && strchr(".!?", *at) && at[1] == ' ' && !islower((unsigned char)at[2]) &&
            !is_short_form)
            return (size_t)(at + 1 - text);
        if (text_starts(at, "。"))
            return (size_t)(at - text) + strlen("。");
    }
    return (size_t)(at - text);
}

/* The sentence without an opening "Done —" or "Summary:"; NULL if it is only talk. */
static const char *substance_of(const char *sentence)
{
    static const char *const joints[] = {", ", ": ", " - ", " — ", " – "};
    if (!*sentence || is_only(sentence, exclamations) || is_only(sentence, labels) ||
        after_any(sentence, chatter) || text_ends(sentence, "?") ||
        (text_ends(sentence, ":") && strstr(sentence, "the following")))
        return NULL;
    const char *rest = after_any(sentence, exclamations);
    rest = rest ? rest : after_any(sentence, labels);
    for (size_t i = 0; rest && i < ARRAY_COUNT(joints); i++)
        if (text_starts(rest, joints[i]))
            return substance_of(rest + strlen(joints[i]));
    return sentence;
}

static void read_sentences(arena_t *arena, block_t *block)
{
    for (const char *rest = plain(arena, block->text); *rest; rest += strspn(rest, " ")) {
        size_t size = sentence_size(rest);
        const char *sentence = substance_of(arena_copy(arena, rest, size));
        if (sentence)
            *LIST_PUSH(arena, &block->sentences) = sentence;
        rest += size;
    }
}

/* The subject. */

/* "I've added a test" becomes "Add a test". NULL unless the sentence tells of a change. */
static const char *as_imperative(arena_t *arena, const char *sentence)
{
    for (const char *rest; (rest = after_any(sentence, preambles)) && *rest == ' ';)
        sentence = rest + 1;
    for (size_t i = 0; i < ARRAY_COUNT(verbs); i++) {
        const char *rest = after_any(sentence, verbs[i].past);
        rest = rest ? rest : after_any(sentence, verbs[i].imperative);
        if (!rest || *rest != ' ')
            continue;
        /* A second verb keeps step with the first. */
        for (size_t k = 0; k < ARRAY_COUNT(verbs); k++)
            rest = text_replace(arena, rest, arena_printf(arena, " and %s ", verbs[k].past),
                                arena_printf(arena, " and %c%s ", tolower(*verbs[k].imperative),
                                             verbs[k].imperative + 1));
        return ARENA_CONCAT(arena, verbs[i].imperative, rest);
    }
    return NULL;
}

/* How good a subject the sentence makes; 0 for none. */
static int score_of(arena_t *arena, const block_t *block, const char *sentence)
{
    bool is_label = block->form == HEADING || text_ends(sentence, ":");
    if (as_imperative(arena, sentence))
        return block->form == ITEM ? 2 : 3;
    if (after_any(sentence, statuses) || (is_label && strlen(sentence) < LABEL_SIZE_MAX))
        return 0;
    return block->form == ITEM ? 1 : 2;
}

/* The start of the text that fits a subject: up to its strongest joint, or else to a word. */
static const char *shortened(arena_t *arena, const char *text)
{
    static const char *const joints[] = {"; ",     ": ",        " — ",   " - ", ", ",
                                         " so ",   " because ", " by ",  " (",  " which ",
                                         " that ", " and ",     " with "};
    size_t size = text_fit(text, MESSAGE_WIDTH);
    if (!text[size])
        return text;
    for (size_t i = 0; i < ARRAY_COUNT(joints); i++)
        for (size_t at = size; at >= SUBJECT_SIZE_MIN; at--)
            if (text_starts(text + at, joints[i]))
                return arena_copy(arena, text, at);
    size = text_fit(text, MESSAGE_WIDTH - 1);
    const char *space = memrchr(text, ' ', size + 1);
    if (space && space - text >= SUBJECT_SIZE_MIN)
        size = (size_t)(space - text);
    return arena_printf(arena, "%.*s…", (int)size, text);
}

/* Takes the best sentence out of its block, unless the subject has room for only a part of it. */
static const char *take_subject(arena_t *arena, block_list_t *blocks)
{
    block_t *home = NULL;
    str_t *best = NULL;
    int best_score = 0;
    LIST_EACH (block, blocks) {
        LIST_EACH (sentence, &block->sentences) {
            int score = score_of(arena, block, *sentence);
            if (score > best_score)
                home = block, best = sentence, best_score = score;
        }
    }
    if (!best)
        return NULL;
    const char *imperative = as_imperative(arena, *best);
    char *whole = text_replace(arena, imperative ? imperative : *best, "`", "");
    for (size_t size = strlen(whole); size && strchr(".:! ", whole[size - 1]);)
        whole[--size] = '\0';
    const char *subject = shortened(arena, whole);
    if (subject == whole && home->form != ITEM)
        LIST_DROP(&home->sentences, best);
    return subject;
}

/* The body. */

static void put_wrapped(buf_t *out, arena_t *arena, const char *bullet, const char *text)
{
    size_t margin = strlen(bullet);
    size_t column = margin;
    buf_puts(out, bullet);
    for (size_t size; *text; text += size + (text[size] == ' ')) {
        size = strcspn(text, " ");
        size_t width = text_width(arena_copy(arena, text, size));
        /* Git may take a line that starts with # for a comment. */
        if (column > margin && column + 1 + width > MESSAGE_WIDTH && *text != '#') {
            buf_printf(out, "\n%*s", (int)margin, "");
            column = margin;
        } else if (column > margin) {
            buf_puts(out, " ");
            column++;
        }
        buf_add(out, text, size);
        column += width;
    }
    buf_puts(out, "\n");
}

const char *message_from_account(arena_t *arena, const char *account, const char *title)
{
    account = account ? text_replace(arena, account, "\r\n", "\n") : "";
    block_list_t blocks = read_blocks(arena, text_escaped(arena, account));
    LIST_EACH (block, &blocks)
        read_sentences(arena, block);
    const char *subject = take_subject(arena, &blocks);
    buf_t out = {0};
    buf_puts(&out, text_is_blank(subject) ? shortened(arena, title) : subject);
    buf_putc(&out, '\n');
    form_t last = PARAGRAPH;
    LIST_EACH (block, &blocks) {
        if (!block->sentences.count || out.size > BODY_SIZE_MAX)
            continue;
        const char *text = str_list_join(&block->sentences, " ", arena);
        if (block->form == HEADING && !text_ends(text, ":"))
            text = ARENA_CONCAT(arena, text, ":");
        if (block->form != ITEM || last != ITEM)
            buf_puts(&out, "\n");
        put_wrapped(&out, arena, block->bullet ? block->bullet : "", text);
        last = block->form;
    }
    return buf_finish(&out, arena);
}
