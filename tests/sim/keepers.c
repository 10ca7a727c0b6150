/* actors/capability/lib/keepers/keeper.h, over commands that only take time. They outlive the
 * actors, and their claims outlive all but the machine. */
#include "tests/sim/sim.h"

#include "actors/capability/lib/keepers/keeper.h"
#include "proto/base/text.h"

struct keepers {
    bool of_hooks; /* or else of the shell */
    node_t *node;
    keeper_fn *on_change;
    void *context;
    const char *boot;
};

typedef struct {
    const char *id;
    sim_effect_t effect;
    claim_t claim; /* CLAIM_BLANK once it has been removed */
    bool removed;
    bool is_hook;
    const keepers_t *watcher; /* that has started or inspected it last */
} sim_command_t;

static LIST_OF(sim_command_t *) commands;
static str_list_t reserved;
static keepers_t *listeners[2]; /* by `of_hooks` */

static sim_command_t *find(const char *id)
{
    LIST_EACH (command, &commands)
        if (text_equal((*command)->id, id))
            return *command;
    return NULL;
}

static void ring(void *context)
{
    const sim_command_t *command = context;
    const keepers_t *listener = listeners[command->is_hook];
    if (command->claim.phase != CLAIM_BLANK && !command->removed && command->watcher == listener)
        listener->on_change(listener->context, command->id);
}

static void notify(void *context)
{
    const keepers_t *listener = listeners[((const sim_command_t *)context)->is_hook];
    if (listener)
        node_post(listener->node, ring, context);
}

static void end_with(sim_command_t *command, ending_t ending, int code)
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

static void on_exit_due(void *context)
{
    const sim_command_t *command = context;
    bool is_script = strstr(command->id, ".s");
    end_with(context, ENDING_EXITED, is_script && chance(45));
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
    *self = (keepers_t){text_equal(owner, NAME_HOOKS), world.running, on_change, context,
                        arena_printf(world.arena, "boot-%d", world.boot)};
    return listeners[self->of_hooks] = self;
}

void keepers_close(keepers_t **self_p)
{
    *self_p = listeners[(*self_p)->of_hooks] = NULL;
}

const char *keepers_boot(const keepers_t *self)
{
    return self->boot;
}

str_list_t keepers_list(keepers_t *self, arena_t *arena)
{
    str_list_t ids = {0};
    LIST_EACH (command, &commands)
        if ((*command)->claim.phase != CLAIM_BLANK && (*command)->is_hook == self->of_hooks)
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
    sim_command_t *known = find(id);
    if (known && known->claim.phase != CLAIM_BLANK) {
        known->watcher = self;
        return 0;
    }
    bool is_notifier = strstr(id, NOTIFIER_INFIX);
    DEMAND(!known || is_notifier, "G8: %s was started twice", id);
    if (is_notifier)
        notifications_begin(id);
    else if (self->of_hooks)
        hooks_begin(id, spec->input.data);
    else
        oracle_check_effect(id);
    if (known)
        known->id = ""; /* the machine has lost its claim */
    trace("command %s starts", id);
    tally.commands += !self->of_hooks;
    sim_command_t *started = arena_alloc(world.arena, sizeof *started);
    *started = (sim_command_t){
        .id = arena_strdup(world.arena, id),
        .is_hook = self->of_hooks,
        .watcher = self,
        .effect = {.starts = 1, .running = true},
        .claim = {.format = CLAIM_FORMAT, .keeper = 2, .child = 3, .phase = CLAIM_RUNNING},
    };
    *LIST_PUSH(world.arena, &commands) = started;
    world_after(0, notify, started);
    world_after(roll(chance(80) ? 300 : 3000), on_exit_due, started);
    return 0;
}

claim_t keeper_inspect(keepers_t *self, const char *id)
{
    sim_command_t *command = find(id);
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
    sim_command_t *command = find(id);
    if (command && command->effect.running && !command->claim.cut) {
        command->claim.cut = CUT_STOPPED;
        world_after(chance(80) ? roll(10) : KILL_GRACE_MS, on_stopped, command);
    }
}

void keeper_remove(keepers_t *self, const char *id)
{
    (void)self;
    sim_command_t *command = find(id);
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
    const sim_command_t *command = find(id);
    return command ? command->effect : (sim_effect_t){0};
}

void keepers_kill_one(void)
{
    LIST_EACH (command, &commands) {
        if ((*command)->effect.running) {
            (*command)->effect.lost = true;
            end_with(*command, ENDING_LOST, 0);
            return;
        }
    }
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
        if ((*command)->effect.running)
            return false;
    return true;
}

void keepers_reset(void)
{
    memset(&commands, 0, sizeof commands);
    reserved = (str_list_t){0};
}
