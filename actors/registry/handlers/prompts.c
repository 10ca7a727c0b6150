/* Prompts: checked, known again by their keys, and on disk before they are acknowledged. */
#include "actors/registry/db/idempotency.h"
#include "actors/registry/db/plugin_list.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/feed/watchers.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/handlers/setup.h"
#include "actors/registry/session/save.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/jobs/job.h"
#include "proto/session/rule.h"

static size_t content_size(const prompt_msg_t *prompt)
{
    size_t size = strlen(prompt->text) + (prompt->typed ? strlen(prompt->typed) : 0);
    LIST_EACH (attachment, &prompt->attachments) {
        size += attachment->text ? strlen(attachment->text) : 0;
        size += attachment->data ? strcspn(attachment->data, "=") * 3 / 4 : 0;
    }
    return size;
}

static int check_sandbox(const sandbox_t *sandbox, err_t *err)
{
    LIST_EACH (port, &sandbox->ports)
        if (*port < 1 || *port > UINT16_MAX)
            return err_set(err, "each of the sandbox's `ports` is from 1 to %d", UINT16_MAX);
    if (str_list_has(&sandbox->write, "") || str_list_has(&sandbox->hide, ""))
        return err_set(err, "a path in the sandbox's `write` or `hide` is empty; leave it out");
    return 0;
}

static int check_until(const prompt_msg_t *prompt, err_t *err)
{
    const check_t *check = &prompt->check;
    if (record_is_empty(&kind_check, check))
        return 0;
    if (text_is_blank(check->command))
        return err_set(err, "the check is empty; give the command that must pass");
    size_t size = strlen(check->command);
    if (size > CHECK_SIZE_MAX || !text_is_valid(check->command, size))
        return err_set(err,
                       "a check is at most %d KiB of UTF-8; put this one in a file, and run that",
                       CHECK_SIZE_MAX / KIB);
    if (check->rounds_max < 0)
        return err_set(err, "a job has at least one round");
    if (prompt->shell || prompt->steer || prompt->compact)
        return err_set(err, "a check follows a turn of the model's own, so it cannot go with "
                            "`shell`, `steer` or `compact`");
    return 0;
}

static check_t first_round(const check_t *asked)
{
    if (!asked->command)
        return (check_t){0};
    return (check_t){asked->command, asked->rounds_max ? asked->rounds_max : ROUND_COUNT_DEFAULT,
                     .round = 1};
}

int prompts_check_settings(arena_t *arena, const settings_t *settings, err_t *err)
{
    const rules_t *rules = &settings->rules;
    if (check_sandbox(&settings->sandbox, err) != 0 ||
        rule_check_all(arena, &rules->allow, err) != 0 ||
        rule_check_all(arena, &rules->ask, err) != 0)
        return -1;
    return rule_check_all(arena, &rules->deny, err);
}

settings_t prompts_with_defaults(settings_t settings)
{
    if (!settings.sandbox.state)
        settings.sandbox.state = TOGGLE_ON;
    return settings;
}

static int check_prompt(arena_t *arena, const prompt_msg_t *prompt, err_t *err)
{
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
    if (setup_check_label(arena, prompt->origin, err) != 0 || check_until(prompt, err) != 0 ||
        prompts_check_settings(arena, &prompt->settings, err) != 0)
        return -1;
    return setup_check(arena, &prompt->setup, !prompt->session, err);
}

/* A hash of the prompt's content. It leaves out the settings, since a repeat reads the config
 * again, and likewise what a slash command stood for. */
static const char *digest_of(arena_t *arena, const prompt_msg_t *prompt)
{
    event_t content = {EVENT_PROMPT,
                       .prompt = {.text = prompt->typed ? prompt->typed : prompt->text,
                                  .attachments = prompt->attachments,
                                  .shell = prompt->shell,
                                  .check.command = prompt->check.command}};
    buf_t bytes = {0};
    record_encode(&bytes, &kind_event, &content);
    const char *digest = hash_bytes(arena, bytes.data, bytes.size);
    buf_free(&bytes);
    return digest;
}

/* Queues the prompt and fills in the record, or refuses the request. */
static bool queue(registry_t *self, const envelope_t *in, const prompt_msg_t *prompt,
                  idempotency_record_t *record)
{
    txn_t txn;
    if (prompt->session ? !txn_open(&txn, self, in, prompt->session)
                        : !setup_create(&txn, self, in, &prompt->setup, prompt->default_mode))
        return false;
    if (!hosted_allows(self, in, &txn.session, &prompt->setup, prompt) ||
        !setup_fits(&txn, in, &prompt->setup))
        return false;
    const run_t *run = &txn.session.run;
    if ((int64_t)txn.session.turns.count - run->started + run->steers >= QUEUED_COUNT_MAX)
        return REFUSE(self, in, REFUSAL_INVALID,
                      "this session has %d prompts queued, which is the limit; wait for some, or "
                      "`troupe stop` them",
                      QUEUED_COUNT_MAX);
    const price_t *price = &prompt->settings.price;
    if ((prompt->setup.budget.cost.known || txn.session.budget.cost.known) && !prompt->shell &&
        !(price->input.known && price->output.known))
        return REFUSE(
            self, in, REFUSAL_INVALID,
            "a limit on cost cannot be kept, since the price of %.200s is unknown; give it "
            "under \"models\" in the config",
            prompt->settings.model ? prompt->settings.model : "the model");
    const char *secrets = vault_refs_save(self, in, &in->secrets);
    if (!secrets)
        return false;

    setup_update(&txn, &prompt->setup);
    size_t size = strlen(prompt->text);
    prompt_event_t event = {
        .text = text_is_valid(prompt->text, size)
                    ? prompt->text
                    : text_repaired(self->scratch, prompt->text, size),
        .typed = prompt->typed ? text_repaired(self->scratch, prompt->typed, strlen(prompt->typed))
                               : NULL,
        .attachments = prompt->attachments,
        .detached = prompt->detached,
        .origin = prompt->origin ? prompt->origin : ORIGIN_USER,
        .shell = prompt->shell,
        .steer = prompt->steer,
        .compact = prompt->compact,
        .unattended = prompt->unattended,
        .prepare = prompt->prepare,
        .versioned = prompt->versioned,
        .check = first_round(&prompt->check),
    };
    settings_t settings = prompts_with_defaults(prompt->settings);
    record->session = txn.session.id;
    record->after = self->head;
    record->turn = txn_queue(&txn, event, &settings, secrets);
    txn_save(&txn);
    return true;
}

void prompts_accept(registry_t *self, const envelope_t *in, const prompt_msg_t *prompt)
{
    err_t err;
    if (check_prompt(self->scratch, prompt, &err) != 0) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "%s", err.text);
        return;
    }
    idempotency_record_t record = {.digest = digest_of(self->scratch, prompt)};
    if (!idempotency_look_up(self, in, prompt->key, &record))
        return;
    if (!record.session) {
        if (!queue(self, in, prompt, &record))
            return;
        idempotency_put(self, prompt->key, &record);
        if (in->msg.type == MSG_PROMPT && plugin_list_set(self, &prompt->plugins, record.after))
            watchers_notify_all(self);
    }
    peer_reply(self->peer, &in->header,
               &(msg_t){MSG_ACCEPTED, .accepted = {record.session, record.turn, record.after}},
               NULL);
}

void on_prompt(void *context, const envelope_t *in)
{
    prompts_accept(context, in, &in->msg.prompt);
}

void on_enlist(void *context, const envelope_t *in)
{
    registry_t *self = context;
    if (plugin_list_is_awaited(self) && plugin_list_set(self, &in->msg.enlist.plugins, self->head))
        watchers_notify_all(self);
    peer_done(self->peer, &in->header);
}
