/* Prompts: checked, known again by their keys, and on disk before they are acknowledged. */
#include "actors/registry/catalog.h"
#include "actors/registry/change.h"
#include "actors/registry/secrets.h"
#include "actors/registry/watchers.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/rule.h"

#define RECEIPT_FIELDS(F)                                                                          \
    F(str, digest, REQUIRED)                                                                       \
    F(str, session, REQUIRED) F(int64, turn, REQUIRED) F(int64, after, ALWAYS)
PRIVATE_RECORD(receipt, RECEIPT_FIELDS);

static size_t content_size(const prompt_msg_t *prompt)
{
    size_t size = strlen(prompt->text);
    LIST_EACH (attachment, &prompt->attachments) {
        size += attachment->text ? strlen(attachment->text) : 0;
        size += attachment->data ? strcspn(attachment->data, "=") * 3 / 4 : 0;
    }
    return size;
}

static bool is_label(arena_t *arena, const char *text)
{
    return !text || (!text_is_blank(text) && strlen(text) <= NAME_SIZE_MAX &&
                     !strpbrk(text, "\n\t") && text_equal(text, text_escaped(arena, text)));
}

static int check_rules(arena_t *arena, const str_list_t *rules, err_t *err)
{
    LIST_EACH (rule, rules)
        if (rule_check(arena, *rule, err) != 0)
            return -1;
    return 0;
}

static int check_prompt(arena_t *arena, const prompt_msg_t *prompt, err_t *err)
{
    const setup_t *setup = &prompt->setup;
    if (content_size(prompt) > CONTENT_SIZE_MAX)
        return err_set(err,
                       "the prompt and its attachments are over the limit of %d MiB; name "
                       "large files for the model to read instead",
                       CONTENT_SIZE_MAX / MIB);
    if (text_is_blank(prompt->text) && (prompt->shell || !prompt->attachments.count))
        return err_set(err, "the prompt is empty; send some text");
    LIST_EACH (attachment, &prompt->attachments)
        if (!attachment->text && !(attachment->type && attachment->data))
            return err_set(err, "an attachment needs `text`, or `type` and `data`");
    if (prompt->shell + prompt->steer + prompt->compact > 1)
        return err_set(err, "a prompt is at most one of `shell`, `steer` and `compact`");
    if (!is_label(arena, setup->name) || !is_label(arena, prompt->origin))
        return err_set(err, "a name or an origin is one line of 1 to %d bytes", NAME_SIZE_MAX);
    if (!prompt->session && (!setup->cwd || *setup->cwd != '/'))
        return err_set(err, "a new session needs the absolute path of its folder in `setup.cwd`");
    return check_rules(arena, &setup->allow, err) == 0 ? check_rules(arena, &setup->deny, err) : -1;
}

/* Of what makes it the same prompt. Settings may differ, since a repeat reads the config again. */
static const char *digest_of(arena_t *arena, const prompt_msg_t *prompt)
{
    event_t essence = {EVENT_PROMPT, .prompt = {.text = prompt->text,
                                                .attachments = prompt->attachments,
                                                .shell = prompt->shell}};
    buf_t bytes = {0};
    record_encode(&bytes, &kind_event, &essence);
    const char *digest = hash_bytes(arena, bytes.data, bytes.size);
    buf_free(&bytes);
    return digest;
}

static bool create(registry_t *self, const envelope_t *in, const prompt_msg_t *prompt,
                   change_t *change)
{
    const setup_t *setup = &prompt->setup;
    if (setup->name && catalog_text(self, catalog_hashed(self, "name", setup->name))) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "there is a session named \"%s\" already; go on with it through -s, or choose "
                    "another name",
                    setup->name);
        return false;
    }
    if (!registry_has_room(self, in))
        return false;
    session_mode_t mode = setup->mode ? setup->mode : prompt->default_mode;
    change_begin(change, self, &(session_t){0});
    change_add(change,
               (event_t){EVENT_SESSION_CREATED,
                         .session = hash_random_id(self->scratch, SESSION_ID_SIZE),
                         .session_created = {setup->cwd, setup->root ? setup->root : setup->cwd,
                                             setup->name, setup->model, mode ? mode : MODE_ASK,
                                             setup->allow, setup->deny, setup->budget}});
    return true;
}

static str_list_t lacking(arena_t *arena, const str_list_t *wanted, const str_list_t *had)
{
    str_list_t rules = {0};
    LIST_EACH (rule, wanted)
        if (!str_list_has(had, *rule))
            str_list_add(&rules, *rule, arena);
    return rules;
}

static void update(change_t *change, const setup_t *setup)
{
    const session_t *session = &change->session;
    arena_t *scratch = change->registry->scratch;
    session_updated_event_t news = {
        .model = text_equal(setup->model, session->model) ? NULL : setup->model,
        .mode = setup->mode == session->mode ? session_mode_none : setup->mode,
        .allow = lacking(scratch, &setup->allow, &session->allow),
        .deny = lacking(scratch, &setup->deny, &session->deny),
        .budget = setup->budget,
    };
    if (news.model || news.mode || news.allow.count || news.deny.count ||
        !record_is_empty(&kind_budget, &news.budget))
        change_add(change, (event_t){EVENT_SESSION_UPDATED, .session_updated = news});
}

/* Fills the receipt, or refuses the request. */
static bool queue(registry_t *self, const envelope_t *in, const prompt_msg_t *prompt,
                  receipt_t *receipt)
{
    change_t change;
    if (prompt->session ? !change_open(&change, self, in, prompt->session)
                        : !create(self, in, prompt, &change))
        return false;
    if (change.session.turns.count > QUEUED_COUNT_MAX) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "this session has %d prompts queued, which is the limit; wait for some, or "
                    "`troupe stop` them",
                    QUEUED_COUNT_MAX);
        return false;
    }
    const price_t *price = &prompt->settings.price;
    if ((prompt->setup.budget.cost.known || change.session.budget.cost.known) && !prompt->shell &&
        !(price->input.known && price->output.known)) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "a limit on cost cannot be kept, since the price of %.200s is unknown; give it "
                    "under \"models\" in the config",
                    prompt->settings.model ? prompt->settings.model : "the model");
        return false;
    }
    const char *secrets = secrets_save(self, in, &in->secrets);
    if (!secrets)
        return false;

    update(&change, &prompt->setup);
    prompt_event_t event = {
        .text = text_repaired(self->scratch, prompt->text, strlen(prompt->text)),
        .attachments = prompt->attachments,
        .origin = prompt->origin ? prompt->origin : ORIGIN_USER,
        .shell = prompt->shell,
        .steer = prompt->steer,
        .compact = prompt->compact,
        .unattended = prompt->unattended,
        .prepare = prompt->prepare,
    };
    receipt->session = change.session.id;
    receipt->after = self->head;
    receipt->turn = change_queue(&change, event, &prompt->settings, secrets);
    change_save(&change);
    return true;
}

void prompts_accept(registry_t *self, const envelope_t *in, const prompt_msg_t *prompt)
{
    err_t err;
    if (check_prompt(self->scratch, prompt, &err) != 0) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "%s", err.text);
        return;
    }
    const char *key = catalog_hashed(self, "key", prompt->key);
    const char *digest = digest_of(self->scratch, prompt);
    receipt_t receipt;
    row_t row = store_get(self->store, key, &kind_receipt, &receipt, self->scratch);
    if (row == ROW_MISSING) {
        if (!queue(self, in, prompt, &receipt))
            return;
        receipt.digest = digest;
        store_put(self->store, key, &kind_receipt, &receipt);
        if (in->msg.type == MSG_PROMPT)
            watchers_enlist(self, &prompt->plugins, receipt.after);
    } else if (!text_equal(receipt.digest, digest)) {
        peer_refuse(self->peer, &in->header, row == ROW_DAMAGED ? REFUSAL_DAMAGED : REFUSAL_INVALID,
                    "the key \"%.100s\" has been used for %s; use a new key for a new prompt",
                    prompt->key,
                    row == ROW_DAMAGED ? "a prompt whose receipt is damaged" : "another prompt");
        return;
    }
    peer_reply(self->peer, &in->header,
               &(msg_t){MSG_ACCEPTED, .accepted = {receipt.session, receipt.turn, receipt.after}},
               NULL);
}

void on_prompt(void *context, const envelope_t *in)
{
    prompts_accept(context, in, &in->msg.prompt);
}
