/* The C types of all records, events and messages, made from {apis,records,events,messages}.def:
 *
 *   ENUM(x, ...)          x_t, and kind_x
 *   RECORD(x, ...)        x_t and x_list_t, and their kinds
 *   EVENT(X, x, ...)      EVENT_X, and the member x of event_t, whose type is x_event_t
 *   MESSAGE(X, x, ...)    MSG_X, and the member x of msg_t, whose type is x_msg_t
 *
 * FIELD_AS is for a member whose stored key is another word than its name in C. */
#pragma once

#include "proto/codec/schema.h"
#include "proto/wire/limits.h"

/* clang-format off */
/* What is done for a turn before its model or hosted agent gets the prompt:
 * STEP(constant, key, the role that does it, the event that ends it, the steps that it follows).
 * A turn has the set of those that are pending, which is stored as a flag under each one's key. */
#define PREPARATION_STEPS(STEP) \
    STEP(PREP_FOLDER, "prepare",  ROLE_FILES,     EVENT_TURN_PREPARED,  1U << PREP_SETUP) \
    STEP(PREP_POINT,  "unsaved",  ROLE_WORKSPACE, EVENT_TURN_SAVED,     1U << PREP_SETUP) \
    STEP(PREP_TOOLS,  "unlisted", ROLE_MCP,       EVENT_TOOLS_LISTED,   1U << PREP_SETUP | 1U << PREP_FOLDER) \
    STEP(PREP_SETUP,  "unready",  ROLE_REGISTRY,  EVENT_WORKTREE_READY, 0)
#define AS_CONSTANT(constant, ...) constant,
typedef enum { PREPARATION_STEPS(AS_CONSTANT) PREP_COUNT } prep_step_t;

#define PREPARATION_SET(name) bool name[PREP_COUNT];
#define FIELD AS_MEMBER
#define FIELD_AS AS_KEYED_MEMBER
#define VALUE(constant, name, ...) constant,
#define ENUM(name, ...) \
    typedef enum { name##_none, __VA_ARGS__ } name##_t; \
    extern const kind_t kind_##name;
#define RECORD(name, ...) \
    typedef struct { __VA_ARGS__ } name##_t; \
    typedef LIST_OF(name##_t) name##_list_t; \
    extern const kind_t kind_##name, kind_##name##_list;
#include "proto/wire/apis.def"
#include "proto/wire/records.def"

#define EVENT(NAME, member, name, traits, ...) typedef struct { __VA_ARGS__ } member##_event_t;
#include "proto/wire/events.def"
#undef EVENT

typedef enum {
    EVENT_UNKNOWN,
#define EVENT(NAME, ...) EVENT_##NAME,
#include "proto/wire/events.def"
#undef EVENT
    EVENT_COUNT
} event_type_t;

/* What a type of event means to the host, as its row says. With no trait, only the registry
 * appends it, a fork leaves it out, and it wakes every role that has work in its session. */
typedef enum {
    BY_EXECUTOR    = 1 << 0,  /* the executor that has the turn may append it */
    BY_CAPABILITY  = 1 << 1,  /* a capability may */
    BY_HOSTED      = 1 << 2,  /* `agents` may, for a hosted agent */
    FORKED         = 1 << 3,  /* a fork or an import copies it */
    WAKES_NOBODY   = 1 << 4,  /* it changes no role's work */
    MID_TURN       = 1 << 5,  /* it wakes neither the coordinator nor the workspace */
    ENDS_SERVERS   = 1 << 6,  /* it wakes `mcp` even between turns, to stop the session's servers */
    ENDS_LEASE     = 1 << 7,  /* it may take the turn from its executor, whose time is counted */
    COUNTS_TIME    = 1 << 8,  /* it shows that the executor has been working */
    ENDS_WORK      = 1 << 9,  /* after it, the secrets kept for a wake-up may be needless */
    ENDS_OPERATION = 1 << 10, /* it ends the need for the secrets of a rewind, merge or deletion */
    NEVER_STORED   = 1 << 11, /* it is only sent to followers */
} event_trait_t;

#define EVENT_COMMON_FIELDS(F) \
    F(event_type, type,    REQUIRED) \
    F(int64,      seq,     OPTIONAL) \
    F(int64,      time,    OPTIONAL) \
    F(str,        session, OPTIONAL) \
    F(int64,      turn,    OPTIONAL) \
    F(int64,      away_ms, OPTIONAL) /* since the last event, time that its turn did not work */ \
    F(flag,       copied,  OPTIONAL) /* from another session, where it has been heard and paid for */

typedef struct {
    EVENT_COMMON_FIELDS(AS_MEMBER)
    union {
#define EVENT(NAME, member, ...) member##_event_t member;
#include "proto/wire/events.def"
#undef EVENT
    };
} event_t;
typedef LIST_OF(event_t) event_list_t;
extern const kind_t kind_event_type, kind_event, kind_event_list;

/* Whether the event has any of these traits. */
bool event_is(const event_t *event, unsigned traits);

#define MESSAGE(NAME, member, ...) typedef struct { __VA_ARGS__ } member##_msg_t;
#include "proto/wire/messages.def"
#undef MESSAGE
#undef RECORD
#undef ENUM

#define ENUM(...)
#define RECORD(...)
typedef enum {
    MSG_UNKNOWN,
#define MESSAGE(NAME, ...) MSG_##NAME,
#include "proto/wire/messages.def"
#undef MESSAGE
    MSG_COUNT
} msg_type_t;

typedef struct {
    msg_type_t type;
    union {
#define MESSAGE(NAME, member, ...) member##_msg_t member;
#include "proto/wire/messages.def"
#undef MESSAGE
    };
} msg_t;
#undef RECORD
#undef ENUM
#undef VALUE
#undef FIELD_AS
#undef FIELD
#undef PREPARATION_SET
/* clang-format on */

/* kind_msg describes a body, which has no `type`: that travels in the header. */
extern const kind_t kind_msg_type, kind_msg;

/* The words that the host knows as a prompt's `origin`, as a prompt, and as an answer. */
#define ORIGIN_USER "user"
#define ORIGIN_TASK "task"
#define ORIGIN_ANSWER "answer"
#define ORIGIN_AGENT "agent"
#define ORIGIN_CHECK "check"
#define ORIGIN_MERGE "merge"
#define COMPACT_PROMPT "/compact"
#define ANSWER_ALLOW "allow"
#define ANSWER_SESSION "session"
#define ANSWER_ALWAYS "always"
#define ANSWER_DENY "deny"

/* How the workspace's notice of a failed restore point starts. The registry takes the cause from
 * after the first colon. */
#define NOTICE_NO_POINT "No restore point could be taken"

/* The roles of the host's processes, which are also their names, but for the executors. */
#define NAME_CLIENT "client" /* how the name of each of troupe's clients starts */
#define NAME_BROKER "broker"
#define NAME_SUPERVISOR "supervisor"
#define NAME_PLUGINS "plugins"
#define NAME_EXECUTOR "executor"
#define NAME_REGISTRY "registry"
#define NAME_COORDINATOR "coordinator"
#define NAME_FILES "files"
#define NAME_SHELL "shell"
#define NAME_AGENTS "agents"
#define NAME_MCP "mcp"
#define NAME_HOOKS "hooks"
#define NAME_WORKSPACE "workspace"
