/* An MCP server's prompts. The input's first line is what the user types as arguments, and the rest
 * is both a page of `prompts/list` and a result of `prompts/get`. */
#include "actors/capability/mcp/prompt_list.h"
#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

enum { SEED_COUNT = 300, SEED_PIECE_COUNT = 8 };

static void call(arena_t *arena, const listed_prompt_t *prompt, const char *typed)
{
    const char *command = prompt->offer.command;
    PROMISE(!command[strspn(command, TOOL_NAME_BYTES)], "%s cannot be typed", command);
    const char *members = prompt_params(arena, prompt, typed, &(err_t){0});
    if (!members)
        return;
    json_object *params = json_parse_object(arena, ARENA_CONCAT(arena, "{", members, "}"));
    PROMISE(params, "%s", members);
    LIST_EACH (argument, &prompt->arguments)
        PROMISE(!argument->is_required || !text_is_valid(argument->name, strlen(argument->name)) ||
                    json_str(json_get(params, "arguments"), argument->name),
                "%s", members);
}

static void run(arena_t *arena, bytes_t input)
{
    static const server_t server = {.name = "docs"};
    const char *typed = take_text(arena, &input);
    json_object *page = json_parse_object(arena, text_repaired(arena, input.data, input.size));
    prompt_list_t *list = prompt_list_new();
    prompt_list_add_page(list, &server, page);
    PROMISE(!prompt_list_add_page(list, &server, page), "a cursor is followed twice");
    LIST_EACH (prompt, &list->prompts)
        call(arena, prompt, typed);
    prompt_list_destroy(&list);
    promise_text(prompt_expanded(arena, &server, page).text);
}

static void add_seeds(arena_t *arena, inputs_t *seeds)
{
    static const char *const pieces[] = {" ", " ", "\t", "'", "\"", "\\", "a", "é", "''"};
    unsigned short state[3] = {23};
    for (int i = 0; i < SEED_COUNT; i++) {
        buf_t seed = {0};
        for (int count = 0; count < SEED_PIECE_COUNT; count++)
            buf_puts(&seed, pieces[(size_t)nrand48(state) % ARRAY_COUNT(pieces)]);
        json_format(&seed,
                    "\n{'nextCursor':'','prompts':[7,{'name':'a b'},{'name':'c','arguments':["
                    "{'name':'x','required':%b},{'name':'y','required':%b}]}],'messages':[null,"
                    "{'role':'assistant','content':{'type':'text','text':'hi'}}]}",
                    i % 2 == 0, i % 3 == 0);
        *LIST_PUSH(arena, seeds) = buf_finish_bytes(&seed, arena);
    }
}

const target_t target_prompts = {"prompts", run, add_seeds};
