/* A whole host in one process: the real handlers of the registry, the coordinator, two executors
 * and the capabilities, on real LMDB, over a simulated network, clock, model and keepers. A seed
 * decides everything that happens, so a failure is replayed by its seed.
 *
 *   world.c          the clock, and the run of one schedule
 *   node.c           the actors' batches, crashes and restarts
 *   faults.c         what goes wrong, and when
 *   network.c        stands in for the broker
 *   model.c          stands in for HTTP and the model
 *   keepers.c        stands in for the keepers
 *   connections.c    stands in for the proxies
 *   machine.c        stands in for the machine
 *   git/             stands in for git and the files
 *   streams/         MCP servers, hosted agents and plugins
 *   hooks.c          the user's hooks
 *   notifications.c  the user's notifier
 *   user.c           the user, who prompts, answers, stops and follows
 *   forks.c          the user's forks, and their deletion
 *   workspace.c      the user's rewinds and merges
 *   rewrites.c       the user's `gc`, which rewrites stores
 *   oracle/          the guarantees for turns, replies and calls
 *   edits.c          the guarantees for restore points, rewinds and worktrees
 *   jobs.c           the guarantees for set-ups and checks
 *   merges.c         the guarantees for merges */
#pragma once

#include "actors/runtime/actor.h"
#include "proto/base/map.h"

enum { SESSION_COUNT = 3, SIM_NODE_COUNT_MAX = 64 };

typedef enum { COMMIT_SOUND, CRASH_BEFORE_COMMIT, CRASH_AFTER_COMMIT, COMMIT_FAILS } commit_fault_t;

/* One process. A dead one's slot is used again. */
typedef struct {
    actor_t actor;
    const behaviour_t *behaviour; /* NULL for the user */
    const char *name;
    const char *instance;
    bool alive;
    bool frozen;
    bool zombie;          /* a later instance has its name, and it has not been told */
    commit_fault_t fault; /* of its next commit that writes */
    zlistx_t *inbox;
    zlistx_t *callbacks; /* callbacks from its edges, for its next batch */
} node_t;

typedef struct {
    uint64_t seed;
    uint64_t random;
    bool tracing;
    arena_t *arena;
    home_t home;
    alarms_t alarms;  /* its now_ms is the world's clock */
    map_t *pending;   /* the calls of world_after that are still to come */
    bool stormy;      /* faults are happening */
    int boot;         /* how many times the machine has restarted */
    int state_losses; /* reboots and failed commits, which can cost an actor what it had learnt */
    int failed_mcp_commits;
    int64_t serial;
    node_t nodes[SIM_NODE_COUNT_MAX];
    node_t *running;
} world_t;

extern world_t world;

/* How often each thing happened, over all schedules: proof that the simulation reaches it. */
/* clang-format off */
#define TALLIES(X) \
    X(crashes_before_commit) X(crashes_after_commit) X(failed_commits) X(reboots) \
    X(zombies) X(gentle_restarts) X(dropped) X(repeated) X(rewrites) X(rewrites_cut) \
    X(completed) X(stopped) X(interrupted) X(answered) \
    X(commands) X(unknown) X(wake_ups) X(retries) \
    X(previews) X(steers) X(pauses) X(unfinished) X(refusals) X(loops) X(fallbacks) \
    X(subagents) X(compactions) X(end_points) X(rewinds) X(merges) X(out_of_budget) X(forks) \
    X(git_jobs_cut) X(failed_gits) X(files_rewound) X(rewinds_undone) \
    X(worktrees_removed) X(worktrees_kept) \
    X(confined) X(hosts_allowed) X(hosts_refused) X(task_hosts) X(session_rules) \
    X(setups) X(rounds) X(checks_passed) X(checks_stopped) X(jobs_stuck) X(scripts_lost) \
    X(merges_checked) X(conflicts_settled) X(forked_worktrees) \
    X(hooks) X(hook_blocks) X(hooks_lost) X(notifications) X(jobs_followed) \
    X(server_calls) X(server_calls_lost) X(forms_filled) X(later_rounds) X(plugin_events) \
    X(hosted_turns) X(agent_permissions) X(agents_continued) X(agents_given_up) \
    X(streams_resumed)
/* clang-format on */
#define AS_TALLY(name) long name;
typedef struct {
    TALLIES(AS_TALLY)
} tally_t;
extern tally_t tally;

/* Declares __wrap_NAME, which the product calls in place of its own function, and __real_NAME.
 * CMakeLists.txt tells the linker of each name that starts a line this way. */
#define WRAPPER(name) __typeof__(name) __real_##name, __wrap_##name

/* world.c */

/* Runs one schedule to its end, or fails the test. Gives the simulated time that it took. */
int64_t sim_run(uint64_t seed, bool tracing);

/* Both draw from the seed. roll gives a number from 0 to bound - 1. */
int64_t roll(int64_t bound);
bool chance(int percent);

/* Calls back at a later simulated time, outside any actor's batch. */
void world_after(int64_t delay_ms, alarm_fn *ring, void *context);

/* Prints a line if the schedule is being replayed. */
PRINTF_LIKE(1) void trace(const char *format, ...);

/* Fails the test, and names the seed. */
PRINTF_LIKE(1) _Noreturn void violated(const char *format, ...);
#define DEMAND(condition, ...) ((condition) ? (void)0 : violated(__VA_ARGS__))

/* node.c */

node_t *node_start(const char *name, const behaviour_t *behaviour);

/* The living, latest instance of a name, or NULL. */
node_t *node_named(const char *name);

/* Loses all that is not committed. Unless it is a zombie, a successor starts after a moment. */
void node_crash(node_t *node);
void node_free(node_t *node);

/* Crashes the running node on the spot. */
_Noreturn void node_die(void);

/* Calls back in the node's next batch, if that instance lives to have one. */
void node_post(node_t *node, alarm_fn *call, void *context);

/* How long until the node has something to do; -1 for never. */
int64_t node_wait_ms(node_t *node);
void node_run_batch(node_t *node);

/* network.c */

void network_join(node_t *node);
void network_send(void *link);
void network_lose_all(void);
void network_restart_broker(void);

/* faults.c */

/* Starts the storm, which is the time in which faults happen. */
void faults_begin(void);

/* The node's next commit that writes will fail, or the node will crash just before or after it. */
void faults_spoil_commit(node_t *node);
void faults_hang(node_t *node, int64_t duration_ms);
void faults_ask_to_leave(node_t *node);

/* rewrites.c */

void rewrites_start(peer_t *peer);

/* model.c */

typedef struct {
    const char *instance; /* that asked */
    int64_t asked_after;  /* the log's head then */
    const char *text;
    str_list_t heard; /* the earlier replies that its request held */
} sim_reply_t;

/* The reply whose text starts this way, or NULL. */
const sim_reply_t *model_reply(const char *text);

/* Gives the text of a new reply that comes from elsewhere than the model. */
const char *model_add_reply(const char *instance, const char *words);
void model_reset(void);

/* keepers.c */

typedef struct {
    bool started;
    bool lost; /* its keeper was killed, or the machine went down */
    bool running;
    int code; /* with which it has exited */
} sim_effect_t;

/* What has really become of the command with this id, whatever the log says. */
sim_effect_t keepers_effect(const char *id);

/* The value of world.boot that the ledger of a started call or script names; -1 if it names none.
 */
int keepers_boot_number(const char *ledger);

void keepers_kill_one(void);
void keepers_reboot(void);
bool keepers_are_gone(void);
void keepers_reset(void);

/* user.c */

void user_start(void);
bool user_is_done(void);
void user_stop(void);

/* forks.c */

void forks_make(peer_t *peer, const session_t *source);
bool forks_are_done(void);

/* workspace.c */

/* The name of the session that works in a repository. */
#define VERSIONED_NAME "versioned"

/* The user rewinds or merges, unless an earlier request is unanswered. */
void workspace_ask(peer_t *peer, const session_t *state, settings_t settings, secrets_t secrets);
bool workspace_is_done(void);

/* Judges an event by its session's log so far. */
void workspace_judge(const event_list_t *log, const event_t *event);

/* edits.c */

/* The user writes a line where the session works, once a turn has begun there. */
void edits_make_by_user(void);

/* Judges an event by its session's log so far; and the restore points when all is over. */
void edits_judge(const event_list_t *log, const event_t *event);
void edits_check_end(void);
void edits_reset(void);

/* connections.c */

/* Judges an event by its session's log so far. */
void connections_judge(const event_list_t *log, const event_t *event);

/* hooks.c */

hook_list_t hooks_settings(void);
hook_command_list_t hooks_commands(void);

/* A hook starts with this input, and chooses its answer. */
void hooks_begin(const char *id, const char *input);

/* What the hook with this file of output has printed; "" if the file is no hook's. */
const char *hooks_output(const char *path);

/* Judges an event by its session's log so far, and a request to the model. */
void hooks_judge(const event_list_t *log, const event_t *event);
void hooks_check_request(bytes_t body);
bool hooks_are_done(void);
void hooks_reset(void);

/* jobs.c. Each takes a session's log so far. */

void jobs_judge(const event_list_t *log, const event_t *event);
void jobs_check_effect(const event_list_t *log, const char *script);

/* The job whose round awaits its check, or 0. */
int64_t jobs_awaiting_check(const event_list_t *log);
bool jobs_are_done(const event_list_t *log);

/* merges.c */

void merges_judge(const event_list_t *log, const event_t *event);
bool merges_are_done(const event_list_t *log);
void merges_reset(void);

/* The turn that settles a conflict, if this stop is for its merge; or 0. */
int64_t merges_turn_stopped(const event_list_t *log, const stop_event_t *stop);

/* notifications.c */

/* What the id of a notifier's claim has in it. */
#define NOTIFIER_INFIX "-notify-"

/* Whether the schedule has a notifier; and whether its user's followers are attentive. */
bool notifications_are_on(void);
bool notifications_are_followed(void);

/* The notifier starts under this id. */
void notifications_begin(const char *id);

/* Judges an event by its session's log so far. */
void notifications_judge(const event_list_t *log, const event_t *event);
bool notifications_are_done(void);
void notifications_reset(void);

/* oracle/oracle.c */

void oracle_start(void);

/* After each commit of the registry: reads and judges what is new in its log. */
void oracle_read(store_t *store);

int64_t oracle_head(void);

/* The saved events of a session. */
const event_list_t *oracle_events(const char *session);

/* NULL until the log has the event. In a fork's log it comes after the copied events. */
const session_created_event_t *creation_of(const event_list_t *log);

/* The first prompt of a turn, which must be in the log. */
const event_t *prompt_of(const event_list_t *log, int64_t turn);

/* Whether no session has anything open. */
bool oracle_is_at_rest(void);

bool oracle_is_stopped_or_ended(const char *session, int64_t turn);

/* Whether the turn has been stopped, or is ending or has ended for another cause. */
bool oracle_is_cut(const char *session, int64_t turn);

/* A command is about to start under this id. */
void oracle_check_effect(const char *id);
void oracle_stop(void);
