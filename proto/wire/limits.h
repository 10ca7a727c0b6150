/* The bounds that more than one process must agree on. */
#pragma once

#include "proto/base/mem.h"

enum {
    /* Changes only when old peers cannot go on. */
    WIRE_VERSION = 1,

    /* A prompt with its attachments, an image from a tool, a model's reply. */
    CONTENT_SIZE_MAX = 32 * MIB,
    /* Room for that content in base64, or escaped as JSON, and for what travels with it. */
    FRAME_SIZE_MAX = 8 * CONTENT_SIZE_MAX,

    /* A tool's text, to the model and the log; a command's output on disk. */
    RESULT_SIZE_MAX = 50 * KIB,
    OUTPUT_SIZE_MAX = 64 * MIB,

    /* Of a file in a restore point, and of one that git does not track. */
    POINT_FILE_SIZE_MAX = 128 * MIB,
    POINT_UNTRACKED_SIZE_MAX = 16 * MIB,

    RANDOM_KEY_SIZE = 24, /* of the key by which a receiver recognises a client's repeat */
    NAME_SIZE_MAX = 100,
    QUEUED_COUNT_MAX = 1000, /* of a session's prompts, with the steers that wait */
    RULE_COUNT_MAX = 1000,   /* of a session's `allow` rules, and of its `deny` rules */
    TASK_COUNT_MAX = 1000,   /* of a session's running tasks and commands that left strays */
    REWOUND_COUNT_MAX = 256, /* separate runs of rewound turns in one session */
    REPLY_CALL_COUNT_MAX = 256,
    DUE_CALL_COUNT_MAX = 32, /* of a reply's calls that run side by side */

    /* How many turns an executor says that it can run at once. */
    EXECUTOR_CAPACITY_DEFAULT = 1000,
    EXECUTOR_CAPACITY_MAX = 100000,

    /* Subagents: how many a session has at work, and how many levels of them there are. */
    AGENT_COUNT_MAX = 16,
    AGENT_DEPTH_MAX = 2,

    /* Of a turn's interruptions with no `message.ended` between them. One more fails the turn. */
    INTERRUPTION_COUNT_MAX = 4,
    /* Of failed model requests in a row, unless an outage is being waited out. */
    MODEL_TRY_COUNT_MAX = 8,

    /* After a stop: from TERM to KILL, and until started calls are given up as unknown. */
    KILL_GRACE_MS = 2000,
    ENDING_GRACE_MS = 4000,

    /* A process that misses this many probes in a row counts as dead. */
    PROBE_EVERY_MS = 2500,
    PROBE_MISS_COUNT_MAX = 4,
};
