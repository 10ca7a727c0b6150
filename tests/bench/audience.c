/* Many editors watch one reply stream, and a tenth of them are then stopped with SIGSTOP. */
#include "tests/bench/scenario.h"

enum { SETTLE_MS = 500, WINDOW_MS = 5000 };

typedef struct {
    command_t command;
    samples_t *delays; /* NULL while it is not being timed */
    int64_t token_count;
    int64_t token_goal; /* 0 for none */
} editor_t;

static void on_line(void *context, const char *line)
{
    static const char label[] = "\"text\":\"";
    editor_t *self = context;
    if (command_says_loaded(line))
        self->command.left = 0;
    const char *text = strstr(line, "agent_message_chunk") ? strstr(line, label) : NULL;
    if (!text)
        return;
    for (text += strlen(label); strcspn(text, "\"") >= MODEL_TOKEN_SIZE; text += MODEL_TOKEN_SIZE) {
        if (self->delays)
            samples_add(self->delays, model_token_age_ms(text));
        if (++self->token_count == self->token_goal)
            self->command.left = 0;
    }
}

/* Times the editors from `first` to `end`. */
static samples_t listen_in(editor_t *first, editor_t *end)
{
    samples_t delays = {0};
    rig_wait(SETTLE_MS);
    for (editor_t *editor = first; editor < end; editor++)
        editor->delays = &delays;
    do
        rig_wait(WINDOW_MS);
    while (!delays.count);
    for (editor_t *editor = first; editor < end; editor++)
        editor->delays = NULL;
    return delays;
}

static void catch_up(editor_t *editor, int64_t token_count)
{
    editor->token_goal = token_count;
    editor->command.left = token_count > editor->token_count;
    kill(editor->command.pid, SIGCONT);
    rig_await(&editor->command.left, "a stalled client to catch up");
}

static void run(int64_t size)
{
    rig_up(EXECUTOR_COUNT_DEFAULT);
    const char *session =
        drive((drive_t){.turns = 1, .model = MODEL_STREAMS, .until = EVENT_TEXT}).session;
    editor_t *all = arena_alloc(rig.arena, (size_t)size * sizeof *all);
    editor_t *lively = all + (size + 9) / 10, *end = all + size;
    for (editor_t *editor = all; editor < end; editor++) {
        editor->command = (command_t){.on_line = on_line, .context = editor};
        command_load_session(&editor->command, session);
        rig_await(&editor->command.left, "the session to load");
    }
    samples_t alone = listen_in(lively, end);
    for (editor_t *editor = all; editor < lively; editor++)
        kill(editor->command.pid, SIGSTOP);
    gauge_t before = gauge_host();
    samples_t beside = listen_in(lively, end);
    gauge_t after = gauge_host();

    double median_ms = samples_median(&alone), p99_ms = samples_percentile(&alone, 99);
    FIGURE("median delay added with none stalled, ms", median_ms);
    FIGURE("median delay added with a tenth stalled, ms", samples_median(&beside),
           .at_most = 1.5 * median_ms + 1);
    FIGURE("p99 delay added with none stalled, ms", p99_ms);
    FIGURE("p99 delay added with a tenth stalled, ms", samples_percentile(&beside, 99),
           .at_most = 1.5 * p99_ms + 10);
    FIGURE("CPU of the host, % of a core", gauge_load(&before, &after, ""),
           .growth = GROWTH_LINEAR);
    FIGURE("memory that the host gains meanwhile, MB",
           gauge_sum(&after, "").pss_mb - gauge_sum(&before, "").pss_mb, .at_most = 2);
    for (editor_t *editor = all; editor < lively; editor++)
        catch_up(editor, lively->token_count);
    for (editor_t *editor = all; editor < end; editor++)
        command_stop(&editor->command);
}

const scenario_t scenario_audience = {"audience", "clients on one session", 100, 3, run};
