#include "store/project/settings.h"

#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/os/file.h"
#include "proto/policy/user_files.h"
#include "store/config/hooks.h"
#include "store/config/redact.h"
#include "store/config/settings.h"
#include "store/config/stray_rules.h"
#include "store/project/settings/file.h"
#include "store/project/trust/held.h"

#include <json-c/linkhash.h>
#include <unistd.h>

enum { FILE_SIZE_MAX = MIB };

typedef LIST_OF(settings_file_t) file_list_t;

/* Opening. */

static settings_format_t format_of(const char *path)
{
    if (text_ends(path, "/troupe.json"))
        return FORMAT_TROUPE;
    if (text_ends(path, "/.mcp.json"))
        return FORMAT_MCP;
    return text_ends(path, "/hooks.json") ? FORMAT_CODEX : FORMAT_CLAUDE;
}

/* The keys that troupe takes from a file. */
static str_list_t keys_of(settings_format_t format)
{
    static str_t keys[] = {"permissions", "hooks", "mcpServers", "sandbox", "worktree"};
    static const size_t spans[][2] = {[FORMAT_TROUPE] = {0, ARRAY_COUNT(keys)},
                                      [FORMAT_CLAUDE] = {0, 2},
                                      [FORMAT_CODEX] = {1, 1},
                                      [FORMAT_MCP] = {2, 1}};
    return (str_list_t){.items = keys + spans[format][0], .count = spans[format][1]};
}

/* What a mistake in the file as a whole is listed as. */
static finding_kind_t kind_of(settings_format_t format)
{
    return format == FORMAT_MCP ? FOUND_SERVER : format == FORMAT_CODEX ? FOUND_HOOK : FOUND_RULE;
}

static void complain_of_file(settings_file_t *self, const char *reason)
{
    settings_complain(self, kind_of(self->format), basename(self->grant.source.path), reason);
}

static void parse(settings_file_t *self, source_t from)
{
    const char *text;
    err_t *err = self->reader.err;
    if (survey_read(self->survey, from, FILE_SIZE_MAX, &text, err) != 0 ||
        reader_parse(&self->reader, (bytes_t){text, strlen(text)}, &self->root) != 0) {
        self->root = NULL;
        complain_of_file(self, ARENA_CONCAT(self->arena, "nothing in it holds: ", err->text));
        return;
    }
    if (strstr(text, REPAIRED))
        complain_of_file(self, "it has bytes that are not UTF-8, and what has one is misread; "
                               "save it as UTF-8");
    /* Once they are reported, the later of two members can still be read. */
    str_list_t taken = keys_of(self->format);
    LIST_EACH (key, &self->reader.repeated)
        if (str_list_has(&taken, arena_copy(self->arena, *key, strcspn(*key, "."))) &&
            !text_ends(*key, "//"))
            complain_of_file(self,
                             arena_printf(self->arena,
                                          "\"%s\" is given twice, and only the last holds; join "
                                          "the two",
                                          *key));
    self->reader.repeated.count = 0;
}

static settings_file_t open_file(survey_t *survey, source_t source, source_t from,
                                 project_settings_t *found)
{
    arena_t *arena = survey->arena;
    config_t *named = arena_alloc(arena, sizeof *named);
    named->path = text_repaired(arena, source.path, strlen(source.path));
    settings_file_t self = {
        .survey = survey,
        .arena = arena,
        .format = format_of(source.path),
        .folder = file_parent(arena, source.path),
        .reader = {arena, named, .err = arena_alloc(arena, sizeof(err_t))},
        .found = found,
        .grant.source = source,
    };
    self.reader.is_foreign = self.format != FORMAT_TROUPE;
    if (source.scope == SCOPE_PROJECT &&
        (self.format == FORMAT_CLAUDE || self.format == FORMAT_CODEX))
        self.folder = file_parent(arena, self.folder);
    parse(&self, from);
    return self;
}

/* A file's keys. */

/* The command runs in the folder of its file, wherever below that the session is. */
static void offer_setup(settings_file_t *self, const char *command)
{
    const char *folder = settings_from_workspace(self, "");
    self->offered.setup = text_equal(folder, "./")
                              ? command
                              : ARENA_CONCAT(self->arena, "cd ", folder, " || exit\n", command);
    *LIST_PUSH(self->arena, &self->grant.commands) = command;
    *LIST_PUSH(self->arena, &self->pending) = (finding_t){
        .kind = FOUND_HOOK, .name = ARENA_CONCAT(self->arena, "a new worktree runs ", command)};
}

static void read_worktree(settings_file_t *self, json_object *worktree)
{
    if (!json_is(worktree, json_type_object)) {
        complain_of_file(self, "\"worktree\" must be an object");
        return;
    }
    *LIST_PUSH(self->arena, &self->grant.lines) =
        ARENA_CONCAT(self->arena, "worktree ", json_text(self->arena, worktree));
    json_object_object_foreach (worktree, key, value) {
        if (text_equal(key, "setup") && !text_is_blank(reader_string(value)))
            offer_setup(self, reader_string(value));
        else if (text_equal(key, "setup"))
            complain_of_file(self, "\"worktree.setup\" must be a command, such as \"npm ci\"");
        else if (!strchr("$_/", *key))
            complain_of_file(
                self,
                arena_printf(self->arena,
                             "\"worktree.%s\" is ignored, since \"worktree\" has only \"setup\"",
                             key));
    }
}

/* The first file that has the key decides, but a project's does not for the user's hooks. */
static bool has_hooks_off(const settings_file_t *self, const file_list_t *files)
{
    LIST_EACH (file, files) {
        json_object *flag = json_get(file->root, "disableAllHooks");
        bool counts =
            self->grant.source.scope == SCOPE_PROJECT || file->grant.source.scope != SCOPE_PROJECT;
        if (flag && counts && file->format == FORMAT_CLAUDE)
            return self->format == FORMAT_CLAUDE && json_flag(file->root, "disableAllHooks");
    }
    return false;
}

static str_list_t disabled_servers(arena_t *arena, const file_list_t *files)
{
    str_list_t names = {0};
    LIST_EACH (file, files) {
        json_object *list = json_get(file->root, "disabledMcpjsonServers");
        for (size_t i = 0; i < json_count(list); i++)
            if (reader_string(json_at(list, i)))
                *LIST_PUSH(arena, &names) = reader_string(json_at(list, i));
    }
    return names;
}

/* Claude Code's settings have many keys that are nothing to troupe. */
static void pass_over(settings_file_t *self, const char *key, json_object *value)
{
    arena_t *arena = self->arena;
    str_list_t keys = keys_of(self->format);
    const char *hint = typo_hint(arena, key, &keys);
    const char *reason = arena_printf(
        arena, "the key \"%s\" is ignored, since troupe takes only %s from this file%s", key,
        str_list_join(&keys, ", ", arena), hint);
    if (strchr("$_/", *key) || text_equal(key, "description"))
        return;
    if (self->format == FORMAT_CLAUDE &&
        (text_equal(key, "sandbox") || text_equal(key, "env") || text_equal(key, "mcpServers")))
        settings_record(self, FOUND_RULE, key, STANDING_SKIPPED, reason);
    else if (self->format != FORMAT_CLAUDE || *hint || stray_rules_found(arena, key, value) ||
             enum_value(&kind_hook_point, key))
        settings_complain(self, kind_of(self->format), key, reason);
}

static void read_keys(settings_file_t *self, const file_list_t *files)
{
    str_list_t keys = keys_of(self->format);
    json_object_object_foreach (self->root, key, value) {
        if (!value)
            continue;
        if (!str_list_has(&keys, key)) {
            pass_over(self, key, value);
        } else if (text_equal(key, "permissions")) {
            settings_read_permissions(self, value);
        } else if (text_equal(key, "hooks")) {
            settings_read_hooks(self, value, has_hooks_off(self, files));
        } else if (text_equal(key, "mcpServers")) {
            str_list_t disabled = disabled_servers(self->arena, files);
            settings_read_servers(self, value, &disabled);
        } else if (text_equal(key, "sandbox")) {
            settings_read_sandbox(self, value);
        } else {
            read_worktree(self, value);
        }
    }
    LIST_PUSH_ALL(self->arena, &self->found->warnings, &self->reader.config->warnings);
}

/* Restrictions that a command in the sandbox has taken out of a file. See trust/held.h. */

static bool has_rule(const project_settings_t *found, const project_rule_t *wanted)
{
    LIST_EACH (rule, &found->rules)
        if (rule->effect == wanted->effect && text_equal(rule->rule, wanted->rule))
            return true;
    return false;
}

/* Adds the restrictions that only `old` has, and names them. */
static str_list_t restore(arena_t *arena, project_settings_t *found, const project_settings_t *old)
{
    str_list_t names = {0};
    LIST_EACH (rule, &old->rules) {
        if (has_rule(found, rule))
            continue;
        *LIST_PUSH(arena, &found->rules) = *rule;
        *LIST_PUSH(arena, &names) =
            ARENA_CONCAT(arena, rule->effect == DECISION_DENY ? "deny " : "ask ", rule->rule);
    }
    LIST_EACH (path, &old->sandbox.hide) {
        if (str_list_has(&found->sandbox.hide, *path))
            continue;
        *LIST_PUSH(arena, &found->sandbox.hide) = *path;
        *LIST_PUSH(arena, &names) = ARENA_CONCAT(arena, "sandbox.hide ", *path);
    }
    network_t network = old->sandbox.network;
    if (network && found->sandbox.network != network && found->sandbox.network != NETWORK_OFF) {
        found->sandbox.network = network;
        *LIST_PUSH(arena, &names) =
            ARENA_CONCAT(arena, "sandbox.network ", enum_name(&kind_network, network));
    }
    return names;
}

/* What would hold with no trust if the file at `path` had the text of `copy`. */
static project_settings_t restrictions_in(const survey_t *survey, const char *path,
                                          const char *copy)
{
    survey_t unrecorded = {survey->arena, survey->home, .policy = survey->policy};
    project_settings_t found = {0};
    settings_file_t file = open_file(&unrecorded, (source_t){path, SCOPE_PROJECT},
                                     (source_t){copy, SCOPE_CONFIG}, &found);
    if (file.root)
        read_keys(&file, &(file_list_t){0});
    return found;
}

static void restore_held(survey_t *survey, project_settings_t *found)
{
    arena_t *arena = survey->arena;
    policy_t alone = survey->policy;
    alone.folders = (str_list_t){0}; /* their settings are other projects' */
    str_list_t paths = user_project_settings(arena, &alone);
    LIST_EACH (path, &paths) {
        str_list_t copies = held_copies(arena, survey->home, *path);
        LIST_EACH (copy, &copies) {
            project_settings_t old = restrictions_in(survey, *path, *copy);
            str_list_t names = restore(arena, found, &old);
            LIST_EACH (name, &names)
                survey_record(survey, (finding_t){FOUND_RULE, *name, *copy, STANDING_LOADED, NULL});
            /* A copy that adds nothing would only hold what the user takes out later. */
            if (names.count)
                trust_holds(survey, *path, *copy, &names);
            else
                unlink(*copy);
        }
    }
}

/* Trust. */

/* Claude Code keeps each command that was allowed, whatever it had in it, and rules are logged. */
static bool has_key(arena_t *arena, const secrets_t *secrets, const char *rule)
{
    return !text_equal(redact_keys(arena, secrets, rule), rule);
}

static void take_offered(settings_file_t *self, const config_t *config, const secrets_t *secrets)
{
    arena_t *arena = self->arena;
    LIST_EACH (rule, &self->offered.rules)
        if (!has_key(arena, secrets, rule->rule))
            *LIST_PUSH(arena, &self->found->rules) = *rule;
    settings_add_bounds(arena, &self->found->sandbox, &self->offered.sandbox);
    if (!self->found->setup)
        self->found->setup = self->offered.setup;
    LIST_EACH (server, &self->offered.servers)
        settings_take_server(self, *server, config);
    LIST_EACH (hook, &self->offered.hooks)
        settings_take_hook(self, *hook);
}

static void admit(settings_file_t *self, const config_t *config, const secrets_t *secrets)
{
    bool is_admitted = trust_admits(self->survey, &self->grant);
    const char *reason = is_admitted ? NULL : trust_reason(self->survey, self->grant.source);
    LIST_EACH (finding, &self->pending)
        if (finding->kind == FOUND_RULE && has_key(self->arena, secrets, finding->name))
            settings_record(self, FOUND_RULE, finding->name, STANDING_SKIPPED,
                            "it has a model key in it; take it out");
        else
            settings_record(self, finding->kind, finding->name,
                            is_admitted ? STANDING_LOADED : STANDING_UNTRUSTED, reason);
    if (is_admitted) {
        take_offered(self, config, secrets);
        return;
    }
    self->found->has_untrusted_setup |= self->offered.setup != NULL;
    LIST_EACH (offered, &self->offered.servers)
        settings_record(self, FOUND_SERVER, offered->server.name, STANDING_UNTRUSTED, reason);
}

/* All the files. */

static void record_rules(settings_file_t *self, const char *list, const str_list_t *rules)
{
    LIST_EACH (rule, rules)
        settings_record(self, FOUND_RULE, ARENA_CONCAT(self->arena, list, " ", *rule),
                        STANDING_LOADED, NULL);
}

static void record_config(survey_t *survey, const config_t *config, const project_settings_t *found)
{
    settings_file_t file = {survey, survey->arena, .grant.source = {config->path, SCOPE_CONFIG}};
    record_rules(&file, "deny", &config->permissions.deny);
    record_rules(&file, "ask", &config->permissions.ask);
    record_rules(&file, "allow", &config->permissions.allow);
    LIST_EACH (server, &config->servers) {
        const project_server_t *other = settings_server_named(found, server->name);
        settings_record(
            &file, FOUND_SERVER, server->name, other ? STANDING_SKIPPED : STANDING_LOADED,
            other ? arena_printf(file.arena, "%s has one of that name", other->path) : NULL);
    }
    LIST_EACH (hook, &config->hooks)
        settings_record(&file, FOUND_HOOK, settings_hook_name(file.arena, hook),
                        hook->flaw ? STANDING_SKIPPED : STANDING_LOADED, hook->flaw);
}

static void add_rules(arena_t *arena, rules_t *rules, const project_settings_t *found)
{
    rules_t more = {0};
    LIST_EACH (rule, &found->rules) {
        str_list_t *list = rule->effect == DECISION_DENY  ? &more.deny
                           : rule->effect == DECISION_ASK ? &more.ask
                                                          : &more.allow;
        *LIST_PUSH(arena, list) = rule->rule;
    }
    rules->deny = settings_joined(arena, &rules->deny, &more.deny);
    rules->ask = settings_joined(arena, &rules->ask, &more.ask);
    rules->allow = settings_joined(arena, &rules->allow, &more.allow);
}

project_settings_t settings_find(survey_t *survey, const config_t *config)
{
    static const char *const names[] = {
        "troupe.json",           ".mcp.json",         ".claude/settings.local.json",
        ".claude/settings.json", ".codex/hooks.json", NULL};
    const char *const *in_home = names + 2;
    arena_t *arena = survey->arena;
    project_settings_t found = {0};
    file_list_t files = {0};
    secrets_t secrets = settings_of_client(arena, config);
    source_list_t sources = survey_locate(survey, names, in_home);
    LIST_EACH (source, &sources)
        *LIST_PUSH(arena, &files) = open_file(survey, *source, *source, &found);
    LIST_EACH (file, &files) {
        if (file->root)
            read_keys(file, &files);
        admit(file, config, &secrets);
    }
    restore_held(survey, &found);
    hook_list_t lapsed = trust_lapsed_guards(survey);
    LIST_EACH (guard, &lapsed)
        *LIST_PUSH(arena, &found.hooks) = (config_hook_t){.when = *guard, .run.source = "trust"};
    record_config(survey, config, &found);
    LIST_EACH (warning, &found.warnings)
        *warning = redact_keys(arena, &secrets, *warning);
    add_rules(arena, &survey->policy.rules, &found);
    settings_add_bounds(arena, &survey->policy.sandbox, &found.sandbox);
    return found;
}

project_settings_t settings_of_folder(arena_t *arena, const home_t *home, const config_t *config,
                                      const char *folder, const char *top)
{
    settings_t settings = {.rules = config->permissions};
    settings_sandbox(arena, config, &settings.sandbox, &(err_t){0});
    str_list_t env = settings_environment(arena, config);
    survey_t survey = survey_of_folder(arena, home, folder, top, &settings, &env);
    project_settings_t found = settings_find(&survey, config);
    const char *notice = trust_notice(&survey);
    if (notice)
        *LIST_PUSH(arena, &found.warnings) = notice;
    return found;
}

void settings_merge(arena_t *arena, const project_settings_t *found, settings_t *settings,
                    secrets_t *secrets)
{
    add_rules(arena, &settings->rules, found);
    settings_add_bounds(arena, &settings->sandbox, &found->sandbox);
    hooks_add(arena, &found->hooks, settings, secrets);
    server_list_t servers = {0};
    LIST_EACH (server, &secrets->servers)
        if (!settings_server_named(found, server->name))
            *LIST_PUSH(arena, &servers) = *server;
    LIST_EACH (entry, &found->servers)
        *LIST_PUSH(arena, &servers) = entry->server;
    secrets->servers = servers;
    settings->servers = servers.count;
}
