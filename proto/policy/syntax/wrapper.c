#include "proto/policy/syntax/wrapper.h"

#include "proto/base/text.h"

#include <string.h>

typedef enum {
    RUNS_COMMAND, /* the words after its options and operands */
    RUNS_FED,     /* the same, with more words from its input */
    RUNS_JOINED,  /* those words joined, as a script */
    RUNS_FIRST,   /* the first of them, as a script */
    RUNS_SHELL,   /* the same after -c; without it a file, or else its input */
    RUNS_EXEC,    /* what follows each -exec */
} runs_t;

/* Names and options are lists with spaces between. */
typedef struct {
    const char *names;
    runs_t runs;
    size_t operands;      /* before the command */
    const char *valued;   /* the options that take a value */
    const char *scripted; /* those of them whose value is a script */
    const char *moving;   /* the options that change the folder */
    const char *idle;     /* the options with which it runs nothing */
} wrapper_t;

static const wrapper_t wrappers[] = {
    {.names = "builtin busybox nohup setsid unbuffer"},
    {.names = "command", .idle = "-v -V"},
    {.names = "exec", .valued = "-a"},
    {.names = "env",
     .valued = "-u -C -S --unset --chdir --split-string",
     .scripted = "-S --split-string",
     .moving = "-C --chdir"},
    {.names = "sudo doas",
     .valued = "-u -g -h -p -r -t -C -D -R -T -U --user --group --host --prompt --chdir",
     .moving = "-D -i --chdir --login"},
    {.names = "su runuser",
     .operands = 1,
     .valued = "-c -g -G -s --command --group --shell",
     .scripted = "-c --command",
     .moving = "- -l --login"},
    {.names = "time", .valued = "-f -o --format --output"},
    {.names = "nice ionice", .valued = "-n -c --adjustment --class --classdata"},
    {.names = "stdbuf", .valued = "-i -o -e --input --output --error"},
    {.names = "strace ltrace", .valued = "-e -o -p -s -u -E -P"},
    {.names = "timeout", .operands = 1, .valued = "-s -k --signal --kill-after"},
    {.names = "chroot chrt taskset", .operands = 1},
    {.names = "flock",
     .operands = 1,
     .valued = "-c -w -E --command --timeout",
     .scripted = "-c --command"},
    {.names = "xargs",
     .runs = RUNS_FED,
     .valued = "-a -d -n -s -E -I -L -P --arg-file --delimiter --max-args --max-chars --max-procs"},
    {.names = "eval", .runs = RUNS_JOINED},
    {.names = "watch", .runs = RUNS_JOINED, .valued = "-n --interval"},
    {.names = "trap", .runs = RUNS_FIRST, .idle = "-l -p"},
    {.names = "bash sh dash ash ksh zsh",
     .runs = RUNS_SHELL,
     .valued = "-o -O --rcfile --init-file",
     .idle = "-n --version --help"},
    {.names = "find", .runs = RUNS_EXEC},
};

/* Programs that take options of their own before a subcommand. */
static const wrapper_t dispatchers[] = {
    {.names = "git", .valued = "-C -c --git-dir --work-tree --namespace --config-env"},
    {.names = "docker podman", .valued = "-c -H -l --config --context --host --log-level"},
    {.names = "kubectl helm",
     .valued = "-n -s --namespace --context --kube-context --kubeconfig --cluster --server"},
    {.names = "npm pnpm yarn", .valued = "-C -w --prefix --workspace --dir --filter --cwd"},
    {.names = "systemctl", .valued = "-H -M --host --machine"},
    {.names = "terraform tofu"},
};

/* What has been read of a wrapper's words. */
typedef struct {
    const wrapper_t *wrapper;
    wrapped_t found;
    bool idle;
    bool has_script; /* from an option, after which nothing more is read */
    bool dash_c;
    bool dash_s;
} reading_t;

/* Notes one option, and returns whether it takes the value. */
static bool note_option(reading_t *self, const char *option, const char *value)
{
    self->idle |= word_is_among(self->wrapper->idle, option);
    self->found.elsewhere |= word_is_among(self->wrapper->moving, option);
    self->dash_c |= text_equal(option, "-c");
    self->dash_s |= text_equal(option, "-s");
    if (word_is_among(self->wrapper->scripted, option)) {
        self->found.script = value;
        self->has_script = true;
    }
    return word_is_among(self->wrapper->valued, option);
}

/* Reads a word of options, and returns whether the `next` word is the value of its last. */
static bool read_options(arena_t *arena, reading_t *self, const char *word, const char *next)
{
    if (!word[1] || word[1] == '-') {
        size_t size = strcspn(word, "=");
        const char *value = word[size] ? word + size + 1 : next;
        return note_option(self, arena_copy(arena, word, size), value) && !word[size];
    }
    for (const char *at = word + 1; *at; at++)
        if (note_option(self, (char[]){'-', *at, '\0'}, at[1] ? at + 1 : next))
            return !at[1];
    return false;
}

/* Reads up to what the wrapper runs. */
static void read_own_words(arena_t *arena, reading_t *self, words_t words)
{
    const wrapper_t *wrapper = self->wrapper;
    size_t *at = &self->found.at;
    for (size_t operands = 0; ++*at < words.count;) {
        const char *word = words.items[*at].text;
        const char *next = *at + 1 < words.count ? words.items[*at + 1].text : "";
        bool is_assignment = wrapper->runs == RUNS_COMMAND && strchr(word, '=');
        if (*word == '-' || (*word == '+' && wrapper->runs == RUNS_SHELL)) {
            bool takes_next = read_options(arena, self, word, next);
            if (self->has_script)
                return;
            *at += takes_next;
        } else if (!is_assignment && operands++ == wrapper->operands) {
            return;
        }
    }
}

/* The words as xargs or find will run them: with what they put for {}, or else add. */
static words_t fill_in(arena_t *arena, words_t words, bool adds)
{
    word_t *filled = arena_alloc(arena, (words.count + 1) * sizeof *filled);
    for (size_t i = 0; i < words.count; i++) {
        filled[i] = words.items[i];
        filled[i].text = text_replace(arena, filled[i].text, "{}", HOLE);
        filled[i].pattern = NULL;
        adds &= !strstr(words.items[i].text, "{}");
    }
    filled[words.count] = (word_t){.source = HOLE, .text = HOLE};
    return (words_t){filled, words.count + adds};
}

static wrapped_list_t open_find(arena_t *arena, words_t words)
{
    wrapped_list_t all = {0};
    for (size_t at = 1; at < words.count; at++) {
        const char *action = words.items[at].text;
        if (!word_is_among("-exec -execdir -ok -okdir", action))
            continue;
        size_t start = ++at;
        while (at < words.count && !word_is_among("; +", words.items[at].text))
            at++;
        words_t command = fill_in(arena, (words_t){words.items + start, at - start}, false);
        if (command.count)
            *LIST_PUSH(arena, &all) = (wrapped_t){start, command, NULL, text_ends(action, "dir")};
    }
    return all;
}

static const char *shell_script(const reading_t *self, words_t rest)
{
    if (!rest.count || self->dash_s || !word_is_known(rest.items[0].text))
        return rest.count && self->dash_c ? rest.items[0].text : HOLE;
    return self->dash_c ? rest.items[0].text : NULL;
}

static wrapped_list_t open_wrapper(arena_t *arena, const wrapper_t *wrapper, words_t words)
{
    reading_t reading = {.wrapper = wrapper};
    read_own_words(arena, &reading, words);
    wrapped_t found = reading.found;
    words_t rest = words_after(words, found.at);
    if (wrapper->runs == RUNS_SHELL)
        found.script = shell_script(&reading, rest);
    else if (wrapper->runs == RUNS_JOINED && rest.count)
        found.script = words_text(arena, rest);
    else if (wrapper->runs == RUNS_FIRST && rest.count > 1)
        found.script = rest.items[0].text;
    else if (wrapper->runs == RUNS_FED && rest.count)
        found.command = fill_in(arena, rest, true);
    else if (wrapper->runs == RUNS_COMMAND && !reading.has_script)
        found.command = rest;

    wrapped_list_t all = {0};
    if (!reading.idle && (found.script || found.command.count))
        *LIST_PUSH(arena, &all) = found;
    return all;
}

static const wrapper_t *find_wrapper(const char *program)
{
    for (const wrapper_t *row = wrappers; row < wrappers + ARRAY_COUNT(wrappers); row++)
        if (word_is_among(row->names, program))
            return row;
    return NULL;
}

bool wrapper_knows(const char *program)
{
    return find_wrapper(program);
}

wrapped_list_t wrapper_open(arena_t *arena, words_t words)
{
    const wrapper_t *wrapper = find_wrapper(words_program(words));
    if (!wrapper)
        return (wrapped_list_t){0};
    return wrapper->runs == RUNS_EXEC ? open_find(arena, words)
                                      : open_wrapper(arena, wrapper, words);
}

words_t wrapper_subcommand(arena_t *arena, words_t words)
{
    for (const wrapper_t *row = dispatchers; row < dispatchers + ARRAY_COUNT(dispatchers); row++) {
        if (!word_is_among(row->names, words_program(words)))
            continue;
        reading_t reading = {.wrapper = row};
        read_own_words(arena, &reading, words);
        return words_after(words, reading.found.at);
    }
    return words_after(words, 1);
}
