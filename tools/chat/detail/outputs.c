#include "tools/chat/detail/outputs.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"
#include "proto/os/plain.h"
#include "tools/chat/term/excerpt.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { FILE_SIZE_MAX = 4 * MIB };

static void forget(output_t *output)
{
    free(output->title);
    free(output->finished);
}

void outputs_keep(outputs_t *self, const open_call_t *call, const event_t *finished)
{
    output_t *output = &self->kept[self->count++ % OUTPUTS_COUNT_MAX];
    forget(output);
    event_t text_only = *finished;
    text_only.tool_finished.attachments = (attachment_list_t){0};
    *output = (output_t){mem_strdup(ARENA_CONCAT(call->arena, call->name, " ", call->subject)),
                         record_clone(&kind_event, &text_only)};
    self->shown_count = 0;
    self->has_shown_running = false;
}

/* NULL unless the result names this file of the folder as having the rest, and it can be shown. */
static const char *read_saved(arena_t *arena, const tool_finished_event_t *finished,
                              const char *folder, const char *suffix)
{
    const char *name = ARENA_CONCAT(arena, "/", finished->call, suffix);
    if (!strstr(finished->output, ARENA_CONCAT(arena, folder, name)))
        return NULL;
    err_t err;
    bytes_t printed;
    const char *real = file_real_folder(arena, folder, &err);
    int fd = real ? nofollow_open(ARENA_CONCAT(arena, real, name), O_RDONLY) : -1;
    bool is_read = fd >= 0 && file_read_fd(arena, fd, name, FILE_SIZE_MAX, &printed, &err) == 0;
    file_close(&fd);
    if (!is_read)
        return NULL;
    bytes_t text = plain_text(arena, printed);
    return text_repaired(arena, text.data, text.size);
}

static void show_finished(const output_t *output, const char *folder, page_t *page)
{
    const tool_finished_event_t *finished = &output->finished->tool_finished;
    bool is_diff = finished->status == RESULT_OK && finished->diff;
    const char *text = is_diff ? finished->diff : read_saved(page->arena, finished, folder, ".txt");
    text = text ? text : read_saved(page->arena, finished, folder, "");
    page_say(page, ATTR_BOLD, 0, "All of %s", output->title);
    excerpt_all(page, text ? text : finished->output, is_diff);
}

static bool show_running(const timeline_t *timeline, page_t *page)
{
    const open_call_t *call;
    TAILQ_FOREACH (call, &timeline->calls, link) {
        if (!call->printed)
            continue;
        page_say(page, ATTR_BOLD, 0, "The latest of %s %s", call->name, call->subject);
        excerpt_all(page, call->printed, false);
        return true;
    }
    return false;
}

void outputs_show(outputs_t *self, const timeline_t *timeline, const char *folder, page_t *page)
{
    if (!self->has_shown_running && show_running(timeline, page)) {
        self->has_shown_running = true;
    } else if (self->shown_count < MIN(self->count, OUTPUTS_COUNT_MAX)) {
        self->shown_count++;
        show_finished(&self->kept[(self->count - self->shown_count) % OUTPUTS_COUNT_MAX], folder,
                      page);
    } else {
        page_say(page, ATTR_DIM, 0, "%s",
                 self->count ? "No earlier output is at hand; Ctrl-O starts again from the latest"
                             : "No call has more output than is shown");
        self->shown_count = 0;
        self->has_shown_running = false;
    }
}

void outputs_free(outputs_t *self)
{
    for (size_t i = 0; i < OUTPUTS_COUNT_MAX; i++)
        forget(&self->kept[i]);
    *self = (outputs_t){0};
}
