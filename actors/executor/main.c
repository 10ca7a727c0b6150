/* The executor's program, which the supervisor starts, or `troupe executor` with these arguments:
 *
 *   --connect ENDPOINT NAME CAPACITY [KEY_FILE HOST_KEY]
 *
 * Such a standalone executor has no home and no lock, so only the broker's routing and the
 * registry's epochs keep two of one name apart. */
#include "actors/executor/executor.h"
#include "proto/base/clock.h"
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "store/home/remote_keys.h"

enum { ARGUMENT_ENDPOINT = 2, ARGUMENT_NAME, ARGUMENT_CAPACITY, ARGUMENT_KEY, ARGUMENT_HOST_KEY };
enum { EXIT_INTERRUPTED = 128 + SIGINT };

typedef struct {
    process_t process;
    actor_t actor;
    bus_t *bus;
    const char *endpoint;
    bool joined; /* this and `leaving`, as the user was last told */
    bool leaving;
    alarm_t absence;
} standalone_t;

/* A standalone executor has no home, so its store lasts only as long as the process. The folder is
 * removed at once, so that a crash leaves nothing behind. */
static store_t *open_own_store(arena_t *arena, err_t *err)
{
    const char *temporary = getenv("TMPDIR");
    char *folder =
        arena_printf(arena, "%s/troupe-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder)) {
        err_errno(err, "cannot make %s for a store (TMPDIR chooses where)", folder);
        return NULL;
    }
    store_t *store = store_open(folder, executor_behaviour.format, err);
    file_remove_tree(folder);
    return store;
}

static bus_t *open_bus(arena_t *arena, int argc, char **argv, err_t *err)
{
    const char *endpoint = argv[ARGUMENT_ENDPOINT], *name = argv[ARGUMENT_NAME];
    if (argc <= ARGUMENT_HOST_KEY)
        return bus_open(endpoint, name, NAME_EXECUTOR, err);
    key_file_t file;
    curve_key_t host;
    if (key_file_read(arena, argv[ARGUMENT_KEY], &file, err) != 0 ||
        key_parse(argv[ARGUMENT_HOST_KEY], &host, err) != 0)
        return NULL;
    return bus_open_remote(endpoint, name, NAME_EXECUTOR, &(curve_t){file.pair, host}, err);
}

static void say_absent(void *context)
{
    standalone_t *self = context;
    log_line("no host answers at %s; still trying", self->endpoint);
}

static void log_changes(standalone_t *self)
{
    peer_t *peer = self->actor.peer;
    if (peer->welcomed && !self->joined) {
        alarm_cancel(&self->absence);
        log_line("%s has joined the host at %s", peer->name, self->endpoint);
    } else if (self->joined && !peer->welcomed) {
        log_line("the connection is lost; trying again");
    }
    if (self->actor.leaving && !self->leaving && !actor_is_done(&self->actor))
        log_line("leaving after the model requests under way; Ctrl-C cuts them");
    self->joined = peer->welcomed;
    self->leaving = self->actor.leaving;
}

static int serve(standalone_t *self, err_t *err)
{
    peer_t *peer = self->actor.peer;
    peer_after(peer, &self->absence, 2 * SECOND_MS, say_absent, self);
    while (!actor_is_done(&self->actor) && !self->process.hurried) {
        if (actor_serve_batch(&self->actor, err) != 0)
            return -1;
        if (*peer->denial.text)
            return err_set(err, "%s", peer->denial.text);
        if (*peer->mismatch.text)
            return err_set(err, "%s", peer->mismatch.text);
        log_changes(self);
    }
    return 0;
}

static int run(standalone_t *self, int argc, char **argv, err_t *err)
{
    int64_t capacity = 0;
    if (argc <= ARGUMENT_CAPACITY ||
        !number_parse(argv[ARGUMENT_CAPACITY], 1, EXECUTOR_CAPACITY_MAX, &capacity))
        return err_set(err, "start this program with `troupe executor`");
    self->endpoint = argv[ARGUMENT_ENDPOINT];
    if (name_check_standalone(argv[ARGUMENT_NAME], err) != 0 ||
        !(self->actor.store = open_own_store(self->process.arena, err)) ||
        !(self->bus = open_bus(self->process.arena, argc, argv, err)))
        return -1;
    bus_peer(self->bus)->capacity = capacity;
    return actor_start_on(&self->actor, self->bus, &executor_behaviour, err) == 0 ? serve(self, err)
                                                                                  : -1;
}

int main(int argc, char **argv)
{
    if (argc < 2 || !text_equal(argv[1], OPTION_CONNECT))
        return actor_main(argc, argv, &executor_behaviour);
    err_t err;
    standalone_t self = {.actor.process = &self.process};
    process_start_standalone(&self.process);
    int result = run(&self, argc, argv, &err);
    alarm_cancel(&self.absence);
    actor_stop(&self.actor);
    bus_close(&self.bus);
    store_close(&self.actor.store);
    int status = process_end(&self.process, result == 0 ? NULL : &err);
    return self.process.hurried ? EXIT_INTERRUPTED : status;
}
