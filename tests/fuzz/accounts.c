/* Making a commit message from a model's reply. */
#include "actors/capability/workspace/merge/message.h"
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    const char *message =
        message_from_account(arena, text_repaired(arena, input.data, input.size), "The title");
    size_t size = strcspn(message, "\n");
    const char *subject = arena_copy(arena, message, size);
    PROMISE(text_is_valid(message, strlen(message)) && !strchr(message, '\x1b'), "%s", message);
    PROMISE(!text_is_blank(subject) && text_width(subject) <= MESSAGE_WIDTH, "%s", subject);
    PROMISE(text_equal(message + size, "\n") || text_starts(message + size, "\n\n"), "%s", message);
}

const target_t target_accounts = {"accounts", run, NULL};
