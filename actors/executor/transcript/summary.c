#include "actors/executor/transcript/summary.h"

#include <inttypes.h>

static void put_recap(buf_t *out, const recap_t *recap)
{
    if (recap->said.count)
        buf_puts(out, "\n\nWhat the user has said, oldest first:");
    LIST_EACH (said, &recap->said) {
        buf_printf(out, "\n<said>\n%s\n</said>", said->text);
        if (said == recap->said.items && recap->said_omitted)
            buf_printf(out, "\n[%" PRId64 " more messages are left out.]", recap->said_omitted);
    }
    buf_putc(out, '\n');
    LIST_EACH (skill, &recap->skills) {
        buf_printf(out, "\nYou have loaded the skill %s", skill->name ? skill->name : "");
        if (*skill->text)
            buf_printf(out, ":\n<output>\n%s\n</output>\n", skill->text);
        else
            buf_puts(out, ". Load it again if you still need it.\n");
    }
    if (recap->plan)
        buf_printf(out, "\nYour plan:\n%s", recap->plan);
    if (recap->running.count)
        buf_puts(out, "\nStill running when the summary was written:\n");
    LIST_EACH (job, &recap->running)
        buf_printf(out, "- %s: %s\n", job->name ? job->name : "", job->text);
    if (recap->files.count)
        buf_printf(out, "\n%s that were changed in your turns:\n",
                   recap->files_omitted ? "Some of the files" : "Files");
    LIST_EACH (file, &recap->files)
        buf_printf(out, "- %s\n", file->text);
    buf_puts(out, "\nFiles that you read before the summary are no longer in view: read before you "
                  "edit.");
}

void summary_put(buf_t *out, const char *summary, const recap_t *recap, bool in_mid_turn)
{
    buf_printf(
        out,
        "The conversation so far has been replaced by this summary:\n<summary>\n%s\n</summary>",
        summary);
    put_recap(out, recap);
    if (in_mid_turn)
        buf_puts(out, "\nGo on with the work from where it stands.");
}
