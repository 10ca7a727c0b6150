/* What a project's skills add to a prompt. */
#include "proto/os/file.h"
#include "tests/bench/scenario.h"

enum { ADDED_MS_MAX = 20, TURN_COUNT = 50, DESCRIPTION_SIZE = 300, BODY_SIZE = 8 * KIB };

static const char *filler(size_t size)
{
    buf_t text = {0};
    while (text.size < size)
        buf_puts(&text, "Use it for this job, and for jobs like it. ");
    return buf_finish(&text, rig.arena);
}

static const char *make_project(int64_t skill_count)
{
    const char *project = arena_printf(rig.arena, "%s/skills-%" PRId64, rig.folder, skill_count);
    const char *text = arena_printf(rig.arena, "---\ndescription: %s\n---\n%s\n",
                                    filler(DESCRIPTION_SIZE), filler(BODY_SIZE));
    file_remove_tree(project);
    rig_make_folder(project);
    for (int64_t i = 0; i < skill_count; i++)
        rig_save(
            arena_printf(rig.arena, "%s/.claude/skills/skill-%" PRId64 "/SKILL.md", project, i),
            (bytes_t){text, strlen(text)});
    return project;
}

/* The time is from before the client reads the folder. The two projects take turns, so that a
 * change in the machine's speed falls on both. */
static double added_ms(const char *const projects[2], bool is_first)
{
    samples_t times[2] = {0};
    const char *sessions[2] = {0};
    for (int i = 0; i < 2 * (rig.smoke ? 1 : TURN_COUNT); i++) {
        double start_ms = rig_now_ms();
        drive_t done = drive((drive_t){1, .session = sessions[i % 2], .folder = projects[i % 2]});
        samples_add(&times[i % 2], rig_now_ms() - start_ms);
        sessions[i % 2] = is_first ? NULL : done.session;
    }
    return samples_median(&times[1]) - samples_median(&times[0]);
}

static void run(int64_t size)
{
    const char *projects[] = {make_project(0), make_project(size)};
    rig_up(EXECUTOR_COUNT_DEFAULT);
    FIGURE("added to a session's first prompt, ms", added_ms(projects, true),
           .at_most = ADDED_MS_MAX);
    FIGURE("added to a later prompt, ms", added_ms(projects, false), .at_most = ADDED_MS_MAX);
}

const scenario_t scenario_skills = {"skills", "skills in the project", 200, 2, run};
