#include "actors/capability/files/prepare.h"

#include "actors/capability/files/regular.h"
#include "actors/runtime/worker.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/policy/secret.h"
#include "proto/session/session.h"
#include "store/config/redact.h"
#include "store/home/trash.h"
#include "store/home/vault.h"
#include "store/project/session_policy.h"

#include <errno.h>
#include <sys/param.h>

enum { FILE_SIZE_MAX = 64 * KIB, TOTAL_SIZE_MAX = 256 * KIB };

struct preparer {
    peer_t *peer;
    const home_t *home;
    worker_t *worker;
    map_t *underway; /* by SESSION.TURN, until the registry has answered */
};

/* One preparation, or one deletion of output. It lives in its own arena. */
typedef struct {
    arena_t *arena;
    preparer_t *preparer;
    const char *id;
    const char *session;
    const char *cwd;
    const char *secrets; /* their name in the vault */
    const work_t *work;  /* a copy, while the instructions are due */
    policy_t policy;     /* for what they may link to */
    const char *root;    /* NULL if the session has had its instructions */
    size_t size_read;    /* of instructions, so far */
    event_t event;
    str_list_t notices; /* about instructions that were left out */
    request_t report;
} preparation_t;

static void preparation_free(void *object)
{
    preparation_t *self = object;
    request_cancel(&self->report);
    map_remove(self->preparer->underway, self->id);
    arena_destroy(&(arena_t *){self->arena});
}

/* A link may lead to shared notes, but must not let a stranger's repository send a key to the
 * model. */
static int open_instructions(const preparation_t *self, const char *path, err_t *err)
{
    struct stat info;
    place_t place;
    if (policy_locate(self->arena, &self->policy, path, &place, err) != 0)
        return -1;
    verdict_t verdict = {0};
    if (self->policy.sandboxed && place.aliases.count)
        policy_judge_path(self->arena, &self->policy, "read", &place, &verdict);
    if (verdict.decision != DECISION_ALLOW)
        return err_set(err,
                       "it leads to a file that the model may not read unasked; copy the text");
    const char *root = self->root;
    const char *real = place.real;
    bool is_visible = file_below(root, real) && !strstr(real + strlen(root), "/.");
    if (!(is_visible || text_ends(real, ".md")) || secret_is_at(real))
        return err_set(err, "it leads to a file that is hidden, outside the repository or likely "
                            "to hold secrets; link to a .md file, or copy the text");
    if (stat(real, &info) == 0 && !S_ISREG(info.st_mode))
        return err_set(err, "it is not a regular file");
    return regular_open(&(place_t){.real = real, .name = "it"}, &info, err);
}

/* Gives the file's text under a line with its path, or NULL if the file is blank. */
static int read_instructions(preparation_t *self, const char *path, const char **found, err_t *err)
{
    arena_t *arena = self->arena;
    int fd = open_instructions(self, path, err);
    if (fd < 0)
        return -1;
    size_t size_max = MIN(TOTAL_SIZE_MAX - self->size_read, FILE_SIZE_MAX);
    char *data = arena_alloc(arena, size_max + 1);
    ssize_t size = read(fd, data, size_max + 1);
    if (size < 0)
        err_errno(err, "Cannot read it");
    close(fd);
    if (size < 0)
        return -1;
    bool is_cut = size > (ssize_t)size_max;
    bytes_t content =
        regular_without_bom((bytes_t){data, is_cut ? text_floor(data, size_max) : (size_t)size});
    self->size_read += content.size;
    const char *text =
        text_replace(arena, text_repaired(arena, content.data, content.size), "\r\n", "\n");
    if (is_cut || !text_is_blank(text))
        *found = arena_printf(
            arena, "Instructions from %s:\n\n%s%s%s", text_repaired(arena, path, strlen(path)),
            text, text_ends(text, "\n") ? "" : "\n",
            is_cut ? "[The rest is too long to include. Read it in the file.]\n" : "");
    return 0;
}

/* A folder's AGENTS.md, or else its CLAUDE.md. One that exists but is unusable gets a notice. */
static const char *instructions_in(preparation_t *self, const char *folder)
{
    static const char *const names[] = {"AGENTS.md", "CLAUDE.md"};
    const char *text = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        const char *path = arena_printf(self->arena, "%s/%s", folder, names[i]);
        if (lstat(path, &(struct stat){0}) != 0 && errno == ENOENT)
            continue;
        err_t err;
        if (read_instructions(self, path, &text, &err) == 0)
            break;
        const char *notice =
            arena_printf(self->arena, "The model goes without %s: %s.", path, err.text);
        *LIST_PUSH(self->arena, &self->notices) =
            text_repaired(self->arena, notice, strlen(notice));
    }
    return text;
}

/* The instructions from the root down to the session's folder, or NULL if there are none. */
static const char *gather_instructions(preparation_t *self)
{
    if (!file_below(self->root, self->cwd))
        self->root = self->cwd;
    const char *all = NULL;
    /* Go upwards, so that the nearest files are the last to be cut for room. */
    for (const char *folder = self->cwd;; folder = file_parent(self->arena, folder)) {
        const char *text = instructions_in(self, folder);
        if (text)
            all = all ? arena_printf(self->arena, "%s\n%s", text, all) : text;
        if (strlen(folder) <= strlen(self->root))
            return all;
    }
}

/* That of mode `auto`, in which a command could have made the link. */
static policy_t policy_of(const preparation_t *self, const str_list_t *env)
{
    const work_t *work = self->work;
    policy_t policy = session_policy(self->arena, self->preparer->home, &work->session, env);
    policy.mode = MODE_AUTO;
    policy.rules = ruling_gather(self->arena, &work->session, &work->settings);
    policy.sandboxed = session_is_sandboxed(&work->session, &work->settings);
    policy.sandbox = work->settings.sandbox;
    return policy;
}

static int prepare(preparation_t *self, err_t *err)
{
    if (!file_real_folder(self->arena, self->cwd, err))
        return err_set(err, "%s; put it back, or start a new session in another folder", err->text);
    secrets_t secrets = {0};
    const char *text = NULL;
    if (self->root) {
        bool is_lost = self->secrets && vault_get(self->arena, self->preparer->home, self->secrets,
                                                  &secrets, err) != 0;
        self->policy = policy_of(self, &secrets.env);
        text = gather_instructions(self);
        /* Without the prompt's keys to mask, the text must not reach the log. */
        if (text && is_lost)
            return -1;
    }
    self->event.type = EVENT_TURN_PREPARED;
    self->event.turn_prepared.instructions = text ? redact_keys(self->arena, &secrets, text) : NULL;
    return 0;
}

static void inspect(void *context)
{
    preparation_t *self = context;
    err_t err;
    if (prepare(self, &err) == 0)
        return;
    self->notices.count = 0; /* the registry takes none for a turn that has ended */
    self->event.type = EVENT_TURN_ENDING;
    self->event.turn_ending = (turn_ending_event_t){
        TURN_FAILED, REASON_ERROR, text_repaired(self->arena, err.text, strlen(err.text))};
}

static void clear(void *context)
{
    preparation_t *self = context;
    file_remove_tree(home_output(self->arena, self->preparer->home, self->session));
    trash_destroy(home_sandbox(self->arena, self->preparer->home, self->session), &(err_t){0});
    self->event.type = EVENT_FILES_CLEARED;
}

static void on_reported(void *context, const envelope_t *in)
{
    preparation_t *self = context;
    /* Stale means that the turn was stopped, or prepared by an earlier instance. */
    if (in->msg.type == MSG_REFUSED && in->msg.refused.code != REFUSAL_STALE)
        log_line("the preparation of %s was refused: %s", self->id, in->msg.refused.reason);
    preparation_free(self);
}

static void on_inspected(void *context)
{
    preparation_t *self = context;
    msg_t msg = {MSG_REPORT, .report.session = self->session};
    *LIST_PUSH(self->arena, &msg.report.events) = self->event;
    LIST_EACH (text, &self->notices)
        *LIST_PUSH(self->arena, &msg.report.events) =
            (event_t){EVENT_NOTICE, .turn = self->event.turn, .notice = {*text}};
    peer_ask(self->preparer->peer, &self->report, NAME_REGISTRY, &msg, NULL, on_reported, self);
}

/* Returns NULL if this preparation is already in progress. */
static preparation_t *preparation_new(preparer_t *self, const work_t *work, int64_t turn)
{
    const session_t *session = &work->session;
    /* A turn is prepared again after each summary, which counts as a reply. */
    const char *id = arena_printf(self->peer->scratch, "%s.%" PRId64 ".%" PRId64, session->id, turn,
                                  session->run.replies);
    if (map_get(self->underway, id))
        return NULL;
    arena_t *arena = arena_new();
    preparation_t *preparation = arena_alloc(arena, sizeof *preparation);
    *preparation = (preparation_t){
        .arena = arena,
        .preparer = self,
        .id = arena_strdup(arena, id),
        .session = arena_strdup(arena, session->id),
        .cwd = arena_strdup(arena, session->cwd),
        .secrets = arena_strdup(arena, work->secrets),
        .work = session->instructed ? NULL : record_copy(arena, &kind_work, work),
        .root = session->instructed ? NULL : arena_strdup(arena, session_top(session)),
        .event.turn = turn,
    };
    map_put(self->underway, id, preparation);
    return preparation;
}

void preparer_consider(preparer_t *self, const work_t *work)
{
    const session_t *session = &work->session;
    const turn_t *turn = session_current(session);
    bool prepares = session_step_is_due(session, PREP_FOLDER);
    if (!prepares && !session_output_is_spent(session))
        return;
    preparation_t *preparation = preparation_new(self, work, prepares ? turn->turn : 0);
    if (preparation)
        worker_run(self->worker, prepares ? inspect : clear, on_inspected, preparation);
}

preparer_t *preparer_new(actor_t *actor)
{
    preparer_t *self = mem_alloc(sizeof *self);
    *self = (preparer_t){actor->peer, actor->home, worker_new(actor), map_new()};
    return self;
}

void preparer_destroy(preparer_t **self_p)
{
    preparer_t *self = *self_p;
    worker_destroy(&self->worker);
    map_destroy(&self->underway, preparation_free);
    free(self);
    *self_p = NULL;
}
