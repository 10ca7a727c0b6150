/* One session from its first prompt to `rm`: what its user did, and what must follow from that. */
#pragma once

#include "tests/soak/rig.h"

/* The exit status of a check that fails, which tells it from one that was cut. */
enum { SCRIPT_FAILS = 9 };

typedef enum { STEP_COMMAND, STEP_TASK, STEP_WRITE, STEP_MCP, STEP_HOSTED } step_kind_t;

/* Something that a prompt asks for, and that leaves a trace outside the host each time it is done.
 * The mark is its call's id, the name of its file, and part of its trace. */
typedef struct {
    step_kind_t kind;
    const char *mark;
} step_t;

typedef struct {
    const char *mark; /* its key, which its last reply says too */
    int64_t turn;     /* as the host acknowledged it */
    bool checked;     /* it has a check, which passes in the second round */
    bool stopped;
    LIST_OF(step_t) steps;
} prompt_t;

typedef LIST_OF(json_object *) event_list_t;

typedef struct {
    const char *name;
    const char *id;
    const char *repository;
    bool worktree;
    bool hosted;
    bool asks;
    bool unsandboxed;
    int mark_count;
    LIST_OF(prompt_t) prompts;
    str_list_t files; /* those that must be in its folder now, in order */
    const char *log;  /* as it was last read */
    event_list_t events;
} story_t;

/* Plays one user's stories, until `calm` is set. */
void stories_play(void);
