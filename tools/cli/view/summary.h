/* How a session's summary looks at a terminal. */
#pragma once

#include "tools/client/sessions/summary.h"
#include "tools/cmdline/output.h"

/* For a session's state, a turn's status or a check's verdict. */
style_t summary_style(const char *state);
