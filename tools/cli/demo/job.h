/* The demo at the terminal: a real job on a scripted model, with two of the host's processes killed
 * in the middle, and a check that fails once. It drives the host through troupe's own commands, as
 * a user would, and then checks what it claims. */
#pragma once

#include "tools/cli/demo/stage.h"

int demo_job(stage_t *self);
