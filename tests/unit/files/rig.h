/* The real files actor, store and workers in the test's process, with the test for a registry.
 * The workspace is test_path(""). */
#pragma once

#include "proto/wire/types.h"
#include "tests/support/pluck.h"

/* The key that the actor is to mask. */
#define RIG_KEY "sk-0123456789abcdef"

/* A session with one call that is due. Unless they are given, its id is "s", the call is "c1" and
 * has started, and the mode is auto. */
typedef struct {
    const char *name;
    const char *input;
    const char *session;
    const char *call;
    call_phase_t phase;
    session_mode_t mode;
    const char *deny;
    bool ending;
    int64_t room;
} offer_t;

/* A start finds the store that the last one left. */
void rig_start(void);
void rig_stop(void);

/* Gives the actor these sessions in one page. One with no `name` has no call left. */
void rig_offer(const offer_t *offers, size_t count);
void rig_tell(const work_t *work);

/* Runs the actor until it reports an event, of any session. */
event_t rig_await(void);

/* Offers a call, awaits its event, and then takes the call away. */
event_t rig_call(offer_t offer);

/* The same from a test_json template, for the `tool.finished`. */
#define CALL(name, ...) rig_call((offer_t){name, .input = test_json(__VA_ARGS__)}).tool_finished

#define ASSERT_OK(result) rig_check(result, RESULT_OK, "", __FILE__, __LINE__)
#define ASSERT_ERROR(result, part) rig_check(result, RESULT_ERROR, part, __FILE__, __LINE__)

/* Gives the output. */
const char *rig_check(tool_finished_event_t result, result_t status, const char *part,
                      const char *file, int line);

/* Makes a call that has 1 KiB for its result, checks that it keeps to that, and gives its output.
 */
const char *rig_call_in_little_room(const char *name, const char *input);

size_t rig_ledger_count(void);

/* The names in a folder, hidden ones too, with spaces between. */
const char *rig_listing(const char *folder);
