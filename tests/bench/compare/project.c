#include "tests/bench/compare/project.h"

#include "proto/os/file.h"
#include "tests/bench/rig.h"

enum { CHAPTER_SIZE = 8000, FILE_SIZE = 500, FILES_PER_FOLDER = 20, FOLDERS_PER_MODULE = 50 };

/* The source has quotes, backslashes and newlines for JSON to escape, and no two functions are
 * alike. */
static void put_source(buf_t *out, int file, size_t size)
{
    for (uint32_t state = (uint32_t)file; out->size < size;) {
        state = state * 1664525 + 1013904223;
        buf_printf(out,
                   "static long price_%x(const order_t *order)\n{\n"
                   "    if (order->count < %u)\n"
                   "        warn(\"too few for offer %x\\n\");\n"
                   "    return order->count * %d;\n}\n\n",
                   state, state % 1000, state, file);
    }
}

const char *project_chapter(arena_t *arena, int step)
{
    buf_t text = {0};
    put_source(&text, step, CHAPTER_SIZE);
    buf_printf(&text, CHAPTER_END "%d. */", step);
    return buf_finish(&text, arena);
}

/* Appends a file to the input of git fast-import. */
static void put_file(buf_t *stream, const char *path, const char *text)
{
    buf_printf(stream, "M 100644 inline %s\ndata <<END\n%s\nEND\n", path, text);
}

static void make_origin(const char *origin, int file_count, int chapter_count)
{
    arena_t *arena = arena_new();
    buf_t stream = {0};
    buf_puts(&stream, "commit refs/heads/main\n"
                      "committer troupe <troupe@example.com> 1000000000 +0000\n"
                      "data <<END\nAdd the shop\nEND\n");
    for (int step = 1; step <= chapter_count; step++)
        put_file(&stream, arena_printf(arena, CHAPTER_PATH, step), project_chapter(arena, step));
    for (int file = chapter_count + 1; file <= file_count; file++) {
        buf_t text = {0};
        put_source(&text, file, FILE_SIZE);
        int folder = file / FILES_PER_FOLDER;
        put_file(&stream,
                 arena_printf(arena, "lib/%d/%d/%d.c", folder / FOLDERS_PER_MODULE, folder, file),
                 buf_finish(&text, arena));
    }
    RUN("git", "init", "--bare", "--initial-branch=main", origin);
    rig_run((const char *[]){"git", "-C", origin, "fast-import", NULL},
            (bytes_t){stream.data, stream.size});
    buf_free(&stream);
    arena_destroy(&arena);
}

static const char *clone_path(int job, const char *suffix)
{
    return arena_printf(rig.arena, "%s/%d%s", rig.work, job, suffix);
}

void project_make(int file_count, int chapter_count, int job_count)
{
    const char *origin = ARENA_CONCAT(rig.arena, rig.folder, "/origin");
    make_origin(origin, file_count, chapter_count);
    for (int job = 0; job < job_count; job++)
        RUN("git", "clone", origin, clone_path(job, ""));
    /* Git trusts an index only about files from an earlier second, so it is written again later. */
    if (!rig.smoke)
        sleep(2);
    for (int job = 0; job < job_count; job++) {
        RUN("git", "-C", clone_path(job, ""), "status");
        RUN("mv", clone_path(job, "/.git"), clone_path(job, ".saved"));
    }
}

const char *project_fresh_clone(int job)
{
    const char *folder = clone_path(job, ""), *git = clone_path(job, "/.git");
    file_remove_tree(git);
    RUN("cp", "--archive", clone_path(job, ".saved"), git);
    RUN("git", "-C", folder, "grep", "--files-with-matches", "--fixed-strings", CHAPTER_END);
    return folder;
}
