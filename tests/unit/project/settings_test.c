#include "store/project/settings.h"

#include "proto/base/text.h"
#include "proto/base/utf16.h"
#include "proto/os/file.h"
#include "store/project/trust.h"
#include "store/project/trust/held.h"
#include "tests/support/support.h"

#include <sys/stat.h>

TestSuite(project_settings, .timeout = 60);

#define SETTINGS "repo/.claude/settings.json"
#define LOCAL "repo/.claude/settings.local.json"
#define USERS "user/.claude/settings.json"
#define GUARD "'hooks':{'PreToolUse':[{'matcher':'Bash','hooks':[{'command':'./guard.sh'}]}]}"

typedef struct {
    home_t home;
    survey_t survey;
    project_settings_t found;
    settings_t settings;
    secrets_t secrets;
} look_t;

static void write_json(const char *name, const char *text)
{
    test_write(name, text_replace(test_arena(), text, "'", "\""));
}

/* What a prompt from this folder of the checkout `repo` gets. */
static look_t *look_from(const char *folder)
{
    arena_t *arena = test_arena();
    look_t *self = arena_alloc(arena, sizeof *self);
    self->home = (home_t){test_outside("home"), .config = test_outside("home/config.json")};
    str_list_t env = {0};
    *LIST_PUSH(arena, &env) = ARENA_CONCAT(arena, "HOME=", test_path("user"));
    *LIST_PUSH(arena, &env) = "TOKEN=t0";
    self->survey = survey_of_folder(arena, &self->home, test_path(folder), test_path("repo"),
                                    &self->settings, &env);
    self->found = settings_find(&self->survey, &(config_t){.path = self->home.config});
    settings_merge(arena, &self->found, &self->settings, &self->secrets);
    return self;
}

static look_t *look(void)
{
    return look_from("repo");
}

static look_t *trust(scope_t scope)
{
    err_t err;
    cr_assert_eq(trust_give(&look()->survey, scope, &err), 0, "%s", err.text);
    return look();
}

static const char *lines(const str_list_t *list)
{
    return str_list_join(list, "\n", test_arena());
}

static const char *rows(const look_t *self, standing_t standing)
{
    str_list_t names = {0};
    LIST_EACH (finding, &self->survey.findings)
        if (finding->standing == standing)
            *LIST_PUSH(test_arena(), &names) = finding->name;
    return lines(&names);
}

static decision_t decide(const look_t *self, const char *tool, const char *path)
{
    policy_t policy = self->survey.policy;
    policy.mode = MODE_ASK;
    place_t place = policy_place(test_arena(), &policy, test_path(path));
    return policy_path_ruling(test_arena(), &policy, tool, &place).decision;
}

Test(project_settings, a_path_means_what_it_does_in_claude_code)
{
    static const struct {
        const char *file, *rule, *tool, *covered, *spared;
    } cases[] = {
        {SETTINGS, "Read(./notes)", "read", "repo/notes", "repo/a/notes"},
        {SETTINGS, "Read(notes)", "read", "repo/a/b/notes", "user/notes"},
        {SETTINGS, "Read(dumps/)", "grep", "repo/a/dumps/x", "repo/dumpster"},
        {SETTINGS, "Read(dumps/**)", "read", "repo/a/dumps/x", "repo/a/x"},
        {SETTINGS, "Read(a/notes)", "read", "repo/a/notes", "repo/b/a/notes"},
        {SETTINGS, "Read(/lib/**)", "read", "repo/lib/x", "/lib/x"},
        {SETTINGS, "Read(//opt/**)", "read", "/opt/x", "repo/opt/x"},
        {SETTINGS, "Read(~/diary)", "read", "user/diary", "repo/diary"},
        {SETTINGS, "Edit(*.lock)", "write", "repo/a/x.lock", "repo/a/x.c"},
        {SETTINGS, "Write(/gen/**)", "edit", "repo/gen/x", "repo/a/gen/x"},
        {USERS, "Read(/plans/**)", "read", "user/.claude/plans/x", "user/plans/x"},
        {USERS, "Read(notes)", "read", "repo/a/notes", "repo/a/x"},
    };
    test_write("repo/sub/x", "");
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        write_json(cases[i].file, FORMAT("{'permissions':{'deny':['%s']}}", cases[i].rule));
        for (int below = 0; below < 2; below++) {
            if (below && text_equal(cases[i].file, USERS))
                continue;
            const look_t *self = look_from(below ? "repo/sub" : "repo");
            const char *tool = cases[i].tool;
            cr_expect_eq(decide(self, tool, cases[i].covered), DECISION_DENY, "%s", cases[i].rule);
            cr_expect_neq(decide(self, tool, cases[i].spared), DECISION_DENY, "%s", cases[i].rule);
        }
        unlink(test_path(cases[i].file));
    }
}

Test(project_settings, allow_rules_need_trust_and_stay_inside_the_project)
{
    write_json(LOCAL, "{'permissions':{'allow':['Edit(/src/**)','Edit(*.md)','unsandboxed(*)']}}");
    write_json(USERS, "{'permissions':{'allow':['Bash(make:*)']}}");
    test_write("repo/sub/x", "");
    cr_assert_eq(look()->settings.rules.allow.count, 0);
    ASSERT_TEXT(lines(&trust(SCOPE_PROJECT)->settings.rules.allow),
                "Edit(./src/**)\nEdit(glob:./**/*.md)");
    const look_t *below = look_from("repo/sub");
    cr_assert_eq(decide(below, "edit", "repo/src/a.c"), DECISION_ALLOW);
    cr_assert_eq(decide(below, "edit", "repo/docs/a.md"), DECISION_ALLOW);
    cr_assert_eq(decide(below, "edit", "repo/sub/src/a.c"), DECISION_ASK);
    cr_assert_eq(decide(below, "edit", "user/a.md"), DECISION_ASK);
    ASSERT_HAS(lines(&trust(SCOPE_USER)->settings.rules.allow), "Bash(make:*)");
}

Test(project_settings, an_allow_rule_covers_no_more_than_in_claude_code)
{
    static const char *const cases[][3] = {
        {"src/*.ts", "repo/src/a.ts", "repo/src/b/a.ts"},
        {"./*.md", "repo/a.md", "repo/b/a.md"},
        {"/src/*", "repo/src/a", "repo/src/b/a"},
        {"*/gen/**", "repo/a/gen/b/c", "repo/a/b/gen/c"},
        {"src/**/test_*", "repo/src/a/b/test_c", "repo/src/test_a/b"},
        {"test_*.py", "repo/a/test_b.py", "repo/test_a/b.py"},
        {"app/[id]/*.{js,ts}", "repo/app/[id]/a.ts", "repo/app/i/a.ts"},
        {"~/notes/*.md", "user/notes/a.md", "user/notes/b/a.md"},
        {"src/*/", "repo/src/a/b/c", "repo/src/a"},
    };
    test_write("repo/sub/x", "");
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        write_json(SETTINGS, FORMAT("{'permissions':{'allow':['Edit(%s)']}}", cases[i][0]));
        const look_t *views[] = {trust(SCOPE_PROJECT), NULL};
        views[1] = look_from("repo/sub");
        for (size_t j = 0; j < 2; j++) {
            cr_expect_eq(decide(views[j], "edit", cases[i][1]), DECISION_ALLOW, "%s", cases[i][0]);
            cr_expect_eq(decide(views[j], "edit", cases[i][2]), DECISION_ASK, "%s", cases[i][0]);
        }
    }
}

Test(project_settings, a_file_as_people_write_it_holds_with_no_warning)
{
    write_json(SETTINGS, "\uFEFF// ours\r\n{'//':'a','//':'b','model':'a','model':'b', /* c */\r\n"
                         "'permissions':{'deny':['Bash(rm:*)','web_search',],},}");
    const look_t *self = look();
    ASSERT_TEXT(lines(&self->settings.rules.deny), "Bash(rm:*)");
    ASSERT_TEXT(lines(&self->found.warnings), "");
}

Test(project_settings, a_file_in_utf16_holds)
{
    static const char text[] = "\uFEFF{\"permissions\":{\"deny\":[\"Read(./café)\"]}}\r\n";
    test_write(SETTINGS, "");
    for (utf16_t order = UTF16_LITTLE_ENDIAN; order <= UTF16_BIG_ENDIAN; order++) {
        bytes_t file = utf16_encode(test_arena(), order, (bytes_t){text, strlen(text)});
        cr_assert_eq(file_save(test_path(SETTINGS), file, &(err_t){0}), 0);
        ASSERT_TEXT(lines(&look()->settings.rules.deny), "Read(./café)");
        ASSERT_HAS(held_text_of(test_arena(), test_path(SETTINGS)), "Read(./café)");
    }
}

Test(project_settings, what_troupe_lacks_is_skipped_with_no_warning)
{
    write_json(SETTINGS, "{'model':'opus','permissions':{'defaultMode':'bypassPermissions',"
                         "'deny':['WebSearch','NotebookEdit(*)','KillShell','mcp__a']},"
                         "'hooks':{'PreCompact':[{'hooks':[{'command':'x'}]}],"
                         "'Stop':[{'hooks':[{'type':'prompt','prompt':'Done?'}]}]}}");
    const look_t *self = look();
    ASSERT_TEXT(lines(&self->settings.rules.deny), "task_kill\nmcp__a");
    ASSERT_TEXT(rows(self, STANDING_SKIPPED),
                "permissions.defaultMode\ndeny WebSearch\ndeny NotebookEdit(*)\nPreCompact\nStop");
    ASSERT_TEXT(lines(&self->found.warnings), "");
}

Test(project_settings, no_restriction_is_lost_in_silence)
{
    static const char *const cases[][2] = {
        {"{'permissions':{'deny':['Bash(rm:*)'", "nothing in it holds"},
        {"{'permissions':{'deny':['Bash(rm:*)'],'deny':[]}}", "given twice"},
        {"{'permisions':{'deny':['Bash(rm:*)']}}", "did you mean permissions"},
        {"{'deny':['Bash(rm:*)']}", "is ignored"},
        {"{'permissions':{'Deny':['Bash(rm:*)']}}", "is ignored"},
        {"{'permissions':{'deny':{'Bash':'rm'}}}", "must be a list"},
        {"{'permissions':{'deny':['Bash(rm:*']}}", "does not hold"},
        {"{'permissions':{'deny':['Read(caf\xe9)']}}", "not UTF-8"},
        {"{'hooks':{'PreToolUse':[{'command':'x'}]}}", "a hook is skipped"},
        {"{'hooks':{'PreToolUse':[{'matcher':'^bash','hooks':[]}]}}", "did you mean Bash"},
        {"{'hooks':{'PreToolUse':[{'matcher':'\uFF22ash','hooks':[]}]}}", "outside ASCII"},
        {"{'hooks':{'Stop':[{'hooks':[{'type':'Command'}]}]}}", "a hook is skipped"},
        {"{'hooks':{'PreTooluse':[{'hooks':[{'command':'x'}]}]}}", "did you mean PreToolUse"},
    };
    write_json(LOCAL, "{'permissions':{'ask':['Bash(git push:*)']}}");
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        write_json(SETTINGS, cases[i][0]);
        const look_t *self = look();
        ASSERT_HAS(lines(&self->found.warnings), cases[i][1]);
        ASSERT_TEXT(lines(&self->settings.rules.ask), "Bash(git push:*)");
    }
    unlink(test_path(SETTINGS));
    cr_assert_eq(mkfifo(test_path(SETTINGS), 0600), 0);
    ASSERT_HAS(lines(&look()->found.warnings), "not a regular file");
}

Test(project_settings, another_programs_unknown_key_is_a_warning_only_near_a_known_one)
{
    write_json(SETTINGS, "{'hooks':{'Stop':[{'hooks':[{'command':'x','colour':1,'timout':5}]}]}}");
    const look_t *self = look();
    cr_assert_eq(self->found.warnings.count, 1, "%s", lines(&self->found.warnings));
    ASSERT_HAS(lines(&self->found.warnings), "did you mean timeout");

    write_json("repo/troupe.json", "{'hooks':{'Stop':[{'hooks':[{'command':'x','colour':1}]}]}}");
    ASSERT_HAS(lines(&look()->found.warnings), "colour");
}

Test(project_settings, a_forbidden_key_costs_only_itself)
{
    write_json("repo/troupe.json",
               "{'mode':'auto','providers':{},'permissions':{'deny':['bash(rm *)']},"
               "'sandbox':{'enabled':false,'hide':['dumps'],'write':['~/data'],'network':'off'}}");
    const look_t *self = look();
    cr_assert_eq(self->found.warnings.count, 3, "%s", lines(&self->found.warnings));
    ASSERT_TEXT(lines(&self->settings.rules.deny), "bash(rm *)");
    ASSERT_TEXT(lines(&self->settings.sandbox.hide), "./dumps");
    cr_assert_eq(self->settings.sandbox.network, NETWORK_OFF);
    cr_assert_eq(self->settings.sandbox.write.count, 0);
    ASSERT_TEXT(lines(&trust(SCOPE_PROJECT)->settings.sandbox.write), "~/data");

    write_json("repo/troupe.json", "{'sandbox':false}");
    cr_assert_neq(trust(SCOPE_PROJECT)->settings.sandbox.state, TOGGLE_OFF);
}

Test(project_settings, servers_are_expanded_once_they_are_trusted)
{
    write_json("repo/.mcp.json",
               "{'mcpServers':{'a':{'command':'${RUN:-node}','args':['${TOKEN}','$TOKEN'],"
               "'timeout':5000},'b':{'type':'http','url':'${BASE:-http://localhost}/mcp',"
               "'headers':{'X':'${TOKEN:-none}'}},'old':{'type':'sse','url':'http://localhost'},"
               "'unset':{'url':'${UNSET}'},'bad':{'command':1},'off':{'command':'x'}}}");
    write_json(LOCAL, "{'disabledMcpjsonServers':['off']}");
    cr_assert_eq(look()->secrets.servers.count, 0);
    const look_t *self = trust(SCOPE_PROJECT);
    cr_assert(self->settings.servers && self->secrets.servers.count == 2);
    const server_t *servers = self->secrets.servers.items;
    ASSERT_TEXT(servers[0].command, "node");
    ASSERT_TEXT(lines(&servers[0].args), "t0\n$TOKEN");
    cr_assert_eq(servers[0].limit_ms, 5000);
    ASSERT_TEXT(servers[1].url, "http://localhost/mcp");
    ASSERT_TEXT(lines(&servers[1].headers), "X: t0");
    ASSERT_TEXT(rows(self, STANDING_SKIPPED), "old\nbad\noff\nunset");
}

Test(project_settings, a_server_does_not_run_a_changed_script)
{
    write_json("repo/.mcp.json", "{'mcpServers':{'a':{'command':'node','args':['server.js']}}}");
    test_write("repo/server.js", "trusted");
    test_write("worktree/server.js", "edited");
    look_t *self = trust(SCOPE_PROJECT);
    cr_assert_eq(self->secrets.servers.count, 1);
    const server_t *server = self->secrets.servers.items;
    cr_assert_null(trust_broken_seal(test_arena(), server, test_path("repo")));
    cr_assert_null(trust_broken_seal(test_arena(), server, test_path("lacks-it")));
    ASSERT_TEXT(trust_broken_seal(test_arena(), server, test_path("worktree")), "server.js");
    test_write("repo/server.js", "edited");
    ASSERT_HAS(trust_broken_seal(test_arena(), server, test_path("lacks-it")), "server.js");
}

Test(project_settings, a_repeated_hook_runs_once_and_one_that_is_turned_off_lapses)
{
    write_json(SETTINGS, "{" GUARD "}");
    write_json("repo/.codex/hooks.json", "{" GUARD "}");
    test_write("repo/guard.sh", "exit 2");
    cr_assert_eq(look()->settings.hooks.count, 0);
    const look_t *self = trust(SCOPE_PROJECT);
    cr_assert(self->settings.hooks.count == 1 && self->secrets.hooks.count == 1);
    ASSERT_TEXT(self->secrets.hooks.items[0].scripts.items[0].path, "guard.sh");

    unlink(test_path("repo/.codex/hooks.json"));
    trust(SCOPE_PROJECT);
    write_json(LOCAL, "{'disableAllHooks':true}");
    self = look();
    cr_assert(self->settings.hooks.count == 1 && self->settings.hooks.items[0].lapsed);
    cr_assert_null(self->secrets.hooks.items[0].command);
}

Test(project_settings, a_project_cannot_turn_off_the_users_hooks)
{
    write_json(USERS, "{" GUARD "}");
    write_json(LOCAL, "{'disableAllHooks':true}");
    const look_t *self = trust(SCOPE_USER);
    cr_assert(self->settings.hooks.count == 1 && !self->settings.hooks.items[0].lapsed);
}

Test(project_settings, a_mangled_file_grants_nothing_and_explains_what_it_skips)
{
    static const char sound[] =
        "{'permissions':{'allow':['Edit(/a)'],'deny':['Read(b/**)']}," GUARD
        ",'mcpServers':{'a':{'command':'${A:-b}'}},'sandbox':{'write':['c'],'ports':[1]}}";
    static const char bytes[] = "{}[]':,*/$(\\ 0a\xff";
    uint64_t seed = 20;
    for (int round = 0; round < 300; round++) {
        char *text = arena_strdup(test_arena(), sound);
        text[test_random(&seed, strlen(sound))] = bytes[test_random(&seed, strlen(bytes))];
        write_json(round % 2 ? SETTINGS : "repo/troupe.json", text);
        const look_t *self = look();
        const settings_t *settings = &self->settings;
        cr_assert(!settings->rules.allow.count && !settings->hooks.count && !settings->servers &&
                      !settings->sandbox.write.count && !settings->sandbox.ports.count,
                  "%s", text);
        LIST_EACH (finding, &self->survey.findings)
            cr_assert(finding->standing == STANDING_LOADED || finding->reason, "%s", text);
    }
}

Test(project_settings, a_worktrees_set_up_needs_trust_and_runs_in_the_folder_of_its_file)
{
    write_json("repo/troupe.json", "{'worktree':{'setup':'npm ci','stup':1}}");
    write_json("repo/a/b/troupe.json", "{'worktree':{'setup':['make']}}");
    cr_assert_null(look()->found.setup);
    cr_assert(look()->found.has_untrusted_setup);

    ASSERT_TEXT(trust(SCOPE_PROJECT)->found.setup, "npm ci");

    ASSERT_TEXT(look_from("repo/a")->found.setup, "cd ../ || exit\nnpm ci");
    ASSERT_HAS(lines(&look()->found.warnings), "\"worktree.stup\" is ignored");
    ASSERT_HAS(lines(&look_from("repo/a/b")->found.warnings), "must be a command");
}
