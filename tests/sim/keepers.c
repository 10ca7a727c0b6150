/* Stands in for the keepers (actors/capability/lib/keepers/keeper.h). A command only takes time,
 * unless it is a program of streams/. Commands outlive the actors, and only a reboot loses a claim.
 */
#include "tests/sim/streams/streams.h"

#include "proto/base/text.h"

#define BOOT_PREFIX "boot-"

struct keepers {
    const char *owner;
    node_t *node;
    keeper_fn *on_change;
    void *context;
    const char *boot;
};

static sim_process_list_t commands;
static str_list_t reserved;
static LIST_OF(keepers_t *) listeners;

static const keepers_t *listener_of(const sim_process_t *command)
{
    LIST_EACH (listener, &listeners)
        if (text_equal((*listener)->owner, command->owner))
            return *listener;
    return NULL;
}

const sim_process_list_t *keepers_processes(void)
{
    return &commands;
}

sim_process_t *process_named(const char *id)
{
    LIST_EACH (command, &commands)
        if (text_equal((*command)->id, id))
            return *command;
    return NULL;
}

static void ring(void *context)
{
    const sim_process_t *command = context;
    const keepers_t *listener = listener_of(command);
    if (command->claim.phase != CLAIM_BLANK && !command->removed && command->watcher == listener)
        listener->on_change(listener->context, command->id);
}

static void notify(void *context)
{
    const keepers_t *listener = listener_of(context);
    if (listener)
        node_post(listener->node, ring, context);
}

void process_notify(sim_process_t *self)
{
    notify(self);
}

static void end_with(sim_process_t *command, ending_t ending, int code)
{
    if (!command->effect.running)
        return;
    trace("command %s ends", command->id);
    command->effect.running = false;
    command->claim.ending = (int32_t)ending;
    command->claim.code = command->effect.code = code;
    command->claim.phase = command->removed ? CLAIM_BLANK : CLAIM_OVER;
    notify(command);
}

void process_exit(sim_process_t *self, int code)
{
    end_with(self, ENDING_EXITED, code);
}

static void on_exit_due(void *context)
{
    const sim_process_t *command = context;
    bool is_script = strstr(command->id, ".s");
    process_exit(context, is_script && chance(45));
}

static void on_stopped(void *context)
{
    end_with(context, ENDING_SIGNALLED, SIGTERM);
}

keepers_t *keepers_open(const home_t *home, poller_t *poller, alarms_t *alarms, const char *owner,
                        keeper_fn *on_change, void *context, err_t *err)
{
    (void)home, (void)poller, (void)alarms, (void)err;
    keepers_t *self = arena_alloc(world.arena, sizeof *self);
    *self = (keepers_t){owner, world.running, on_change, context,
                        arena_printf(world.arena, BOOT_PREFIX "%d", world.boot)};
    return *LIST_PUSH(world.arena, &listeners) = self;
}

void keepers_close(keepers_t **self_p)
{
    LIST_EACH (listener, &listeners)
        if (*listener == *self_p)
            LIST_DROP(&listeners, listener);
    *self_p = NULL;
}

const char *keepers_boot(const keepers_t *self)
{
    return self->boot;
}

str_list_t keepers_list(keepers_t *self, arena_t *arena)
{
    str_list_t ids = {0};
    LIST_EACH (command, &commands)
        if ((*command)->claim.phase != CLAIM_BLANK && text_equal((*command)->owner, self->owner))
            *LIST_PUSH(arena, &ids) = (*command)->id;
    return ids;
}

int keeper_reserve(keepers_t *self, const char *id, err_t *err)
{
    (void)self, (void)err;
    str_list_add(&reserved, arena_strdup(world.arena, id), world.arena);
    return 0;
}

int keeper_start(keepers_t *self, const char *id, const command_spec_t *spec, err_t *err)
{
    (void)err;
    sim_process_t *known = process_named(id);
    if (known && known->claim.phase != CLAIM_BLANK) {
        known->watcher = self;
        return 0;
    }
    const program_t *program = streams_program(self->owner);
    bool is_notifier = strstr(id, NOTIFIER_INFIX);
    DEMAND(!known || is_notifier, "G8: %s was started twice", id);
    if (is_notifier)
        notifications_begin(id);
    else if (text_equal(self->owner, NAME_HOOKS))
        hooks_begin(id, spec->input.data);
    else if (!program)
        oracle_check_effect(id);
    if (known)
        known->id = ""; /* the machine has lost its claim */
    trace("command %s starts", id);
    tally.commands += text_equal(self->owner, NAME_SHELL);
    sim_process_t *started = arena_alloc(world.arena, sizeof *started);
    *started = (sim_process_t){
        .id = arena_strdup(world.arena, id),
        .owner = self->owner,
        .program = program,
        .watcher = self,
        .effect = {.started = true, .running = true},
        .claim = {.format = CLAIM_FORMAT, .keeper = 2, .child = 3, .phase = CLAIM_RUNNING},
    };
    *LIST_PUSH(world.arena, &commands) = started;
    world_after(0, notify, started);
    if (program)
        program->start(started, spec);
    else
        world_after(roll(chance(80) ? 300 : 3000), on_exit_due, started);
    return 0;
}

claim_t keeper_inspect(keepers_t *self, const char *id)
{
    sim_process_t *command = process_named(id);
    if (command)
        command->watcher = self;
    if (!command && str_list_has(&reserved, id))
        return (claim_t){.format = CLAIM_FORMAT};
    return command && command->claim.phase != CLAIM_BLANK ? command->claim : (claim_t){0};
}

int64_t keeper_written_ms(keepers_t *self, const char *id)
{
    (void)self, (void)id;
    return 0;
}

void keeper_stop(keepers_t *self, const char *id)
{
    (void)self;
    sim_process_t *command = process_named(id);
    if (command && command->effect.running && !command->claim.cut) {
        command->claim.cut = CUT_STOPPED;
        world_after(chance(80) ? roll(10) : KILL_GRACE_MS, on_stopped, command);
    }
}

void keeper_remove(keepers_t *self, const char *id)
{
    (void)self;
    sim_process_t *command = process_named(id);
    if (!command)
        return;
    command->removed = true;
    if (!command->effect.running)
        command->claim.phase = CLAIM_BLANK;
}

char *keeper_stream_folder(const keepers_t *self, arena_t *arena, const char *id)
{
    (void)self;
    return ARENA_CONCAT(arena, world.home.folder, "/", id);
}

excerpt_t keeper_read_output(arena_t *arena, const char *path, int64_t offset, size_t size_max)
{
    (void)arena, (void)offset, (void)size_max;
    const char *output = hooks_output(path);
    return (excerpt_t){{output, strlen(output)}, 0};
}

void keeper_remove_output(const char *path)
{
    (void)path;
}

bool keeper_link_output(const char *path, const char *link)
{
    (void)path, (void)link;
    return true;
}

sim_effect_t keepers_effect(const char *id)
{
    const sim_process_t *command = process_named(id);
    return command ? command->effect : (sim_effect_t){0};
}

int keepers_boot_number(const char *ledger)
{
    return text_starts(ledger, BOOT_PREFIX) ? (int)strtol(ledger + strlen(BOOT_PREFIX), NULL, 10)
                                            : -1;
}

void keepers_kill_one(void)
{
    sim_process_t *victim = NULL;
    int64_t count = 0;
    LIST_EACH (command, &commands)
        if ((*command)->effect.running && roll(++count) == 0)
            victim = *command;
    if (!victim)
        return;
    victim->effect.lost = true;
    end_with(victim, ENDING_LOST, 0);
}

/* Claims are never synced, so any of them may be gone. */
void keepers_reboot(void)
{
    trace("the machine restarts");
    world.boot++;
    LIST_EACH (command, &commands) {
        (*command)->effect.lost = true;
        end_with(*command, ENDING_LOST, 0);
        if (chance(50))
            (*command)->claim.phase = CLAIM_BLANK;
    }
}

bool keepers_are_gone(void)
{
    LIST_EACH (command, &commands)
        if ((*command)->effect.running && !((*command)->program && (*command)->program->stays))
            return false;
    return true;
}

void keepers_reset(void)
{
    memset(&commands, 0, sizeof commands);
    memset(&listeners, 0, sizeof listeners);
    reserved = (str_list_t){0};
}
