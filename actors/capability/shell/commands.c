/* The shell's ledger: a row `command/ID` for each command, from before its keeper starts until the
 * log is done with it. A claim is not synced, and may be deleted; the row keeps what must outlast
 * that. While a claim exists it has the last word, so a lost ledger changes no result. A
 * task_output that waits has a row too, with nothing but its deadline. */
#include "actors/capability/shell/parts.h"

#include <stdlib.h>
#include <sys/param.h>

#define PREFIX "command/"

enum { REMOVAL_DELAY_MS = 100 };

/* clang-format off */
#define COMMAND_FIELDS(F) \
    F(int64, child,        OPTIONAL) /* its pid, once it is known to have begun */ \
    F(flag,  ended,        OPTIONAL) /* a task's outcome follows, as in claim_t */ \
    F(int64, cut,          OPTIONAL) \
    F(int64, ending,       OPTIONAL) \
    F(int64, code,         OPTIONAL) \
    F(int64, output_error, OPTIONAL) \
    F(flag,  keeps_output, OPTIONAL) \
    F(int64, deadline,     OPTIONAL) \
    F(int64, memory_passed, OPTIONAL)
/* clang-format on */
PRIVATE_RECORD(command, COMMAND_FIELDS);

static const char *key_of(shell_t *self, const char *id)
{
    return ARENA_CONCAT(self->actor->scratch, PREFIX, id);
}

/* A failed commit takes back all that its batch has sent. So on a full disk the ledger is left as
 * it is, and results still go out at once. */
static bool has_room(shell_t *self)
{
    return store_check_room(self->actor->store, &(err_t){0}) == 0;
}

static void delete_removed(void *context)
{
    shell_t *self = context;
    alarm_cancel(&self->removal);
    bool may_write = map_count(self->removed) && has_room(self);
    MAP_EACH (char, id, self->removed, self->actor->scratch) {
        if (may_write)
            store_delete(self->actor->store, key_of(self, id));
        map_remove(self->removed, id);
        free(id);
    }
}

int commands_add(shell_t *self, const char *id, err_t *err)
{
    if (keeper_reserve(self->keepers, id, err) != 0)
        return -1;
    delete_removed(self);
    store_put(self->actor->store, key_of(self, id), &kind_command, &(command_t){0});
    return 0;
}

claim_t commands_inspect(shell_t *self, const char *id, bool is_of_this_boot, bool is_task)
{
    store_t *store = self->actor->store;
    if (map_get(self->removed, id))
        delete_removed(self);
    claim_t claim = is_of_this_boot ? keeper_inspect(self->keepers, id) : (claim_t){0};
    command_t row;
    row_t found = store_get(store, key_of(self, id), &kind_command, &row, self->actor->scratch);
    /* A claim is written before its row, so a row without one means that the claim was deleted. */
    if (claim.phase == CLAIM_BLANK && (row.child || (found != ROW_MISSING && !claim.format)))
        return (claim_t){.phase = CLAIM_OVER,
                         .child = (int32_t)row.child,
                         .cut = (int32_t)row.cut,
                         .ending = (int32_t)row.ending,
                         .code = (int32_t)row.code,
                         .output_error = (int32_t)row.output_error,
                         .memory_passed = row.memory_passed};

    /* A foreground command's outcome is not worth a sync: the log is about to have it. */
    bool ended = is_task && claim_has_ended(&claim);
    if (claim.child && (!row.child || (ended && !row.ended)) && has_room(self)) {
        if (ended)
            row = (command_t){claim.child,
                              true,
                              claim.cut,
                              claim.ending,
                              claim.code,
                              claim.output_error,
                              .keeps_output = row.keeps_output,
                              .memory_passed = claim.memory_passed};
        row.child = claim.child;
        store_put(store, key_of(self, id), &kind_command, &row);
    }
    return claim;
}

static command_t row_of(shell_t *self, const char *id)
{
    command_t row;
    store_get(self->actor->store, key_of(self, id), &kind_command, &row, self->actor->scratch);
    return row;
}

bool commands_keep_output(shell_t *self, const char *id)
{
    command_t row = row_of(self, id);
    if (!row.keeps_output && has_room(self)) {
        row.keeps_output = true;
        store_put(self->actor->store, key_of(self, id), &kind_command, &row);
    }
    return row.keeps_output;
}

bool commands_output_is_kept(shell_t *self, const char *id)
{
    return row_of(self, id).keeps_output;
}

int64_t commands_time_left(shell_t *self, const char *id, int64_t wait_ms)
{
    int64_t now_ms = self->actor->peer->wall_ms;
    command_t row = row_of(self, id);
    if (row.deadline)
        return MIN(row.deadline - now_ms, wait_ms);
    row.deadline = now_ms + wait_ms;
    if (has_room(self))
        store_put(self->actor->store, key_of(self, id), &kind_command, &row);
    return wait_ms;
}

void commands_remove(shell_t *self, const char *id)
{
    if (!map_get(self->removed, id))
        map_put(self->removed, id, mem_strdup(id));
    if (!alarm_is_set(&self->removal))
        peer_after(self->actor->peer, &self->removal, REMOVAL_DELAY_MS, delete_removed, self);
}

str_list_t commands_list(shell_t *self)
{
    arena_t *arena = self->actor->scratch;
    str_list_t ids = keepers_list(self->keepers, arena);
    STORE_EACH (key, self->actor->store, PREFIX, arena)
        *LIST_PUSH(arena, &ids) = key + strlen(PREFIX);
    return ids;
}
