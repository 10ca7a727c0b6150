/* Many editors watch one reply stream, and a tenth of them are then stopped with SIGSTOP. */
#include "tests/bench/scenario.h"

enum { SETTLE_MS = 500, WINDOW_MS = 5000 };

typedef struct {
    command_t command;
    samples_t *delays; /* NULL while the editor is not being timed */
    int64_t token_count;
    int64_t token_goal; /* the count at which the editor has caught up; 0 for none */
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

/* The delays of the tokens that reach the editors from `first` up to `end` in one window. */
static samples_t measure_delays(editor_t *first, editor_t *end)
{
    samples_t delays = {0};
    rig_wait(SETTLE_MS);
    for (editor_t *editor = first; editor < end; editor++)
        editor->delays = &delays;
    rig_wait_for_any(WINDOW_MS, &delays.count, "a token");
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
    editor_t *running = all + (size + 9) / 10, *end = all + size;
    for (editor_t *editor = all; editor < end; editor++) {
        editor->command = (command_t){.on_line = on_line, .context = editor};
        command_load_session(&editor->command, session);
        rig_await(&editor->command.left, "the session to load");
    }
    samples_t none_stalled = measure_delays(running, end);
    for (editor_t *editor = all; editor < running; editor++)
        kill(editor->command.pid, SIGSTOP);
    gauge_t before = gauge_host();
    samples_t some_stalled = measure_delays(running, end);
    gauge_t after = gauge_host();

    double median_ms = samples_median(&none_stalled),
           p99_ms = samples_percentile(&none_stalled, 99);
    FIGURE("median delay added with none stalled, ms", median_ms);
    FIGURE("median delay added with a tenth stalled, ms", samples_median(&some_stalled),
           .at_most = 1.5 * median_ms + 1);
    FIGURE("p99 delay added with none stalled, ms", p99_ms);
    FIGURE("p99 delay added with a tenth stalled, ms", samples_percentile(&some_stalled, 99),
           .at_most = 1.5 * p99_ms + 10);
    FIGURE("CPU of the host, % of a core", gauge_load(&before, &after, ""),
           .growth = GROWTH_LINEAR);
    FIGURE("memory that the host gains meanwhile, MB",
           gauge_sum(&after, "").pss_mb - gauge_sum(&before, "").pss_mb, .at_most = 2);
    for (editor_t *editor = all; editor < running; editor++)
        catch_up(editor, running->token_count);
    for (editor_t *editor = all; editor < end; editor++)
        command_stop(&editor->command);
}

const scenario_t scenario_audience = {"audience", "clients on one session", 100, 3, run};
