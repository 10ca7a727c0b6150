/* Each command has a folder from before it starts until the shell is done with it. It holds the
 * baseline, the files that stand in for real ones, and the notes on what has been undone. */
#include "actors/capability/lib/keepers/keeper.h"
#include "actors/capability/shell/sandbox/parts.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/os/plain.h"
#include "proto/policy/resolve.h"
#include "proto/policy/user_files.h"
#include "store/config/agents.h"
#include "store/process/bubblewrap.h"
#include "store/project/trust/held.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    BASELINE_SIZE_MAX = 64 * MIB,
    COMMAND_SIZE_MAX = 2 * KIB,
    OUTPUT_TAIL_SIZE = 16 * KIB,
    REOPEN_COUNT_MAX = 8,
};

FIELDS_FUNCTION(baseline, baseline_t, BASELINE_FIELDS(AS_FIELD))
static const kind_t kind_baseline = RECORD_KIND(baseline, baseline_t);

static const char *files_of(arena_t *arena, const home_t *home, const char *id)
{
    return ARENA_CONCAT(arena, home_sandbox(arena, home, NULL), "/.commands/", id);
}

/* The notes that wait for a session's next command. */
static const char *untold_of(arena_t *arena, const baseline_t *baseline)
{
    return ARENA_CONCAT(arena, file_parent(arena, baseline->tmp), "/untold");
}

/* Preparing. */

static void guard_program(layout_t *self, const char *command, str_list_t *names)
{
    if (!command)
        return;
    command = resolve_tilde(self->arena, self->policy->home, command);
    if (*command == '/')
        bounds_guard(&self->bounds, self->arena, command);
    else if (!strchr(command, '/'))
        str_list_add(names, command, self->arena);
}

/* Guards the programs of MCP servers, plugins and hosted agents, which all run outside. */
static void guard_configured_programs(layout_t *self)
{
    config_t config;
    str_list_t names = {0};
    config_read(self->arena, self->home->config, &config, &(err_t){0});
    LIST_EACH (server, &config.servers)
        guard_program(self, server->command, &names);
    LIST_EACH (plugin, &config.plugins)
        guard_program(self, plugin->command, &names);
    str_list_t agents = agents_names(self->arena, &config);
    LIST_EACH (name, &agents) {
        server_t agent;
        if (agents_find(self->arena, &config, *name, &agent, &(err_t){0}) == 0)
            guard_program(self, agent.command, &names);
    }
    bounds_guard_programs(&self->bounds, self->arena, self->policy, &names);
}

/* A model may have written the tree of a fork or of a merge's trial, and bubblewrap would follow a
 * link of it to any folder, and make that writable. */
static int check_workspace(arena_t *arena, const policy_t *policy, err_t *err)
{
    const char *top =
        policy->worktree ? file_real_folder(arena, policy->worktree, &(err_t){0}) : NULL;
    const char *real = top ? file_real_folder(arena, policy->workspace, &(err_t){0}) : NULL;
    const char *name = real ? file_below(policy->worktree, policy->workspace) : NULL;
    if (!name || text_equal(name, file_below(top, real)))
        return 0;
    return err_set(err,
                   "the session's folder %s leads through a link to %s; put a folder in the link's "
                   "place",
                   name, real);
}

static int find_bounds(layout_t *self, err_t *err)
{
    for (int i = 0; i < REOPEN_COUNT_MAX; i++) {
        self->bounds = bounds_of(self->arena, self->policy);
        if (!self->read_only)
            guard_configured_programs(self);
        if (!undo_closed_folders(self->arena, &self->bounds))
            return matches_add(self, err);
    }
    return err_set(err, "a task keeps closing folders that the sandbox must look into; end it");
}

static int make_folders(const layout_t *self, err_t *err)
{
    file_remove_tree(self->files);
    if (file_make_folder(self->files, 0700, err) != 0 ||
        file_make_folder(self->policy->output, 0700, err) != 0)
        return -1;
    return file_make_folder(self->policy->tmp, 0700, err);
}

/* What a command has planted must be undone after a power cut too, so its keeper syncs the baseline
 * and the folders above it. A read-only command can plant nothing, and needs no sync. */
static int save_baseline(const layout_t *self, const baseline_t *baseline, err_t *err)
{
    arena_t *arena = self->arena;
    const char *path = ARENA_CONCAT(arena, self->files, "/baseline");
    if (file_append(path, record_bytes(arena, &kind_baseline, baseline)) != 0)
        return err_errno(err, "cannot write %s", path);
    if (self->read_only)
        return 0;
    str_list_t *synced = &self->spec->sandbox.synced;
    *LIST_PUSH(arena, synced) = path;
    *LIST_PUSH(arena, synced) = self->files;
    *LIST_PUSH(arena, synced) = file_parent(arena, self->files);
    return 0;
}

/* A session in a worktree has the settings of the checkout that it came from. */
static void note_settings(const layout_t *self, baseline_t *baseline)
{
    if (self->policy->worktree && !text_equal(self->policy->top, self->policy->root))
        return;
    str_list_t paths = user_project_settings(self->arena, self->policy);
    LIST_EACH (path, &paths) {
        const char *text = held_text_of(self->arena, *path);
        if (text) {
            *LIST_PUSH(self->arena, &baseline->settings) = *path;
            *LIST_PUSH(self->arena, &baseline->texts) = text;
        }
    }
}

int sandbox_prepare(arena_t *arena, const confined_t *confined, command_spec_t *spec, err_t *err)
{
    const policy_t *policy = confined->policy;
    layout_t self = {
        .arena = arena,
        .home = confined->home,
        .policy = policy,
        .read_only = confined->confinement != CONFINED_TO_WORKSPACE,
        .files = files_of(arena, confined->home, confined->id),
        .spec = spec,
    };
    if (check_workspace(arena, policy, err) != 0 || make_folders(&self, err) != 0 ||
        find_bounds(&self, err) != 0)
        return -1;
    if (!self.read_only)
        spec->sandbox = (sandbox_spec_t){
            .network = policy->sandbox.network ? policy->sandbox.network : NETWORK_ASK,
            .peers = ARENA_CONCAT(arena, file_parent(arena, policy->tmp), "/peers"),
            .ports = policy->sandbox.ports,
        };
    baseline_t baseline = {
        .workspace = policy->workspace,
        .folder = spec->folder,
        .tmp = policy->tmp,
        .boot = arena_strdup(arena, claim_blank().boot),
        .home = policy->home,
        .command = text_line(arena, confined->command, COMMAND_SIZE_MAX),
        .read_only = self.read_only,
        .network = spec->sandbox.network,
        .is_script = confined->is_script,
    };
    mounts_add_system(&self);
    if (!self.read_only) {
        undo_prepare(&self, &baseline);
        note_settings(&self, &baseline);
        caches_add(&self);
    }
    mounts_add_bounds(&self);
    const char *remark = git_view_add(&self, confined->command);
    if (remark)
        *LIST_PUSH(arena, &baseline.remarks) = remark;

    spec->sandbox.mounts = mounts_options(&self);
    if (spec->sandbox.mounts.count > BUBBLEWRAP_MOUNT_WORD_COUNT_MAX)
        return err_set(err, "the sandbox has more files to mask than bubblewrap takes; narrow the "
                            "permission rules, or start the session in a smaller folder");
    LIST_EACH (bound, &self.bounds) {
        *LIST_PUSH(arena, &baseline.paths) = bound->path;
        *LIST_PUSH(arena, &baseline.accesses) = bound->access;
    }
    return save_baseline(&self, &baseline, err);
}

/* Reviewing. */

static bool load(arena_t *arena, const char *files, baseline_t *baseline, bounds_t *bounds)
{
    bytes_t bytes;
    if (file_read(arena, ARENA_CONCAT(arena, files, "/baseline"), BASELINE_SIZE_MAX, &bytes,
                  &(err_t){0}) != 0 ||
        record_decode(arena, bytes, &kind_baseline, baseline, &(err_t){0}) != 0)
        return false;
    for (size_t i = 0; i < baseline->paths.count && i < baseline->accesses.count; i++)
        *LIST_PUSH(arena, bounds) =
            (bound_t){baseline->paths.items[i], .access = (access_t)baseline->accesses.items[i]};
    return true;
}

/* A review may come days after the command, if the host was down. No process outlives its boot. */
static int64_t gone_ms(const ended_t *command, const baseline_t *baseline)
{
    struct sysinfo system;
    int64_t known_ms = command->gone_ms ? command->gone_ms : INT64_MAX;
    if (text_equal(baseline->boot, claim_blank().boot) || sysinfo(&system) != 0)
        return known_ms;
    return MIN(known_ms, clock_wall_ms() - system.uptime * SECOND_MS);
}

/* Adds its notes to the file. What is set aside outlasts the session. */
static void undo(arena_t *arena, const ended_t *command, const baseline_t *baseline,
                 const bounds_t *bounds, const char *notes_path)
{
    if (baseline->read_only)
        return;
    const char *aside = ARENA_CONCAT(arena, command->home->folder, "/set-aside/", command->id);
    undo_plants(arena, baseline, bounds, aside, notes_path, gone_ms(command, baseline));
    err_t err;
    for (size_t i = 0; i < baseline->settings.count && i < baseline->texts.count; i++)
        if (held_keep(arena, command->home, baseline->settings.items[i], baseline->texts.items[i],
                      &err) != 0)
            log_line("cannot hold the rules of %s: %s", baseline->settings.items[i], err.text);
}

str_list_t sandbox_review(arena_t *arena, const ended_t *command)
{
    const char *files = files_of(arena, command->home, command->id);
    baseline_t baseline;
    bounds_t bounds = {0};
    if (!load(arena, files, &baseline, &bounds))
        return (str_list_t){0};

    const char *notes_path = ARENA_CONCAT(arena, files, "/notes");
    if (!baseline.is_script && !file_exists(notes_path))
        rename(untold_of(arena, &baseline), notes_path);
    undo(arena, command, &baseline, &bounds, notes_path);
    str_list_t remarks = {0};
    bytes_t notes = keeper_read_output(arena, notes_path, 0, 2 * NOTES_SIZE_MAX).bytes;
    if (notes.size)
        *LIST_PUSH(arena, &remarks) = ARENA_CONCAT(
            arena, "The sandbox has undone what could run later outside it: ",
            text_line(arena, text_repaired(arena, notes.data, notes.size), NOTES_SIZE_MAX),
            WAY_OUT);

    bytes_t tail =
        keeper_read_output(arena, command->output, -OUTPUT_TAIL_SIZE, OUTPUT_TAIL_SIZE).bytes;
    const char *denial =
        denial_remark(arena, &baseline, &bounds, plain_text(arena, tail).data, command->failed);
    if (denial)
        *LIST_PUSH(arena, &remarks) = denial;
    LIST_PUSH_ALL(arena, &remarks, &baseline.remarks);
    LIST_EACH (remark, &remarks)
        if (baseline.is_script)
            *remark = text_replace(arena, *remark, WAY_OUT, WAY_OUT_OF_SCRIPT);
    return remarks;
}

void sandbox_review_last(arena_t *arena, const ended_t *command)
{
    baseline_t baseline;
    bounds_t bounds = {0};
    if (load(arena, files_of(arena, command->home, command->id), &baseline, &bounds))
        undo(arena, command, &baseline, &bounds, untold_of(arena, &baseline));
}

bool sandbox_knows(arena_t *arena, const home_t *home, const char *id)
{
    return file_exists(files_of(arena, home, id));
}

void sandbox_forget(arena_t *arena, const home_t *home, const char *id)
{
    file_remove_tree(files_of(arena, home, id));
}
