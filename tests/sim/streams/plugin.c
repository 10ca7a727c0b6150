/* Two plugins, and G20. Each hears every event of its types, in order and one at a time, and again
 * only if its run failed or its cursor was lost. The broken one fails until the sound one has heard
 * all, so a schedule in which it delayed the other would never finish. */
#include "tests/sim/streams/streams.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <inttypes.h>

#define ENTRY "{\"command\":\"hear\",\"events\":[\"turn.interrupted\",\"turn.ended\"]}"
#define CONFIG "{\"plugins\":{\"sound\":" ENTRY ",\"broken\":" ENTRY "}}"

enum { SOUND, BROKEN, PLUGIN_COUNT, RUN_MS_MAX = 150 };

static const char *names[PLUGIN_COUNT] = {"sound", "broken"};

typedef struct {
    size_t heard;    /* how many of the events it has taken */
    size_t position; /* of its latest run's event */
    sim_process_t *run;
} plugin_t;

static struct {
    int64_list_t seqs; /* of the events that they want */
    plugin_t plugins[PLUGIN_COUNT];
} self;

bool plugins_are_on(void)
{
    return world.seed % 11 == 1;
}

str_list_t plugins_names(void)
{
    return (str_list_t){names, .count = plugins_are_on() ? PLUGIN_COUNT : 0};
}

static void finish(void *context)
{
    sim_process_t *process = context;
    plugin_t *plugin = process->own;
    if (!process->effect.running)
        return;
    bool fails = plugin == &self.plugins[BROKEN]
                     ? world.stormy || self.plugins[SOUND].heard < self.seqs.count
                     : world.stormy && chance(10);
    if (!fails && plugin->position == plugin->heard) {
        plugin->heard++;
        tally.plugin_events++;
    }
    process_exit(process, fails);
}

static void start(sim_process_t *process, const command_spec_t *spec)
{
    plugin_t *plugin = &self.plugins[text_starts(process->id, names[SOUND]) ? SOUND : BROKEN];
    const char *line = arena_copy(world.arena, spec->input.data, spec->input.size);
    int64_t seq = json_int(json_parse_object(world.arena, line), "seq", 0);
    size_t position = 0;
    while (position < self.seqs.count && self.seqs.items[position] != seq)
        position++;
    DEMAND(position < self.seqs.count, "G20: %s got what is not on disk, or not of its types: %s",
           process->id, line);
    DEMAND(!plugin->run || !plugin->run->effect.running, "G20: %s began before %s had ended",
           process->id, plugin->run->id);
    DEMAND(position <= plugin->heard, "G20: %s skipped seq %" PRId64, process->id,
           self.seqs.items[plugin->heard]);
    DEMAND(position == plugin->heard || world.state_losses,
           "G20: %s repeats a run that succeeded, and no cursor was lost", process->id);
    plugin->run = process;
    plugin->position = position;
    process->own = plugin;
    world_after(roll(RUN_MS_MAX), finish, process);
}

const program_t plugin_program = {NAME_PLUGINS, .start = start};

void plugins_judge(const event_t *event)
{
    if (event->type == EVENT_TURN_INTERRUPTED || event->type == EVENT_TURN_ENDED)
        *LIST_PUSH(world.arena, &self.seqs) = event->seq;
}

bool plugins_are_done(void)
{
    return self.plugins[SOUND].heard == self.seqs.count &&
           self.plugins[BROKEN].heard == self.seqs.count;
}

void plugins_reset(void)
{
    memset(&self, 0, sizeof self);
    if (plugins_are_on())
        DEMAND(file_append(world.home.config, (bytes_t){CONFIG, strlen(CONFIG)}) == 0,
               "cannot write the config");
}
