#include "actors/capability/files/prepare.h"

#include "actors/capability/files/regular.h"
#include "actors/capability/lib/policy/resolve.h"
#include "actors/capability/lib/policy/secret.h"
#include "actors/runtime/worker.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/session/session.h"
#include "store/config/redact.h"
#include "store/home/vault.h"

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
    const char *root;    /* NULL if the session has had its instructions */
    event_t event;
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
static int open_instructions(arena_t *arena, const char *root, const char *path)
{
    err_t ignored;
    struct stat info;
    const char *real = resolve_real(arena, "/", path, &ignored);
    bool is_fit = real && (text_ends(real, ".md") ||
                           (resolve_below(root, real) && !strstr(real + strlen(root), "/.")));
    if (!is_fit || secret_is_at(real))
        return -1;
    return regular_open(&(place_t){.real = real, .name = path}, &info, &ignored);
}

/* The file's text under a line with its path, or NULL if the file is blank. */
static const char *read_instructions(arena_t *arena, int fd, const char *path, size_t *room)
{
    size_t size_max = MIN(*room, FILE_SIZE_MAX);
    char *data = arena_alloc(arena, size_max + 1);
    ssize_t size = read(fd, data, size_max + 1);
    bool is_cut = size > (ssize_t)size_max;
    bytes_t content = regular_without_bom(
        (bytes_t){data, is_cut ? text_floor(data, size_max) : (size_t)MAX(size, 0)});
    *room -= content.size;
    const char *text =
        text_replace(arena, text_repaired(arena, content.data, content.size), "\r\n", "\n");
    if (!is_cut && text_is_blank(text))
        return NULL;
    return arena_printf(arena, "Instructions from %s:\n\n%s%s%s",
                        text_repaired(arena, path, strlen(path)), text,
                        text_ends(text, "\n") ? "" : "\n",
                        is_cut ? "[The rest is too long to include. Read it in the file.]\n" : "");
}

static const char *instructions_in(arena_t *arena, const char *root, const char *folder,
                                   size_t *room)
{
    static const char *const names[] = {"AGENTS.md", "CLAUDE.md"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        const char *path = arena_printf(arena, "%s/%s", folder, names[i]);
        int fd = open_instructions(arena, root, path);
        if (fd >= 0) {
            const char *text = read_instructions(arena, fd, path, room);
            close(fd);
            return text;
        }
    }
    return NULL;
}

/* The instructions from `root` down to `folder`, each under a line with its path. NULL if none. */
static const char *gather_instructions(arena_t *arena, const char *root, const char *folder)
{
    root = resolve_below(root, folder) ? root : folder;
    const char *all = NULL;
    size_t room = TOTAL_SIZE_MAX;
    /* Go upwards, so that the nearest files are the last to be cut for room. */
    for (;; folder = file_parent(arena, folder)) {
        const char *text = instructions_in(arena, root, folder, &room);
        if (text)
            all = all ? arena_printf(arena, "%s\n%s", text, all) : text;
        if (strlen(folder) <= strlen(root))
            return all;
    }
}

static const char *instructions_of(const preparation_t *self)
{
    const char *text = gather_instructions(self->arena, self->root, self->cwd);
    secrets_t secrets;
    if (text &&
        vault_get(self->arena, self->preparer->home, self->secrets, &secrets, &(err_t){0}) == 0)
        return redact_keys(self->arena, &secrets, text);
    return text;
}

static void inspect(void *context)
{
    preparation_t *self = context;
    err_t err;
    if (file_real_folder(self->arena, self->cwd, &err)) {
        self->event.type = EVENT_TURN_PREPARED;
        self->event.turn_prepared.instructions = self->root ? instructions_of(self) : NULL;
        return;
    }
    self->event.type = EVENT_TURN_ENDING;
    self->event.turn_ending = (turn_ending_event_t){
        TURN_FAILED, REASON_ERROR,
        arena_printf(self->arena, "%s; put it back, or start a new session in another folder",
                     err.text)};
}

static void clear(void *context)
{
    preparation_t *self = context;
    file_remove_tree(home_output(self->arena, self->preparer->home, self->session));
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
    msg_t msg = {MSG_REPORT, .report = {self->session, LIST_ONE(&self->event)}};
    peer_ask(self->preparer->peer, &self->report, NAME_REGISTRY, &msg, NULL, on_reported, self);
}

/* Returns NULL if this preparation is already in progress. */
static preparation_t *preparation_new(preparer_t *self, const work_t *work, int64_t turn)
{
    const session_t *session = &work->session;
    const char *id = arena_printf(self->peer->scratch, "%s.%" PRId64, session->id, turn);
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
    bool prepares = turn && turn->prepare && !session_is_ending(session);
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
