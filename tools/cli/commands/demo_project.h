/* What `troupe demo` works on: a project in plain sh with a failing test, and its model's script.
 */
#pragma once

#include "proto/base/arena.h"
#include "proto/base/err.h"

/* All relative to the demo's folder. */
#define DEMO_SCRIPT "script.json"
#define DEMO_PROJECT "project"
#define DEMO_RELEASES DEMO_PROJECT "/releases.log" /* a line for each start of the last command */
#define DEMO_GO_ON "go-on"                         /* that command waits for this file */

#define DEMO_PROMPT "Fix the failing test, then release."

int demo_project_write(arena_t *arena, const char *folder, err_t *err);
