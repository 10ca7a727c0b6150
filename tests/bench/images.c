/* A session that reads one large image after another, which take it past the limit of a request. */
#include "tests/bench/scenario.h"

enum { IMAGE_SIZE = 4 * MIB, PEAK_MB_MAX = 128 };

static void write_image(void)
{
    static const char mark[] = "\x89PNG\r\n\x1a\n";
    size_t size = rig.smoke ? KIB : IMAGE_SIZE;
    char *image = memcpy(mem_alloc(size), mark, sizeof mark);
    rig_save(ARENA_CONCAT(rig.arena, rig.work, "/" MODEL_READ_FILE), (bytes_t){image, size});
    free(image);
}

static void run(int64_t size)
{
    write_image();
    rig_up(1);
    drive((drive_t){.turns = 1}); /* so that the executor has loaded libcurl */
    double before_ms = gauge_process("executor", rig_pid("executor-1")).cpu_ms;
    drive_t done = drive((drive_t){size, .model = MODEL_READS});
    reading_t executor = gauge_process("executor", rig_pid("executor-1"));
    FIGURE("a turn that reads one, ms", samples_median(&done.times));
    FIGURE("CPU of the executor for a turn, ms", (executor.cpu_ms - before_ms) / (double)size);
    FIGURE("peak memory of the executor, MB", executor.peak_mb, .at_most = PEAK_MB_MAX);
}

const scenario_t scenario_images = {"images", "images of 4 MiB in a session", 50, 1, run};
