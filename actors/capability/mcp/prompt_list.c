#include "actors/capability/mcp/prompt_list.h"

#include "actors/capability/mcp/content.h"
#include "actors/capability/mcp/tool_list.h"
#include "proto/base/text.h"
#include "store/config/redact.h"
#include "store/project/template.h"

#include <string.h>

#define SPACES " \t\r\n"

enum { DESCRIPTION_SIZE_MAX = 300 };

prompt_list_t *prompt_list_new(void)
{
    arena_t *arena = arena_new();
    prompt_list_t *self = arena_alloc(arena, sizeof *self);
    self->arena = arena;
    return self;
}

void prompt_list_destroy(prompt_list_t **self_p)
{
    if (*self_p)
        arena_destroy(&(arena_t *){(*self_p)->arena});
    *self_p = NULL;
}

static const char *shown(prompt_list_t *self, const server_t *server, const char *text,
                         size_t size_max)
{
    arena_t *scratch = arena_new();
    const char *line = text_line(self->arena, redact_content(scratch, server, text), size_max);
    arena_destroy(&scratch);
    self->size += strlen(line);
    return line;
}

static bool is_name(const char *name)
{
    return !text_is_blank(name) && strlen(name) <= NAME_SIZE_MAX;
}

/* Adds a prompt and returns NULL, or returns why it is left out. */
static const char *add_prompt(prompt_list_t *self, const server_t *server, json_object *entry)
{
    arena_t *arena = self->arena;
    const char *name = json_str(entry, "name");
    if (!is_name(name))
        return "a prompt whose name is empty or too long";
    listed_prompt_t prompt = {arena_strdup(arena, name),
                              .offer.command = name_of_tool(arena, server->name, name)};
    self->size += strlen(prompt.offer.command);
    if (prompt_list_find(self, prompt.offer.command))
        return NULL;
    const char *description = json_str(entry, "description");
    description = text_is_blank(description) ? json_str(entry, "title") : description;
    if (description)
        prompt.offer.description = shown(self, server, description, DESCRIPTION_SIZE_MAX);

    json_object *arguments = json_get(entry, "arguments");
    for (size_t i = 0; i < json_count(arguments) && self->size <= PROMPT_LIST_SIZE_MAX; i++) {
        const char *key = json_str(json_at(arguments, i), "name");
        bool is_required = json_flag(json_at(arguments, i), "required");
        if (!is_name(key))
            return "a prompt with an argument whose name is empty or too long";
        *LIST_PUSH(arena, &prompt.arguments) =
            (prompt_argument_t){arena_strdup(arena, key), is_required};
        const char *hint = shown(self, server, key, NAME_SIZE_MAX);
        *LIST_PUSH(arena, &prompt.offer.arguments) =
            is_required ? hint : ARENA_CONCAT(arena, "[", hint, "]");
    }
    if (self->size <= PROMPT_LIST_SIZE_MAX)
        *LIST_PUSH(arena, &self->prompts) = prompt;
    return NULL;
}

const char *prompt_list_add_page(prompt_list_t *self, const server_t *server, json_object *page)
{
    json_object *entries = json_get(page, "prompts");
    for (size_t i = 0; i < json_count(entries) && self->size <= PROMPT_LIST_SIZE_MAX; i++) {
        const char *warning = add_prompt(self, server, json_at(entries, i));
        self->warning = warning ? warning : self->warning;
    }
    const char *cursor = json_str(page, "nextCursor");
    if (cursor && str_list_has(&self->cursors, cursor))
        cursor = NULL;
    self->size += cursor ? strlen(cursor) : 0;
    if (self->size > PROMPT_LIST_SIZE_MAX ||
        (cursor && self->cursors.count + 1 == TOOL_LIST_PAGE_COUNT_MAX)) {
        self->warning = arena_printf(self->arena, "the prompts past %d KiB or %d pages",
                                     PROMPT_LIST_SIZE_MAX / KIB, TOOL_LIST_PAGE_COUNT_MAX);
        return NULL;
    }
    if (cursor)
        *LIST_PUSH(self->arena, &self->cursors) = arena_strdup(self->arena, cursor);
    return cursor;
}

const listed_prompt_t *prompt_list_find(const prompt_list_t *self, const char *command)
{
    for (size_t i = 0; self && i < self->prompts.count; i++)
        if (text_equal(self->prompts.items[i].offer.command, command))
            return &self->prompts.items[i];
    return NULL;
}

void prompt_list_offer(const prompt_list_t *self, server_prompt_list_t *offers, arena_t *arena)
{
    for (size_t i = 0; self && i < self->prompts.count; i++)
        *LIST_PUSH(arena, offers) = self->prompts.items[i].offer;
}

/* Calling a prompt. */

const char *prompt_params(arena_t *arena, const listed_prompt_t *prompt, const char *typed,
                          err_t *err)
{
    if (!prompt->arguments.count && !text_is_blank(typed)) {
        err_set(err, "it takes no arguments; send what you have to add as the next prompt");
        return NULL;
    }
    buf_t out = {0};
    json_format(&out, "'name':%s,'arguments':{", prompt->name);
    const char *rest = typed + strspn(typed, SPACES);
    for (size_t i = 0; i < prompt->arguments.count; i++) {
        const prompt_argument_t *argument = &prompt->arguments.items[i];
        const char *from = rest;
        const char *word = template_next_word(arena, &rest);
        if (!word && argument->is_required) {
            buf_free(&out);
            err_set(err, "its argument %s is missing; it takes %s",
                    prompt->offer.arguments.items[i],
                    str_list_join(&prompt->offer.arguments, " ", arena));
            return NULL;
        }
        /* An empty word passes over an optional argument. */
        const char *value = i + 1 == prompt->arguments.count && *rest ? from : word;
        if (value && (*value || argument->is_required)) {
            json_put_key(&out, argument->name);
            json_put_str(&out, value);
        }
    }
    buf_putc(&out, '}');
    return buf_finish(&out, arena);
}

static bool is_assistants(json_object *message)
{
    return text_equal(json_str(message, "role"), "assistant");
}

expanded_msg_t prompt_expanded(arena_t *arena, const server_t *server, json_object *result)
{
    json_object *messages = json_get(result, "messages");
    bool is_dialogue = false;
    for (size_t i = 0; i < json_count(messages); i++)
        is_dialogue |= is_assistants(json_at(messages, i));

    expanded_msg_t expanded = {0};
    buf_t text = {0};
    for (size_t i = 0; i < json_count(messages); i++) {
        json_object *message = json_at(messages, i);
        if (!json_get(message, "content"))
            continue;
        const char *block = json_text(arena, json_get(message, "content"));
        tool_finished_event_t content = content_of(
            arena, server,
            json_parse_object(arena, ARENA_CONCAT(arena, "{\"content\":[", block, "]}")));
        buf_puts(&text, text.size ? "\n\n" : "");
        if (is_dialogue)
            buf_puts(&text, is_assistants(message) ? "Assistant: " : "User: ");
        buf_puts(&text, content.output);
        LIST_PUSH_ALL(arena, &expanded.attachments, &content.attachments);
    }
    expanded.text = buf_finish(&text, arena);
    return expanded;
}
