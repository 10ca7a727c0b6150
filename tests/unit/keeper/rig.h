/* What the keeper's tests share: a home, and the library's watch on its keepers. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "tests/support/support.h"

#define UNTIL_GO "until [ -e go ]; do sleep 0.02; done"
/* Ignores TERM, in a session of its own. */
#define STUBBORN "setsid sh -c 'trap \"\" TERM; echo $$ > stubborn; exec sleep 99' &"

extern home_t home;
extern keepers_t *keepers;
extern claim_t told; /* how the command stood when its owner was last told of a change */
extern err_t err;

void set_up(void);
void tear_down(void);

/* Closes the library and opens it again, as a crash of the actor would. */
void reopen(void);

/* It runs in the test's folder, and prints to out/put. */
command_spec_t bash(const char *script);
void start(const char *id, command_spec_t spec);

/* These give `told`: after one turn of the loop; once it has this phase; and once this command,
 * which is started with the id "a", is over. */
claim_t run_loop(void);
claim_t told_of(claim_phase_t phase);
claim_t run(command_spec_t spec);

/* The letter of /proc/PID/stat; Z also if there is no such process. */
char state_of(pid_t pid);
bool is_gone(pid_t pid);
