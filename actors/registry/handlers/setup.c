#include "actors/registry/handlers/setup.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/session/save.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/rule.h"
#include "store/config/config.h"

#include <limits.h>

enum {
    CHOSEN_TITLE_SIZE_MAX = 200,
    SCRIPT_SIZE_MAX = 16 * KIB,
    GUIDANCE_SIZE_MAX = 64 * KIB,
    FOLDER_COUNT_MAX = 32
};

int setup_check_label(arena_t *arena, const char *text, err_t *err)
{
    if (text && (text_is_blank(text) || strlen(text) > NAME_SIZE_MAX || strpbrk(text, "\n\t") ||
                 !text_equal(text, text_escaped(arena, text))))
        return err_set(err, "a name or an origin is one line of 1 to %d bytes", NAME_SIZE_MAX);
    return 0;
}

#define TOO_MANY_RULES "a session's rules are over the limit of %d; put them in the config"

static int check_rules(arena_t *arena, const str_list_t *rules, err_t *err)
{
    if (rules->count > RULE_COUNT_MAX)
        return err_set(err, TOO_MANY_RULES, RULE_COUNT_MAX);
    return rule_check_all(arena, rules, err);
}

static int check_folders(const str_list_t *folders, err_t *err)
{
    if (folders->count > FOLDER_COUNT_MAX)
        return err_set(err, "a session has at most %d further folders; give one that holds several",
                       FOLDER_COUNT_MAX);
    LIST_EACH (folder, folders)
        if (**folder != '/' || strlen(*folder) >= PATH_MAX)
            return err_set(err, "a further folder needs an absolute path, not \"%.200s\"", *folder);
    return 0;
}

int setup_check(arena_t *arena, const setup_t *setup, bool is_new, err_t *err)
{
    if (setup_check_label(arena, setup->name, err) != 0 ||
        setup_check_label(arena, setup->agent, err) != 0 ||
        setup_check_label(arena, setup->race, err) != 0 || check_folders(&setup->folders, err) != 0)
        return -1;
    if (setup->title && text_is_blank(setup->title))
        return err_set(err, "a title needs some text");
    const char *guidance = setup->guidance.text;
    if (guidance && (text_is_blank(guidance) || strlen(guidance) > GUIDANCE_SIZE_MAX))
        return err_set(err, "a system prompt is a text of 1 to %d bytes; put more in AGENTS.md",
                       GUIDANCE_SIZE_MAX);
    if (setup->fallback.count > FALLBACK_COUNT_MAX)
        return err_set(err, "a session has at most %d fallbacks", FALLBACK_COUNT_MAX);
    LIST_EACH (model, &setup->fallback)
        if (setup_check_label(arena, *model, err) != 0)
            return err_wrap(err, "a fallback");
    if (is_new && (!setup->cwd || *setup->cwd != '/'))
        return err_set(err, "a new session needs the absolute path of its folder in `setup.cwd`");
    if (is_new && setup->worktree && !(setup->root && text_starts(setup->cwd, setup->root)))
        return err_set(err,
                       "a worktree needs the repository that holds the folder in `setup.root`");
    if (is_new && (setup->base || setup->script) && !setup->worktree)
        return err_set(err, "a `base` or a `script` is for a worktree; ask for one too");
    if (setup->script && (text_is_blank(setup->script) || strlen(setup->script) > SCRIPT_SIZE_MAX))
        return err_set(err, "a set-up is a command of 1 to %d bytes; put a longer one in a file",
                       SCRIPT_SIZE_MAX);
    return check_rules(arena, &setup->allow, err) == 0 ? check_rules(arena, &setup->deny, err) : -1;
}

void setup_move_to_worktree(registry_t *self, const char *id, session_created_event_t *created)
{
    const char *folder = home_worktree(self->scratch, self->actor->home, id);
    created->worktree.branch = session_branch(self->scratch, created->name ? created->name : id);
    created->worktree.folder = folder;
    created->worktree.origin = created->cwd;
    created->cwd =
        arena_printf(self->scratch, "%s%s", folder, created->cwd + strlen(created->root));
}

bool setup_has_free_name(registry_t *self, const envelope_t *in, const char *name)
{
    if (name && catalog_named(self, name))
        return REFUSE(
            self, in, REFUSAL_INVALID,
            "there is a session named \"%s\" already; go on with it through -s, or choose "
            "another name",
            name);
    return true;
}

bool setup_create(txn_t *txn, registry_t *self, const envelope_t *in, const setup_t *setup,
                  session_mode_t default_mode)
{
    if (!setup_has_free_name(self, in, setup->name) || !disk_has_room(self, in))
        return false;
    session_mode_t mode = setup->mode ? setup->mode : default_mode;
    event_t event = {
        EVENT_SESSION_CREATED, .session = hash_random_id(self->scratch, SESSION_ID_SIZE),
        .session_created = {setup->cwd, setup->root ? setup->root : setup->cwd, setup->name,
                            setup->model, mode ? mode : MODE_ASK, setup->allow, setup->deny,
                            .budget = setup->budget, .agent = setup->agent, .effort = setup->effort,
                            .fallback = setup->fallback, .sandbox = setup->sandbox,
                            .folders = setup->folders, .guidance = setup->guidance}};
    if (setup->worktree) {
        event.session_created.worktree =
            (worktree_t){.start = setup->base, .script = setup->script, .race = setup->race};
        setup_move_to_worktree(self, event.session, &event.session_created);
    }
    txn_begin(txn, self, &(session_t){0});
    txn_add(txn, event);
    return true;
}

bool setup_fits(const txn_t *txn, const envelope_t *in, const setup_t *setup)
{
    const session_t *had = &txn->session;
    arena_t *scratch = txn->registry->scratch;
    bool fits =
        had->allow.count + rules_lacking(scratch, &setup->allow, &had->allow).count <=
            RULE_COUNT_MAX &&
        had->deny.count + rules_lacking(scratch, &setup->deny, &had->deny).count <= RULE_COUNT_MAX;
    return fits || REFUSE(txn->registry, in, REFUSAL_INVALID, TOO_MANY_RULES, RULE_COUNT_MAX);
}

void setup_update(txn_t *txn, const setup_t *setup)
{
    const session_t *session = &txn->session;
    arena_t *scratch = txn->registry->scratch;
    session_updated_event_t news = {
        .model = text_equal(setup->model, session->model) ? NULL : setup->model,
        .mode = setup->mode == session->mode ? session_mode_none : setup->mode,
        .allow = rules_lacking(scratch, &setup->allow, &session->allow),
        .deny = rules_lacking(scratch, &setup->deny, &session->deny),
        .budget = setup->budget,
        .effort = setup->effort == session->effort ? effort_none : setup->effort,
        .sandbox = setup->sandbox == session->sandbox_chosen ? toggle_none : setup->sandbox,
    };
    if (!str_list_equal(&setup->fallback, &session->fallback))
        news.fallback = setup->fallback;
    if (!str_list_equal(&setup->folders, &session->folders))
        news.folders = setup->folders;
    news.no_folders = setup->no_folders && !setup->folders.count && session->folders.count;
    if (setup->guidance.text && !record_equal(&kind_guidance, &setup->guidance, &session->guidance))
        news.guidance = setup->guidance;
    const char *title =
        setup->title ? text_line(scratch, setup->title, CHOSEN_TITLE_SIZE_MAX) : NULL;
    news.title = session->retitled && text_equal(title, session->title) ? NULL : title;
    if (!record_is_empty(kind_event.variants[EVENT_SESSION_UPDATED], &news))
        txn_add(txn, (event_t){EVENT_SESSION_UPDATED, .session_updated = news});
}

static bool is_acceptable(registry_t *self, const envelope_t *in, const setup_t *setup)
{
    err_t err;
    if (setup_check(self->scratch, setup, in->msg.type == MSG_CREATE, &err) == 0)
        return true;
    return REFUSE(self, in, REFUSAL_INVALID, "%s", err.text);
}

static void reply_with(registry_t *self, const envelope_t *in, const session_t *session)
{
    peer_reply(self->peer, &in->header, &(msg_t){MSG_FOUND, .found = {*session}}, NULL);
}

void on_create(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const create_msg_t *create = &in->msg.create;
    const char *key = catalog_hashed(self, "made", create->key);
    const char *made = catalog_text(self, key);
    txn_t txn;
    if (made) {
        if (catalog_need_session(self, in, made, &txn.session))
            reply_with(self, in, &txn.session);
    } else if (is_acceptable(self, in, &create->setup) &&
               setup_create(&txn, self, in, &create->setup, MODE_ASK) &&
               hosted_allows(self, in, &txn.session, &create->setup, NULL)) {
        txn_save(&txn);
        catalog_put_owned(self, key, txn.session.id);
        reply_with(self, in, &txn.session);
    }
}

void on_update(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const update_msg_t *update = &in->msg.update;
    txn_t txn;
    if (!is_acceptable(self, in, &update->setup) || !txn_open(&txn, self, in, update->session) ||
        !hosted_allows(self, in, &txn.session, &update->setup, NULL) ||
        !setup_fits(&txn, in, &update->setup))
        return;
    setup_update(&txn, &update->setup);
    txn_save(&txn);
    reply_with(self, in, &txn.session);
}
