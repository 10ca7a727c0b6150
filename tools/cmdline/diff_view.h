/* A diff at a terminal. */
#pragma once

/* Shows a unified diff, or the lines of --stat, escaped and in colour. It goes through $PAGER, or
 * else `less`, and this returns once that has ended. With no pager it is added to the results. */
void diff_view_show(const char *diff);
