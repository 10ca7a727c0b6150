#include "store/project/template.h"

#include "proto/base/text.h"
#include "store/project/markdown.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#define SPACES " \t\r\n"
#define ALL "$ARGUMENTS"

typedef enum { TOKEN_TEXT, TOKEN_FENCED, TOKEN_COMMAND } token_kind_t;

/* A stretch of the body, before any argument is put in. */
typedef struct {
    token_kind_t kind;
    const char *text;
    const char *line; /* of a command */
} token_t;

typedef LIST_OF(token_t) token_list_t;

typedef enum {
    SLOT_NONE,
    SLOT_ALL,      /* $ARGUMENTS */
    SLOT_INDEX,    /* $ARGUMENTS[N], from 0 */
    SLOT_NAME,     /* a declared $name */
    SLOT_DIGIT,    /* $N, from 0 or from 1 */
    SLOT_VARIABLE, /* ${NAME} */
} slot_kind_t;

/* A placeholder. */
typedef struct {
    slot_kind_t kind;
    size_t size;
    size_t number;
    const char *value; /* of a variable */
} slot_t;

typedef struct {
    arena_t *arena;
    const template_t *template;
    const char *arguments;
    str_list_t words;
    bool *is_taken; /* for each word */
    bool has_all;   /* the body has $ARGUMENTS, so a $1 in a code block is that code's own */
    size_t first;   /* the digit of the first argument */
    size_t highest;
} filling_t;

/* Splitting the arguments and the body. */

/* Quotes group words only where they start one and end one, so an apostrophe is just a letter. */
const char *template_next_word(arena_t *arena, const char **rest)
{
    const char *at = *rest + strspn(*rest, SPACES);
    if (!*at)
        return NULL;
    const char *end = strchr("\"'", *at) ? strchr(at + 1, *at) : NULL;
    bool is_quoted = end && strchr(SPACES, end[1]);
    size_t size = is_quoted ? (size_t)(end - at) + 1 : strcspn(at, SPACES);
    *rest = at + size + strspn(at + size, SPACES);
    return is_quoted ? arena_copy(arena, at + 1, size - 2) : arena_copy(arena, at, size);
}

static str_list_t words_of(arena_t *arena, const char *text)
{
    str_list_t words = {0};
    for (const char *word; (word = template_next_word(arena, &text));)
        *LIST_PUSH(arena, &words) = word;
    return words;
}

static const char *copy(arena_t *arena, const char *start, const char *end)
{
    return arena_copy(arena, start, (size_t)(end - start));
}

/* The code block that starts at this line, if one does. One that opens with ```! is a command. */
static token_t read_block(arena_t *arena, const char *line)
{
    code_fence_t fence = markdown_fence(line, " \t");
    if (!fence.size)
        return (token_t){0};
    const char *first = markdown_next_line(line);
    const char *last = markdown_closing_line(fence, " \t");
    token_t token = {TOKEN_FENCED, copy(arena, line, strchrnul(last, '\n')), NULL};
    if (*last && text_starts(fence.rest, "!\n") && last > first) {
        token.kind = TOKEN_COMMAND;
        token.line = copy(arena, first, last - 1);
    }
    return token;
}

static token_t read_command(arena_t *arena, const char *at)
{
    if (!text_starts(at, "!`"))
        return (token_t){0};
    const char *start = at + strlen("!`");
    const char *end = start + strcspn(start, "`\n");
    if (*end != '`' || end == start)
        return (token_t){0};
    return (token_t){TOKEN_COMMAND, copy(arena, at, end + 1), copy(arena, start, end)};
}

static token_list_t tokens_of(arena_t *arena, const char *body)
{
    token_list_t tokens = {0};
    const char *text = body;
    for (const char *at = body; *at;) {
        token_t token = {0};
        if (at == body || at[-1] == '\n')
            token = read_block(arena, at);
        if (!token.text && (at == body || strchr(SPACES, at[-1])))
            token = read_command(arena, at);
        if (!token.text) {
            at++;
            continue;
        }
        *LIST_PUSH(arena, &tokens) = (token_t){.text = copy(arena, text, at)};
        *LIST_PUSH(arena, &tokens) = token;
        text = at += strlen(token.text);
    }
    *LIST_PUSH(arena, &tokens) = (token_t){.text = text};
    return tokens;
}

/* Placeholders. */

static bool is_in_name(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool starts_with_name(const char *at, const char *name)
{
    return *name && text_starts(at, name) && !is_in_name(at[strlen(name)]);
}

/* `digits` is false where a $1 belongs to some other language. */
static slot_t slot_at(const template_t *template, const char *at, bool digits)
{
    if (*at != '$')
        return (slot_t){0};
    if (text_starts(at, ALL "[") && isdigit((unsigned char)at[strlen(ALL "[")])) {
        char *end;
        size_t index = strtoul(at + strlen(ALL "["), &end, 10);
        if (*end == ']')
            return (slot_t){SLOT_INDEX, (size_t)(end + 1 - at), .number = index};
    }
    if (starts_with_name(at, ALL))
        return (slot_t){SLOT_ALL, .size = strlen(ALL)};
    if (isdigit((unsigned char)at[1])) {
        /* $100, $5,000 and $0.25 are money. */
        const char *next = at + 2 + (at[2] == '.' || at[2] == ',');
        bool is_slot = digits && !isalnum((unsigned char)at[2]) && !isdigit((unsigned char)*next);
        return is_slot ? (slot_t){SLOT_DIGIT, 2, .number = (size_t)(at[1] - '0')} : (slot_t){0};
    }
    LIST_EACH (name, &template->names)
        if (starts_with_name(at + 1, *name))
            return (slot_t){SLOT_NAME, 1 + strlen(*name),
                            .number = (size_t)(name - template->names.items)};
    LIST_EACH (variable, &template->variables) {
        size_t size = strcspn(*variable, "=");
        if (at[1] == '{' && strncmp(at + 2, *variable, size) == 0 && at[2 + size] == '}')
            return (slot_t){SLOT_VARIABLE, size + strlen("${}"), .value = *variable + size + 1};
    }
    return (slot_t){0};
}

static bool has_digits(const filling_t *self, const token_t *token)
{
    return token->kind != TOKEN_FENCED || !(self->has_all || strstr(token->text, "awk"));
}

/* Claude Code counts from 0, but most files were written to count from 1, as opencode does. */
static void learn_counting(filling_t *self, const token_list_t *tokens)
{
    for (const char *at = self->template->body; (at = strchr(at, '$')); at++)
        self->has_all |= slot_at(self->template, at, false).kind == SLOT_ALL;
    self->first = self->template->names.count ? 0 : 1;
    LIST_EACH (token, tokens) {
        bool digits = has_digits(self, token) && !(token->line && strstr(token->line, "awk"));
        for (const char *at = token->text; (at = strchr(at, '$')); at++) {
            slot_t slot = slot_at(self->template, at, digits);
            if (at > token->text && at[-1] == '\\')
                continue;
            if (slot.kind == SLOT_INDEX || (slot.kind == SLOT_DIGIT && !slot.number))
                self->first = 0;
            if (slot.kind == SLOT_DIGIT)
                self->highest = MAX(self->highest, slot.number);
        }
    }
}

/* The words that a placeholder stands for, which are none if too few were given. */
static str_list_t take_words(filling_t *self, slot_t slot)
{
    bool is_digit = slot.kind == SLOT_DIGIT;
    size_t from = slot.number - (is_digit ? self->first : 0);
    if (from >= self->words.count)
        return (str_list_t){0};
    bool takes_rest = slot.kind == SLOT_ALL ||
                      (is_digit && self->template->last_takes_rest && slot.number == self->highest);
    size_t count = takes_rest ? self->words.count - from : 1;
    memset(self->is_taken + from, true, count);
    return (str_list_t){.items = self->words.items + from, .count = count};
}

/* NULL for a numbered argument that was not given. */
static const char *take_value(filling_t *self, slot_t slot)
{
    if (slot.kind == SLOT_VARIABLE)
        return slot.value;
    str_list_t words = take_words(self, slot);
    if (slot.kind == SLOT_ALL)
        return self->arguments;
    return words.count || slot.kind == SLOT_NAME ? str_list_join(&words, " ", self->arena) : NULL;
}

static template_part_t fill_text(filling_t *self, const token_t *token)
{
    buf_t text = {0};
    bool digits = has_digits(self, token);
    for (const char *at = token->text; *at;) {
        bool is_escape = *at == '\\';
        slot_t slot = slot_at(self->template, at + is_escape, digits);
        if (!slot.kind) {
            buf_putc(&text, *at++);
            continue;
        }
        at += is_escape;
        const char *value = is_escape ? NULL : take_value(self, slot);
        buf_add(&text, value ? value : at, value ? strlen(value) : slot.size);
        at += slot.size;
    }
    return (template_part_t){.text = buf_finish(&text, self->arena)};
}

/* Commands. An argument reaches bash only as the value of a variable, so to misjudge the quoting
 * around a placeholder can split that value, but never run it. */

/* Whether bash, or a shell that the line starts, may read a variable's value as code. */
static bool may_evaluate(const char *line)
{
    static const char *const signs[] = {"eval", "sh ", "((", "[[", "$[", "let ", "trap ", "watch "};
    for (size_t i = 0; i < ARRAY_COUNT(signs); i++)
        for (const char *at = line; (at = strstr(at, signs[i])); at++)
            if (at == line || at[-1] != '.') /* a script such as check.sh is no shell */
                return true;
    return false;
}

static void put_variable(filling_t *self, template_part_t *part, buf_t *script, char quote,
                         const char *value)
{
    const char *name = arena_printf(self->arena, "TROUPE_ARGUMENT_%zu", part->env.count);
    *LIST_PUSH(self->arena, &part->env) = ARENA_CONCAT(self->arena, name, "=", value);
    buf_printf(script, quote == '"' ? "${%s}" : quote ? "'\"${%s}\"'" : "\"${%s}\"", name);
}

static void put_slot(filling_t *self, template_part_t *part, buf_t *script, char quote, slot_t slot)
{
    if (quote || slot.kind == SLOT_VARIABLE) {
        const char *value = take_value(self, slot);
        put_variable(self, part, script, quote, value ? value : "");
        return;
    }
    str_list_t words = take_words(self, slot);
    LIST_EACH (word, &words) {
        buf_puts(script, word == words.items ? "" : " ");
        put_variable(self, part, script, quote, *word);
    }
}

static template_part_t fill_command(filling_t *self, const token_t *token)
{
    template_part_t part = {.text = token->text, .line = token->line};
    buf_t script = {0};
    buf_t outer = {0}; /* the quote around each $( or ( that is open */
    bool has_awk = strstr(token->line, "awk");
    bool has_argument = false;
    char quote = '\0';
    for (const char *at = token->line; *at;) {
        slot_t slot = slot_at(self->template, at, !has_awk || quote != '\'');
        if (slot.kind) {
            put_slot(self, &part, &script, quote, slot);
            has_argument |= slot.kind != SLOT_VARIABLE;
            at += slot.size;
            continue;
        }
        size_t size = *at == '\\' && at[1] && (quote != '\'' || at[1] == '$') ? 2 : 1;
        if (quote && *at == quote) {
            quote = '\0';
        } else if (!quote && strchr("\"'", *at)) {
            quote = *at;
        } else if (*at == '(' && (!quote || (quote == '"' && at[-1] == '$'))) {
            buf_putc(&outer, quote);
            quote = '\0';
        } else if (*at == ')' && !quote && outer.size) {
            quote = outer.data[outer.size - 1];
            buf_truncate(&outer, outer.size - 1);
        }
        buf_add(&script, at, size);
        at += size;
    }
    buf_free(&outer);
    part.script = buf_finish(&script, self->arena);
    part.is_risky = has_argument && may_evaluate(part.line) &&
                    strpbrk(self->arguments, TEMPLATE_SHELL_SIGNS "\n");
    return part;
}

template_part_list_t template_fill(arena_t *arena, const template_t *self, const char *arguments)
{
    filling_t filling = {arena, self, arguments, .words = words_of(arena, arguments)};
    filling.is_taken = arena_alloc(arena, filling.words.count + 1);
    token_list_t tokens = tokens_of(arena, self->body);
    learn_counting(&filling, &tokens);
    template_part_list_t parts = {0};
    LIST_EACH (token, &tokens)
        *LIST_PUSH(arena, &parts) =
            token->line ? fill_command(&filling, token) : fill_text(&filling, token);
    if (memchr(filling.is_taken, false, filling.words.count))
        *LIST_PUSH(arena, &parts) =
            (template_part_t){.text = ARENA_CONCAT(arena, "\n\nARGUMENTS: ", arguments)};
    return parts;
}
