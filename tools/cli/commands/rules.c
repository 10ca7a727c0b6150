/* troupe rules: the rules of the config and of the project's files, those that `always` added for
 * this repository or folder, and those that `session` added to one session. */
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "proto/session/rule.h"
#include "proto/session/session.h"
#include "store/project/settings.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/table.h"

static struct {
    const char *remove;
    bool json;
} given;

static void list(table_t *table, const char *effect, const str_list_t *rules, const char *source)
{
    LIST_EACH (rule, rules) {
        if (given.json) {
            json_put_comma(out_buffer());
            json_format(out_buffer(), "{'effect':%s,'rule':%s,'source':%s}", effect, *rule, source);
            continue;
        }
        if (!table->rows.count)
            TABLE_ROW(table, "EFFECT", "SOURCE", "RULE");
        TABLE_ROW(table, effect, source, *rule);
    }
}

static void list_found(table_t *table, const char *name, decision_t effect,
                       const project_settings_t *found)
{
    LIST_EACH (entry, &found->rules)
        if (entry->effect == effect)
            list(table, name, &(str_list_t)LIST_ONE(&entry->rule), entry->path);
}

/* The file that has this rule, or NULL. */
static const char *file_with(const config_t *config, const project_settings_t *found,
                             const char *rule)
{
    const rules_t *own = &config->permissions;
    if (str_list_has(&own->allow, rule) || str_list_has(&own->ask, rule) ||
        str_list_has(&own->deny, rule))
        return config->path;
    LIST_EACH (entry, &found->rules)
        if (text_equal(entry->rule, rule))
            return entry->path;
    return NULL;
}

/* Leaves out rules that would allow any script, which the registry drops at the next turn here. */
static str_list_t in_force(arena_t *arena, const str_list_t *granted)
{
    str_list_t kept = {0};
    LIST_EACH (rule, granted) {
        if (rule_is_for_any_script(arena, *rule))
            say(STYLE_NOTE, "%s", rule_dropped_notice(arena, *rule));
        else
            *LIST_PUSH(arena, &kept) = *rule;
    }
    return kept;
}

/* Strongest first. */
static void print_rules(arena_t *arena, const rules_t *own, const project_settings_t *found,
                        const str_list_t *granted, const str_list_t *granted_here)
{
    table_t table = {.arena = arena, .whole = true};
    buf_puts(out_buffer(), given.json ? "[" : "");
    list(&table, "deny", &own->deny, "config");
    list_found(&table, "deny", DECISION_DENY, found);
    list(&table, "ask", &own->ask, "config");
    list_found(&table, "ask", DECISION_ASK, found);
    list(&table, "allow", &own->allow, "config");
    list_found(&table, "allow", DECISION_ALLOW, found);
    list(&table, "allow", granted, ANSWER_ALWAYS);
    list(&table, "allow", granted_here, ANSWER_SESSION);
    buf_puts(out_buffer(), given.json ? "]\n" : "");
    if (!given.json && !table.rows.count)
        say(STYLE_DIM, "No rules here; the mode decides");
    table_print(&table);
}

static int run(cli_t *cli)
{
    config_t config;
    const char *folder = file_real_folder(cli->arena, ".", &cli->err);
    if (!folder || cli_config(cli, &config) != 0)
        return -1;
    if (cli_connect(cli) != 0)
        return -1;
    const session_t *session = cli_session(cli);
    if (!session && cli->operands.count)
        return -1;
    str_list_t granted_here = session ? session->granted_here : (str_list_t){0};
    const char *root = cli->operands.count ? session->root : repository_root(cli->arena, folder);
    msg_t query = {MSG_LIST_GRANTED, .list_granted.root = root};
    msg_t reply;
    if (cli_ask(cli, query, &reply) != 0)
        return -1;
    project_settings_t found =
        settings_of_folder(cli->arena, &cli->home, &config,
                           cli->operands.count ? session_origin(session) : folder, root);
    if (!given.remove) {
        LIST_EACH (warning, &found.warnings)
            say_warning(*warning);
        str_list_t granted = in_force(cli->arena, &reply.granted.rules);
        print_rules(cli->arena, &config.permissions, &found, &granted, &granted_here);
        if (session && granted_here.count && !given.json)
            say(STYLE_DIM, "Those from `session` hold only in session %s", session->id);
        return EXIT_SUCCESS;
    }
    const char *rule = query.list_granted.remove = given.remove;
    if (str_list_has(&reply.granted.rules, rule))
        return cli_ask(cli, query, NULL);
    if (session && str_list_has(&granted_here, rule))
        return err_set(
            &cli->err,
            "the rule %s stays with session %s; `troupe run -s %s --deny RULE` overrides "
            "it there, and a new session is without it",
            rule, session->id, session->id);
    const char *file = file_with(&config, &found, rule);
    if (file)
        return err_set(&cli->err, "the rule %s is in %s; take it out there", rule, file);
    return err_set(&cli->err, "there is no rule %s here; `troupe rules` lists them", rule);
}

const command_t command_rules = {
    .name = "rules",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "List the permission rules in force in this folder",
    .details = "deny beats ask, which beats allow, which beats the session's mode.\n"
               "The rules that `session` added are those of session ID, or of the latest here.",
    .example = "troupe rules --rm 'bash(make test)'",
    .options =
        (const option_t[]){
            {"rm", 0, "RULE", option_text, &given.remove, "Take back a rule that `always` added"},
            {"json", 0, NULL, option_flag, &given.json, "Print a JSON array"},
            {0},
        },
    .run = run,
};
