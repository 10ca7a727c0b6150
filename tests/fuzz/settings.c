/* The config, and the same text as each of a project's files of settings. */
#include "store/project/settings.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/rule.h"
#include "store/config/mcp_servers.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

static void write_file(arena_t *arena, const char *top, const char *name, bytes_t content)
{
    const char *path = ARENA_CONCAT(arena, top, "/", name);
    file_make_folder(file_parent(arena, path), 0700, &(err_t){0});
    PROMISE(file_append(path, content) == 0, "cannot write %s", path);
}

static void try_project(arena_t *arena, const char *top, const config_t *config)
{
    home_t home = {"/nonexistent", .config = config->path};
    str_list_t env = LIST_ONE(&(str_t){"HOME=/nonexistent"});
    survey_t survey = survey_of_folder(arena, &home, top, top, &(settings_t){0}, &env);
    project_settings_t found = settings_find(&survey, config);
    PROMISE(!found.hooks.count && !found.servers.count && !found.sandbox.write.count &&
                !found.sandbox.ports.count && !found.sandbox.state &&
                found.sandbox.network != NETWORK_HOST,
            "something holds with no trust");
    LIST_EACH (entry, &found.rules)
        PROMISE(entry->effect != DECISION_ALLOW && rule_check(arena, entry->rule, &(err_t){0}) == 0,
                "%s", entry->rule);
    LIST_EACH (finding, &survey.findings) {
        promise_text(finding->name);
        PROMISE(finding->standing == STANDING_LOADED || finding->reason, "%s", finding->name);
    }
}

static void run(arena_t *arena, bytes_t input)
{
    const char *text = arena_copy(arena, input.data, input.size);
    config_t config;
    config_parse(arena, "/nonexistent/config.json", (bytes_t){text, input.size}, &config,
                 &(err_t){0});
    servers_expand_text(arena, text, &(expansion_t){&(str_list_t){0}, true, .defaults = true});

    char top[] = "/tmp/troupe-fuzz-XXXXXX";
    PROMISE(mkdtemp(top), "cannot make %s", top);
    write_file(arena, top, "troupe.json", input);
    write_file(arena, top, ".mcp.json", input);
    write_file(arena, top, ".claude/settings.json", input);
    try_project(arena, file_real_folder(arena, top, &(err_t){0}), &config);
    file_remove_tree(top);
}

const target_t target_settings = {"settings", run, NULL};
