#include "actors/capability/lib/keepers/command_spec.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "store/process/bubblewrap.h"

#include <string.h>

void command_spec_default(command_spec_t *self, const char *variable, arena_t *arena)
{
    size_t size = strcspn(variable, "=") + 1;
    LIST_EACH (set, &self->env)
        if (strncmp(*set, variable, size) == 0)
            return;
    *LIST_PUSH(arena, &self->env) = variable;
}

void command_spec_inherit(command_spec_t *self, const secrets_t *secrets, arena_t *arena)
{
    self->umask = secrets->umask;
    self->nofile = secrets->nofile;
    self->memory_max = secrets->memory_max;
    command_spec_default(self, ARENA_CONCAT(arena, "PWD=", self->folder), arena);
    LIST_EACH (variable, &secrets->env)
        command_spec_default(self, *variable, arena);
}

command_spec_t command_spec_of_server(arena_t *arena, const server_t *server, const char *folder,
                                      const secrets_t *secrets)
{
    command_spec_t spec = {.folder = folder, .streams = true};
    *LIST_PUSH(arena, &spec.argv) = server->command;
    LIST_PUSH_ALL(arena, &spec.argv, &server->args);
    LIST_EACH (variable, &server->env)
        command_spec_default(&spec, *variable, arena);
    command_spec_inherit(&spec, secrets, arena);
    return spec;
}

bool claim_has_ended(const claim_t *claim)
{
    return claim->phase == CLAIM_STRAYS || claim->phase == CLAIM_OVER;
}

bool claim_failed_to_start(const claim_t *claim)
{
    return claim->ending == ENDING_NO_FOLDER || claim->ending == ENDING_NO_PROGRAM ||
           claim->ending == ENDING_NO_SANDBOX;
}

bool claim_succeeded(const claim_t *claim)
{
    return claim->ending == ENDING_EXITED && claim->code == 0 && !claim->cut;
}

maybe_t claim_exit(const claim_t *claim)
{
    if (claim->ending == ENDING_SIGNALLED)
        return (maybe_t){true, SIGNALLED_EXIT + claim->code};
    return claim->ending == ENDING_EXITED ? (maybe_t){true, claim->code} : (maybe_t){0};
}

static const char *sandbox_failure(const claim_t *claim, arena_t *arena)
{
    const char *said = text_repaired(arena, claim->failure, strlen(claim->failure));
    return arena_printf(arena, "could not start: bubblewrap could not set up the sandbox (%s). %s",
                        text_line(arena, said, CLAIM_FAILURE_SIZE), bubblewrap_cure(arena, said));
}

const char *claim_memory_cause(const claim_t *claim, arena_t *arena)
{
    bool is_large = claim->memory_passed >= (int64_t)KIB * MIB;
    double size = (double)claim->memory_passed / MIB / (is_large ? KIB : 1);
    return arena_printf(
        arena,
        "for passing the memory limit of %.4g%c (limits.memory in the user's config), "
        "which holds for all its processes together",
        size, is_large ? 'G' : 'M');
}

const char *command_spec_outcome(const command_spec_t *self, const claim_t *claim, arena_t *arena)
{
    if (claim->cut == CUT_STOPPED)
        return "was stopped before it finished";
    if (claim->cut == CUT_MEMORY)
        return ARENA_CONCAT(arena, "was killed ", claim_memory_cause(claim, arena));
    if (claim->cut && self && self->limit_ms)
        return arena_printf(arena, "timed out after %g s and was killed",
                            (double)self->limit_ms / SECOND_MS);
    if (claim->cut)
        return "timed out and was killed";
    if (claim->ending == ENDING_EXITED)
        return arena_printf(arena, "exited with status %d", claim->code);
    if (claim->ending == ENDING_SIGNALLED)
        return arena_printf(arena, "was ended by signal %d (%s)", claim->code,
                            strsignal(claim->code));
    if (claim->ending == ENDING_NO_SANDBOX)
        return sandbox_failure(claim, arena);
    if (!self || !claim_failed_to_start(claim))
        return "was lost with the process that held it";
    if (claim->ending == ENDING_NO_FOLDER)
        return arena_printf(arena, "could not start: cannot use the folder %s: %s", self->folder,
                            strerror(claim->code));
    return arena_printf(arena, "could not start: cannot run %s: %s", self->argv.items[0],
                        strerror(claim->code));
}
