/* The model's tools. One table, tools.def, says how each is described, what input it takes, who
 * runs it and how it is shown. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

/* The tools of MCP servers are not in the table. Their names start so. */
#define TOOL_MCP_PREFIX "mcp__"

/* What every model API takes in a tool's name. */
#define TOOL_NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
enum { TOOL_NAME_SIZE_MAX = 64 };

/* What sort of thing a tool does, as ACP sorts them. One that reads, searches or fetches must
 * change nothing. */
typedef enum { ACT_OTHER, ACT_READ, ACT_SEARCH, ACT_FETCH, ACT_EDIT, ACT_EXECUTE, ACT_THINK } act_t;

/* What a parameter may be: its JSON schema, the same in words, and the test for it. */
typedef struct {
    const char *schema;
    const char *words;
    bool (*fits)(json_object *value);
} form_t;

typedef struct {
    const char *name;
    const form_t *form;
    presence_t presence;
    const char *description; /* NULL for one of other agents that is taken, but not offered */
} param_t;

typedef struct {
    const char *name;
    role_t owner; /* the registry, if it has no effect on the machine */
    act_t act;
    const char *title;     /* what an editor shows before the subject; NULL for the name alone */
    const char *ruled_as;  /* another tool, whose rules cover this one too */
    const char *hooked_as; /* Claude Code's name for it, by which hooks know it */
    const char *new_text;  /* of an edit: the parameter that has it */
    bool side_by_side;     /* with others of its own name */
    bool needs_a_person;
    bool when_deferred; /* it is offered in place of MCP servers' tools, once those are many */
    const char *description;
    const param_t *params; /* the first is its subject; NULL for none */
} tool_t;

/* The place of a tool's row in the table, or -1. */
int tool_index(const char *name);

/* For an MCP server's tool, or an unknown one, a row that has nothing but its owner. */
NEVER_NULL const tool_t *tool_named(const char *name);

/* Whether the name has the form of an MCP server's tool's. */
bool tool_is_served(const char *name);

/* The built-in tools that every session has. */
str_list_t tool_names(arena_t *arena);

/* The name by which hooks know a tool. An MCP server's has its own. */
NEVER_NULL const char *tool_hook_name(const char *name);

/* True if it changes nothing, so that it may run beside others and be run again. */
bool tool_only_reads(const char *name);

/* Whether a call can change files, by itself or through a subagent. */
bool tool_may_write(const char *name);

bool tool_runs_beside(const char *name, const char *other);

/* Whether a logged input has what the tool needs, each in its form. It may have other keys too, as
 * a hosted agent's or an older one may. */
bool tool_input_fits(const char *name, json_object *input);

/* The `tools` of a `context` event. */
NEVER_NULL const char *tool_catalog(bool unattended, bool deferred);

/* The tools of a catalog, and then those of another, which may be NULL. */
NEVER_NULL const char *tool_catalogs_joined(arena_t *arena, const char *one, const char *other);

/* The first parameter of a call, if its tool has a row and that is a string; otherwise NULL. */
const char *tool_first_param(const char *name, json_object *input);

/* What a call is about, on one line: its command, path, pattern or input. "" if there is no such
 * thing. */
NEVER_NULL const char *tool_subject(arena_t *arena, const char *name, json_object *input);

enum { BASH_TIMEOUT_S = 120, READ_LINE_COUNT = 2000 };

/* What the model is told of a call whose effect may or may not have happened. */
#define OUTCOME_UNKNOWN                                                                            \
    "This call was interrupted, and its outcome is unknown: it may have had all, some or none of " \
    "its effect. Check before you repeat it."
#define OUTCOME_UNATTENDED                                                                         \
    "This call needs the user's permission, and nobody is there to give it. "                      \
    "Go on without it if you can, and say at the end what was left undone."
#define OUTCOME_CANCELLED "This call was cancelled before it started, and had no effect."
