/* troupe import: sends an export to the registry a batch at a time. No session is there before the
 * last batch, which is sent only once the file has proved whole. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "store/config/provider.h"
#include "tools/client/export_reader.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"

enum { BATCH_COUNT_MAX = 1000, BATCH_SIZE_MAX = MIB, ABANDON_TIMEOUT_MS = 2000 };

typedef struct {
    cli_t *cli;
    config_t config;
    export_reader_t reader;
    import_msg_t batch;
    arena_t *arena;    /* the batch's */
    const char *model; /* the session's, as of the last line read */
    const char *moved; /* its folder, if that is missing here */
} import_t;

static int choose_folder(import_t *self, const session_created_event_t *created)
{
    cli_t *cli = self->cli;
    setup_t *setup = &self->batch.setup;
    const char *had = created->worktree.origin ? created->worktree.origin : created->cwd;
    setup->cwd = *had == '/' ? file_real_folder(cli->arena, had, &cli->err) : NULL;
    if (!setup->cwd) {
        self->moved = arena_strdup(cli->arena, had);
        setup->cwd = file_real_folder(cli->arena, ".", &cli->err);
    }
    if (!setup->cwd)
        return -1;
    setup->root = repository_root(cli->arena, setup->cwd);
    setup->name = arena_strdup(cli->arena, created->name);
    setup->agent = arena_strdup(cli->arena, created->agent);
    setup->mode = config_mode_for(&self->config, setup->agent);
    return 0;
}

static const char *model_of(const event_t *event)
{
    if (event->type == EVENT_SESSION_CREATED)
        return event->session_created.model;
    if (event->type == EVENT_SESSION_COPIED)
        return event->session_copied.model;
    return event->type == EVENT_SESSION_UPDATED ? event->session_updated.model : NULL;
}

/* NULL if the model is not set up here. The session then takes the default at its next prompt. */
static const char *usable_model(const import_t *self)
{
    const provider_t *provider =
        self->model ? provider_of(self->arena, &self->config, self->model, &(err_t){0}) : NULL;
    return provider && (!provider->needs_key || provider_has_key(provider)) ? self->model : NULL;
}

static int read_batch(import_t *self)
{
    import_msg_t *batch = &self->batch;
    for (size_t size = 0; batch->lines.count < BATCH_COUNT_MAX && size < BATCH_SIZE_MAX;) {
        event_t event;
        int result = export_reader_next(&self->reader, self->arena, &event, &self->cli->err);
        if (result <= 0) {
            batch->last = true;
            batch->setup.model = usable_model(self);
            return result;
        }
        if (event.type == EVENT_SESSION_CREATED && choose_folder(self, &event.session_created) != 0)
            return -1;
        if (model_of(&event))
            self->model = arena_strdup(self->cli->arena, model_of(&event));
        *LIST_PUSH(self->arena, &batch->lines) = (exported_t){self->reader.line, event};
        size += self->reader.text.size;
    }
    return 0;
}

/* The new session's id, or NULL. */
static const char *send_all(import_t *self)
{
    import_msg_t *batch = &self->batch;
    msg_t reply = {0};
    while (!batch->last) {
        arena_clear(self->arena);
        batch->lines = (exported_list_t){0};
        if (read_batch(self) != 0 ||
            cli_ask(self->cli, (msg_t){MSG_IMPORT, .import = *batch}, &reply) != 0)
            return NULL;
        batch->after = self->reader.line;
    }
    return reply.copied.session;
}

static void report(const import_t *self, const char *session)
{
    const setup_t *setup = &self->batch.setup;
    if (self->moved)
        say(STYLE_NOTE, "Its folder %s is not here, so it goes on in %s", self->moved, setup->cwd);
    if (self->model && !setup->model)
        say(STYLE_NOTE, "Its model %s is not set up here, so it goes on with the default one",
            self->model);
    buf_printf(out_buffer(), "%s\n", session);
}

static int run(cli_t *cli)
{
    const char *path = *cli->operands.items;
    bool is_stdin = text_equal(path, "-");
    import_t self = {.cli = cli, .batch.key = hash_random_id(cli->arena, RANDOM_KEY_SIZE)};
    if (cli_config(cli, &self.config) != 0)
        return -1;
    self.reader.file = is_stdin ? stdin : fopen(path, "re");
    if (!self.reader.file)
        return err_errno(&cli->err, "cannot read %s", path);

    self.arena = arena_new();
    const char *session = send_all(&self);
    if (session) {
        report(&self, session);
    } else if (self.batch.after) {
        /* If this fails too, the registry drops the import after a timeout. */
        query_t query = {.msg = {MSG_ABANDON, .abandon = {self.batch.key}},
                         .timeout_ms = ABANDON_TIMEOUT_MS};
        client_ask(cli->client, self.arena, &query, &(msg_t){0}, &(err_t){0});
    }
    arena_destroy(&self.arena);
    export_reader_free(&self.reader);
    if (!is_stdin)
        fclose(self.reader.file);
    return session ? EXIT_SUCCESS
                   : err_wrap(&cli->err, "cannot import %s", is_stdin ? "stdin" : path);
}

const command_t command_import = {
    .name = "import",
    .operands = "FILE",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Make a session of an export, and print its id",
    .details =
        "It brings the conversation, but no mode, rule, limit or server. A FILE of - is stdin.",
    .example = "ssh laptop troupe export fix | troupe import -",
    .run = run,
};
