#include "actors/capability/shell/starter.h"

#include "proto/policy/programs.h"

#include <string.h>

enum {
    /* The kernel takes no argument of 128 KiB. */
    ARGUMENT_SIZE_MAX = 120 * KIB,
    /* How often to retry a keeper that dies before it has signed its claim. */
    START_COUNT_MAX = 3,
};

/* Commands have no terminal. An editor that changes nothing makes git take its default message,
 * or give up if there is none. */
static const char *const unattended[] = {
    "EDITOR=true",
    "VISUAL=true",
    "GIT_EDITOR=true",
    "GIT_SEQUENCE_EDITOR=true",
    "PAGER=cat",
    "GIT_PAGER=cat",
    "MANPAGER=cat",
    "GCM_INTERACTIVE=never",
    "GIT_TERMINAL_PROMPT=0",
};

/* For a command that is too long to be an argument. The input ends in a dot, since $(...) drops
 * last newlines. */
static const char read_and_run[] =
    "BASH_EXECUTION_STRING=$(</dev/stdin) BASH_EXECUTION_STRING=${BASH_EXECUTION_STRING%.} && "
    "exec </dev/null && eval -- \"$BASH_EXECUTION_STRING\"";

static void set_arguments(command_spec_t *spec, const confined_t *command, arena_t *arena)
{
    const char *text = command->command;
    if (strlen(text) > ARGUMENT_SIZE_MAX) {
        text = ARENA_CONCAT(arena, text, ".");
        spec->input = (bytes_t){text, strlen(text)};
        text = read_and_run;
    }
    /* What runs outside the sandbox must not be a bash that a command has left in a folder. */
    const char *program =
        command->confinement ? "bash" : programs_find(arena, command->policy, "bash");
    /* Without --norc, a bash that finds SSH_CLIENT set would read ~/.bashrc. */
    const char *argv[] = {program, "--norc", "-c", "--", text, "bash"};
    for (size_t i = 0; i < ARRAY_COUNT(argv); i++)
        *LIST_PUSH(arena, &spec->argv) = argv[i];
}

void starter_describe(starter_t *self, arena_t *arena, const secrets_t *secrets)
{
    command_spec_t *spec = &self->spec;
    spec->umask = secrets->umask;
    spec->nofile = secrets->nofile;
    spec->memory_max = secrets->memory_max;
    set_arguments(spec, &self->command, arena);
    command_spec_default(spec, arena_printf(arena, "PWD=%s", spec->folder), arena);
    for (size_t i = 0; i < ARRAY_COUNT(unattended); i++)
        command_spec_default(spec, unattended[i], arena);
    LIST_EACH (variable, &secrets->env)
        command_spec_default(spec, *variable, arena);
}

void starter_release(starter_t *self)
{
    if (self->arena && !self->start_count)
        sandbox_forget(self->arena, self->command.home, self->command.id);
    arena_destroy(&self->arena);
}

void starter_prepare(starter_t *self)
{
    self->preparation.failed =
        sandbox_prepare(self->arena, &self->command, &self->spec, &self->preparation.err) != 0;
}

void starter_prepared(starter_t *self)
{
    self->sandbox = SANDBOX_READY;
}

void starter_settle(starter_t *self, const err_t *failure)
{
    assert(self->row == ROW_WRITTEN && !self->start_count); /* no effect before its row */
    self->commit.failed = failure;
    if (failure)
        self->commit.err = *failure;
    else
        self->row = ROW_COMMITTED;
}

static int write_row(starter_t *self, err_t *err)
{
    shell_t *shell = self->shell;
    arena_t *scratch = shell->actor->scratch;
    if (commands_add(shell, self->command.id, err) != 0)
        return -1;
    *LIST_PUSH(scratch, &shell->starting) = arena_strdup(scratch, self->command.id);
    self->row = ROW_WRITTEN;
    return 0;
}

static int start_keeper(starter_t *self, err_t *err)
{
    shell_t *shell = self->shell;
    if (self->preparation.failed) {
        *err = self->preparation.err;
        return -1;
    }
    if (++self->start_count > START_COUNT_MAX)
        return err_set(err, "the program %s keeps failing; see `troupe doctor`",
                       home_program(shell->actor->scratch, shell->actor->home, KEEPER_PROGRAM));
    return keeper_start(shell->keepers, self->command.id, &self->spec, err);
}

starter_step_t starter_advance(starter_t *self, err_t *err)
{
    if (self->commit.failed) {
        *err = self->commit.err;
        return STARTER_FAILED;
    }
    if (self->row == ROW_NONE && write_row(self, err) != 0)
        return STARTER_FAILED;
    if (self->command.confinement && self->sandbox == SANDBOX_NONE) {
        self->arena = arena_new();
        self->sandbox = SANDBOX_UNDER_WAY;
        return STARTER_PREPARE;
    }
    bool is_ready = self->row == ROW_COMMITTED && self->sandbox != SANDBOX_UNDER_WAY;
    return is_ready && start_keeper(self, err) != 0 ? STARTER_FAILED : STARTER_UNDER_WAY;
}

void starter_discard(shell_t *shell, const char *id)
{
    arena_t *arena = shell->actor->scratch;
    claim_t claim = keeper_inspect(shell->keepers, id);
    if (claim.phase != CLAIM_OVER)
        keeper_stop(shell->keepers, id);
    if (!review_discard(shell, id, &claim))
        return;
    /* The output goes first: the claim and the row are what lead a later instance to it. */
    const char *dot = strrchr(id, '.');
    if (dot && !commands_output_is_kept(shell, id))
        output_tidy(arena, output_path(shell, shell_session_of(shell, id), dot + 1));
    keeper_remove(shell->keepers, id);
    commands_remove(shell, id);
}
