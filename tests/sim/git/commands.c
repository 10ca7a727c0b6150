/* Stands in for the program git, with the commands and options that `workspace` gives it. In a
 * storm the actor may be killed before or after any of them, the disk may be full, and the user may
 * commit between two. */
#include "tests/sim/git/repository.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

enum { STATUS_FATAL = 128 };

typedef struct {
    const capture_t *capture;
    checkout_t *checkout; /* NULL if it runs in some other folder */
    const char *points;   /* the private directory, if it works on that */
    lines_t *index;
    str_list_t options;
    str_list_t operands;
    buf_t output;
} invocation_t;

static bool has(const invocation_t *run, const char *option)
{
    return str_list_has(&run->options, option);
}

/* Counted from the end if it is negative. */
static const char *operand(const invocation_t *run, int place)
{
    return run->operands.items[place < 0 ? run->operands.count - (size_t)-place : (size_t)place];
}

static const commit_t *commit_at(const invocation_t *run, int place)
{
    return commit_named(run->checkout, operand(run, place));
}

static lines_t lines_at(const invocation_t *run, int place)
{
    return lines_of(run->checkout, operand(run, place));
}

static const commit_t *head_of(const invocation_t *run)
{
    return commit_named(run->checkout, "HEAD");
}

static int print(invocation_t *run, const char *text)
{
    buf_puts(&run->output, text);
    buf_putc(&run->output, has(run, "-z") ? '\0' : '\n');
    return 0;
}

static int print_files(invocation_t *run, const char *prefix, lines_t lines)
{
    str_list_t names = {0};
    files_list(world.arena, lines, &names);
    LIST_EACH (name, &names)
        print(run, ARENA_CONCAT(world.arena, prefix, *name));
    return 0;
}

/* Names and refs. */

static const char *point_ref(const invocation_t *run)
{
    return ARENA_CONCAT(world.arena, run->points, "/", operand(run, 0));
}

static int rev_parse(invocation_t *run)
{
    bytes_t point;
    if (run->points)
        return file_read(world.arena, point_ref(run), KIB, &point, &(err_t){0}) == 0
                   ? print(run, point.data)
                   : 1;
    if (has(run, "--git-dir") || has(run, "--git-common-dir"))
        return print(run, checkout_at(world.home.folder)->git_dir);
    if (has(run, "--git-path"))
        return print(run, ARENA_CONCAT(world.arena, run->checkout->git_dir, "/", operand(run, 0)));
    const commit_t *commit = commit_at(run, 0);
    if (!commit)
        return 1;
    return print(run, text_ends(operand(run, 0), "^{tree}") ? lines_id(commit->tree) : commit->id);
}

static int keep_point(const invocation_t *run)
{
    const char *path = point_ref(run);
    const char *point = operand(run, 1);
    err_t err;
    DEMAND(file_make_folder(file_parent(world.arena, path), 0700, &err) == 0 &&
               file_save(path, (bytes_t){point, strlen(point)}, &err) == 0,
           "%s", err.text);
    return 0;
}

static int update_ref(invocation_t *run)
{
    if (run->points)
        return keep_point(run);
    if (!has(run, "--stdin")) {
        ref_set(operand(run, 0), has(run, "-d") ? NULL : commit_at(run, 1));
        return 0;
    }
    char *input = arena_copy(world.arena, run->capture->input.data, run->capture->input.size);
    for (char *line; (line = strsep(&input, "\n")) && *line;) {
        bool creates = text_equal(strsep(&line, " "), "create");
        const char *ref = strsep(&line, " ");
        ref_set(ref, creates ? commit_named(run->checkout, line) : NULL);
    }
    return 0;
}

static int for_each_ref(invocation_t *run)
{
    str_list_t refs = refs_below(text_replace(world.arena, operand(run, 0), "*", ""));
    LIST_EACH (ref, &refs) {
        const char *line = *run->options.items + strlen("--format=");
        line = text_replace(world.arena, line, "%(refname)", *ref);
        line = text_replace(world.arena, line, "%0a", "\n");
        print(run, text_replace(world.arena, line, "%(objectname)",
                                commit_named(run->checkout, *ref)->id));
    }
    return 0;
}

static int symbolic_ref(invocation_t *run)
{
    if (run->operands.count > 1)
        run->checkout->branch = arena_strdup(world.arena, operand(run, 1));
    return print(run, run->checkout->branch);
}

static int delete_branch(invocation_t *run)
{
    ref_set(ARENA_CONCAT(world.arena, "refs/heads/", operand(run, 0)), NULL);
    return 0;
}

static int merge_base(invocation_t *run)
{
    if (has(run, "--is-ancestor"))
        return !commit_descends(commit_at(run, 1), commit_at(run, 0));
    return print(run, commit_base(commit_at(run, 0), commit_at(run, 1))->id);
}

/* Trees. */

static int diff_tree(invocation_t *run)
{
    if (text_equal(operand(run, -1), "omitted"))
        return 0;
    return print_files(run, has(run, "--numstat") ? "1\t1\t" : "",
                       lines_at(run, 0) ^ lines_at(run, 1));
}

/* It is only ever asked for conflict markers. */
static int grep(invocation_t *run)
{
    const char *tree = operand(run, 1);
    if (!(lines_at(run, 1) & CONFLICT_MARKER))
        return 1;
    if (has(run, "-l"))
        return print_files(run, ARENA_CONCAT(world.arena, tree, ":"), CONFLICT_MARKER);
    buf_puts(&run->output, "<<<<<<< HEAD\n");
    return 0;
}

static int commit_tree(invocation_t *run)
{
    const commit_t *second = run->operands.count > 3 ? commit_at(run, 2) : NULL;
    return print(run, commit_new(lines_at(run, 0), commit_at(run, 1), second)->id);
}

static int merge_tree(invocation_t *run)
{
    lines_t tree = lines_at(run, 0);
    bool is_clean = lines_merge(&tree, commit_base(commit_at(run, 0), commit_at(run, 1))->tree,
                                lines_at(run, 1));
    print(run, lines_id(tree));
    print_files(run, "", is_clean ? 0 : CONFLICT_MARKER);
    return !is_clean;
}

/* A file that is unpacked has its blob's id for a name, and what is merged into it waits here. */
static lines_t merged_file;

static int unpack_file(invocation_t *run)
{
    return print(run, operand(run, 0));
}

static int merge_file(invocation_t *run)
{
    merged_file = lines_at(run, 0);
    return !lines_merge(&merged_file, lines_at(run, 1), lines_at(run, 2)) && !has(run, "--theirs");
}

static int hash_object(invocation_t *run)
{
    return print(run, lines_id(merged_file));
}

/* Checkouts. */

static int worktree(invocation_t *run)
{
    if (text_equal(operand(run, 0), "remove")) {
        checkout_remove(operand(run, 1));
        return 0;
    }
    const char *branch =
        has(run, "--detach") ? NULL : ARENA_CONCAT(world.arena, "refs/heads/", operand(run, -1));
    checkout_add(operand(run, -2), branch, lines_of(NULL, branch ? branch : operand(run, -1)));
    return 0;
}

static int status(invocation_t *run)
{
    return print_files(run, " M ", run->checkout->files ^ head_of(run)->tree);
}

static int diff(invocation_t *run)
{
    const checkout_t *checkout = run->checkout;
    return print_files(run, "",
                       (checkout->files ^ checkout->index) |
                           (checkout->is_unmerged ? CONFLICT_MARKER : 0));
}

static int add(invocation_t *run)
{
    *run->index = run->checkout->files;
    run->checkout->is_unmerged &= run->index != &run->checkout->index;
    return 0;
}

static int write_tree(invocation_t *run)
{
    return print(run, lines_id(*run->index));
}

/* With -u it writes a rewind's files, one by one. */
static int read_tree(invocation_t *run)
{
    checkout_t *checkout = run->checkout;
    lines_t goal = lines_at(run, -1);
    if (!has(run, "-u")) {
        *run->index = goal;
        return 0;
    }
    for (int file = 0; file < FILE_COUNT; file++) {
        lines_t mask = files_touched(lines_at(run, 0) ^ goal) & file_lines(file);
        checkout->removed |= mask & checkout->files & ~goal;
        checkout->restored |= mask & goal & ~checkout->files;
        checkout->files = (checkout->files & ~mask) | (goal & mask);
        git_meets_fault(run->capture->inherited, false);
    }
    return 0;
}

static int reset(invocation_t *run)
{
    run->checkout->index = head_of(run)->tree;
    run->checkout->merge_head = NULL;
    run->checkout->is_unmerged = false;
    return 0;
}

static int commit(invocation_t *run)
{
    checkout_t *checkout = run->checkout;
    ref_set(checkout->branch, commit_new(*run->index, head_of(run), checkout->merge_head));
    checkout->merge_head = NULL;
    return 0;
}

/* Either a fast-forward, or a merge that is left open. Neither overwrites an uncommitted change. */
static int merge(invocation_t *run)
{
    checkout_t *checkout = run->checkout;
    const commit_t *head = head_of(run);
    const commit_t *theirs = commit_at(run, 0);
    lines_t tree = head->tree;
    bool is_clean = lines_merge(&tree, commit_base(head, theirs)->tree, theirs->tree);
    tree |= is_clean ? 0 : CONFLICT_MARKER;
    lines_t mask = files_touched(head->tree ^ tree);
    if ((checkout->files ^ head->tree) & mask || checkout->merge_head ||
        (has(run, "--ff-only") && !commit_descends(theirs, head)))
        return STATUS_FATAL;
    if (has(run, "--ff-only")) {
        merges_check_landing(tree);
        ref_set(checkout->branch, theirs);
    } else {
        checkout->merge_head = theirs;
    }
    checkout->merged_in |= tree & ~checkout->files;
    checkout->files = (checkout->files & ~mask) | (tree & mask);
    checkout->index = tree;
    checkout->is_unmerged = !is_clean;
    return !is_clean;
}

/* The rest. */

static int config(invocation_t *run)
{
    return !has(run, "--list"); /* nothing is set */
}

static int succeed(invocation_t *run)
{
    (void)run;
    return 0;
}

static int hook(invocation_t *run)
{
    (void)run;
    if (world.stormy && chance(10))
        repository_move_on();
    return 0;
}

static const struct command {
    const char *name;
    int (*run)(invocation_t *run);
    bool needs_room;
} commands[] = {
    {"rev-parse", rev_parse, false},
    {"update-ref", update_ref, true},
    {"for-each-ref", for_each_ref, false},
    {"symbolic-ref", symbolic_ref, false},
    {"branch", delete_branch, false},
    {"merge-base", merge_base, false},
    {"diff-tree", diff_tree, false},
    {"grep", grep, false},
    {"commit-tree", commit_tree, true},
    {"merge-tree", merge_tree, true},
    {"unpack-file", unpack_file, false},
    {"merge-file", merge_file, false},
    {"hash-object", hash_object, false},
    {"worktree", worktree, false},
    {"status", status, false},
    {"diff", diff, false},
    {"add", add, true},
    {"write-tree", write_tree, true},
    {"read-tree", read_tree, true},
    {"reset", reset, true},
    {"commit", commit, true},
    {"merge", merge, true},
    {"config", config, false},
    {"hook", hook, false},
    {"var", succeed, false},
    {"check-ref-format", succeed, false},
    {"mktree", succeed, true},
    {"prune", succeed, false},
    {"update-index", succeed, false},
    {"diff-files", succeed, false},
};

bool git_meets_fault(int lock, bool writes)
{
    if (world.stormy && roll(writes ? 25 : 250) == 0) {
        tally.git_jobs_cut++;
        close(lock);
        node_die();
    }
    bool is_full = world.stormy && writes && chance(1);
    tally.failed_gits += is_full;
    return is_full;
}

static const char *variable(const capture_t *capture, const char *start)
{
    for (const char *const *entry = capture->env; *entry; entry++)
        if (text_starts(*entry, start))
            return *entry + strlen(start);
    return NULL;
}

static int carry_out(invocation_t *run, const char *name, const char **errors)
{
    const struct command *command = commands;
    while (command < commands + ARRAY_COUNT(commands) && !text_equal(command->name, name))
        command++;
    DEMAND(command < commands + ARRAY_COUNT(commands), "the simulated git has no command `%s`",
           name);
    if (git_meets_fault(run->capture->inherited, command->needs_room)) {
        *errors = DISK_IS_FULL;
        return STATUS_FATAL;
    }
    return command->run(run);
}

WRAPPER(spawn_capture);
int __wrap_spawn_capture(arena_t *arena, const capture_t *capture, captured_t *result, err_t *err)
{
    if (!text_equal(world.running->name, NAME_WORKSPACE))
        return __real_spawn_capture(arena, capture, result, err);
    static lines_t other_index;
    invocation_t run = {capture, checkout_at(capture->cwd), variable(capture, "GIT_DIR="),
                        .index = &other_index};
    if (run.checkout && !variable(capture, "GIT_INDEX_FILE="))
        run.index = &run.checkout->index;
    const char *const *word = capture->argv + 1;
    while (**word == '-')
        word += text_equal(*word, "-c") ? 2 : 1;
    const char *name = *word;
    while (*++word) {
        str_list_t *list = **word == '-' ? &run.options : &run.operands;
        *LIST_PUSH(arena, list) = *word;
    }
    *result = (captured_t){.errors = ""};
    result->exit = carry_out(&run, name, &result->errors);
    result->output = buf_finish_bytes(&run.output, arena);
    if (world.tracing)
        trace("git %s %s %s: %d %s%.60s", name, str_list_join(&run.options, " ", arena),
              str_list_join(&run.operands, " ", arena), result->exit, result->errors,
              text_line(arena, result->output.data, KIB));
    git_meets_fault(capture->inherited, false);
    return 0;
}
