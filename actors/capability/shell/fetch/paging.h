/* A page's text, a part for each call. A long text is saved with the session's output, and its
 * later parts come from that copy, so they fit together though the page changes. These block. */
#pragma once

#include "actors/capability/lib/job/capability.h"

size_t paging_offset(const job_t *job);

/* The result for the text that has just been fetched for the call's `url`. */
tool_finished_event_t paging_fresh(const job_t *job, const char *url, const char *text);

/* The same from the copy. It has no status if there is no copy, or the call is for the start. */
tool_finished_event_t paging_saved(const job_t *job, const char *url);

/* Whether the call is for a later part, of which there is a copy. */
bool paging_has_saved(const job_t *job, const char *url);
