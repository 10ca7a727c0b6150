/* The sandbox keeps these commands from writing, but lets them read nearly all. So an argument
 * counts as a path unless the table says that it is text: what the table lacks costs a question,
 * and shows nothing. */
#include "proto/policy/looking.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/expand.h"
#include "proto/policy/resolve.h"
#include "proto/policy/user_files.h"

#include <assert.h>
#include <regex.h>
#include <string.h>

typedef enum {
    TAKES_PATHS,
    TAKES_FILES,      /* in a folder it would follow links */
    TAKES_ONE_PATH,   /* it would write a second */
    TAKES_FOLDER,     /* just one, as cd sees it */
    TAKES_SCRIPT,     /* or a pattern, and then paths */
    TAKES_EXPRESSION, /* paths among options, each of which is a whole word */
    TAKES_TEXT,
    TAKES_NOTHING, /* with an operand it would change something */
} takes_t;

/* Names and options are lists with spaces between. */
typedef struct {
    const char *names;
    takes_t takes;
    bool filters;
    bool is_ordered;       /* after an operand it takes no option */
    const char *needs;     /* the argument that must come first */
    const char *texts;     /* the options whose value is no path */
    const char *paths;     /* the options whose value is one */
    const char *scripted;  /* the options after which no operand is the script */
    const char *searching; /* the options with which it reads its folder */
    const char *barred; /* those that write, run a program, follow links or read a list of paths */
    const char *script; /* a regular expression that each script must match */
    const char *never;  /* one that no argument may match */
} looker_t;

/* The scripts that only print. No [set] may hold the mark, which seds read in different ways. */
#define SED_SET(mark) "\\[\\^?(\\[:[a-z]+:]|[^][^\n" mark "])+]"
#define SED_REGEX(mark) mark "([^[\\\n" mark "]|\\\\[^\n]|" SED_SET(mark) ")*" mark
#define SED_REPLACE(mark) "s" SED_REGEX(mark) "([^\\\n" mark "]|\\\\[^\n])*" mark "[gpiI0-9]*"
#define SED_ADDRESS "([0-9]+|\\$|" SED_REGEX("/") ")"
#define SED_ACTION "([pqdn=]|" SED_REPLACE("/") "|" SED_REPLACE("#") ")"
#define SED_COMMAND "(" SED_ADDRESS "(,(" SED_ADDRESS "|\\+[0-9]+))?)?[ !{]*" SED_ACTION "?[ }]*"

#define GREP_TEXTS "-e -m -A -B -C --regexp --max-count --after-context --before-context --context "

static const looker_t programs[] = {
    {"cd", .takes = TAKES_FOLDER},
    {"echo pwd true false basename dirname seq uname whoami id nproc", .takes = TAKES_TEXT},
    {"printf", TAKES_TEXT, .barred = "-v"},
    {"date", TAKES_TEXT, .texts = "-d --date", .barred = "-f -r -s --file --reference --set"},
    {"test [", TAKES_EXPRESSION, .barred = "-v -R"},
    {"command", .needs = "-v"},
    {"which type realpath readlink cmp comm od strings hexdump", .takes = TAKES_PATHS,
     .never = "^@"},
    {"xxd", TAKES_ONE_PATH, .is_ordered = true, .texts = "-c -g -l -s"},
    {"ls", .texts = "-I --ignore --hide", .barred = "-L --dereference"},
    {"tree", .texts = "-I -L -P", .barred = "-l -o -R"},
    {"stat", .texts = "-c --format --printf"},
    {"du", .texts = "-d --exclude", .paths = "-X", .barred = "-L --dereference --files0-from"},
    {"file", .barred = "-f -m -C --files-from --magic-file --compile"},
    {"md5sum sha1sum sha256sum sha512sum", .barred = "-c --check"},
    {"diff", TAKES_FILES, .texts = "-I -x --label", .paths = "-X"},
    {"find", TAKES_EXPRESSION,
     .texts = "-name -iname -path -ipath -wholename -lname -regex -iregex -printf -perm",
     .barred = "-exec -execdir -ok -okdir -delete -fls -fprint -fprint0 -fprintf -L -follow "
               "-files0-from"},
    {"sed", TAKES_SCRIPT, .texts = "-e --expression", .scripted = "-e --expression",
     .barred = "-f -i -l --file --in-place --line-length", .script = "^( *" SED_COMMAND "(;|$))+$"},
    {"awk gawk mawk", TAKES_SCRIPT, .is_ordered = true, .texts = "-F -v",
     .never = "^-[^Fv]|system|getline|ENVIRON|ARG[CV]|SYMTAB|PROCINFO|@|\\\\\n|print.*[|>]"},

    {"cat tac nl fold rev expand base64", .filters = true},
    {"paste", .filters = true, .texts = "-d"},
    {"head tail", .filters = true, .texts = "-c -n --bytes --lines"},
    {"wc", .filters = true, .barred = "--files0-from"},
    {"cut", .filters = true, .texts = "-b -c -d -f --delimiter --fields"},
    {"column", .filters = true, .texts = "-c -o -s"},
    {"tr", TAKES_TEXT, .filters = true},
    {"uniq", TAKES_ONE_PATH, .filters = true, .texts = "-f -s -w"},
    {"sort", .filters = true, .texts = "-k -t --key --field-separator",
     .barred = "-o -T --output --temporary-directory --compress-program --files0-from"},
    {"jq", TAKES_SCRIPT, .filters = true, .texts = "--arg --argjson --indent",
     .barred = "-f -L --from-file --library-path --run-tests",
     .never = "(^|[^.[:alnum:]_])(env|ENV|import|include|modulemeta)([^.[:alnum:]_]|\\.|$)"},
    {"grep egrep fgrep", TAKES_SCRIPT, .filters = true,
     .texts = GREP_TEXTS "--include --exclude --exclude-dir", .paths = "-f --file --exclude-from",
     .scripted = "-e -f --regexp --file", .searching = "-r --recursive",
     .barred = "-d -R --directories --dereference-recursive"},
    {"rg", TAKES_SCRIPT, .filters = true,
     .texts = GREP_TEXTS "-d -g -j -r -t -E -M -T --glob --iglob --replace --type --type-not",
     .paths = "-f --file --ignore-file", .scripted = "-e -f --regexp --file --files",
     .searching = "-f --file --files", .barred = "-L --follow --pre --hostname-bin"},
};

static const looker_t git_commands[] = {
    {"status rev-parse ls-tree merge-base describe show-ref check-ignore name-rev cherry",
     .takes = TAKES_PATHS},
    {"for-each-ref count-objects", .texts = "--format --sort"},
    {"cat-file", .barred = "--batch --batch-check --batch-command --batch-all-objects"},
    {"symbolic-ref", TAKES_ONE_PATH, .barred = "-d --delete"},
    {"log show diff diff-tree rev-list shortlog range-diff",
     .texts = "-G -I -S --author --committer --grep --since --until", .paths = "-L -O",
     .barred = "--output --ext-diff"},
    {"blame", .texts = "-L", .paths = "-S"},
    {"ls-files", .texts = "-x --exclude", .paths = "-X"},
    {"grep", TAKES_SCRIPT, .texts = GREP_TEXTS, .paths = "-f", .scripted = "-e -f",
     .barred = "-O --open-files-in-pager"},
    {"branch tag", TAKES_NOTHING,
     .texts = "-l --list --contains --no-contains --merged --no-merged --points-at --sort --format",
     .barred = "-u --set-upstream-to --unset-upstream --edit-description"},
    {"remote", TAKES_TEXT, .needs = "get-url"},
    {"stash reflog", .needs = "show", .barred = "--output --ext-diff"},
    {"submodule", .needs = "status"},
    {"remote reflog", TAKES_NOTHING, .texts = "-n"},
    {"stash worktree", TAKES_NOTHING, .needs = "list", .barred = "--output"},
};

/* The first row for a command whose first argument is `next`, or with NULL for any. */
static const looker_t *find_in(const looker_t *table, size_t count, const char *name,
                               const char *next)
{
    for (const looker_t *row = table; row < table + count; row++)
        if (word_is_among(row->names, name) &&
            (!next || !row->needs || text_equal(next, row->needs)))
            return row;
    return NULL;
}

static const looker_t *find_program(const char *name)
{
    return find_in(programs, ARRAY_COUNT(programs), name, NULL);
}

bool looking_knows(const char *program)
{
    return find_program(program);
}

bool looking_is_filter(const char *program)
{
    const looker_t *looker = find_program(program);
    return looker && looker->filters;
}

/* What has been read of one command's arguments. */
typedef struct {
    arena_t *arena;
    const char **rest; /* the arguments that are left, and then NULL */
    const char *folder;
    const char *top;     /* for git, whose REVISION:PATH starts there; otherwise NULL */
    const char *cd_path; /* the user's CDPATH, or NULL */
    const looker_t *looker;
    str_list_t operands;
    str_list_t scripts;
    bool is_scripted;
    bool is_barred;
    bool after_unlisted; /* the last thing read is an option, which may take a value */
    bool is_unsure;      /* so what was read next may have been that value */
    bool is_wary;        /* no argument is taken to bear on the next */
    str_list_t *paths;
} reading_t;

static const char *take(reading_t *self)
{
    return *self->rest ? *self->rest++ : "";
}

static const char *value_of(reading_t *self, const char *attached)
{
    if (attached)
        return attached;
    self->is_unsure |= self->after_unlisted;
    return self->is_wary ? "" : take(self);
}

static void add_path(reading_t *self, const char *path)
{
    arena_t *arena = self->arena;
    if (!*path || word_is_among("- /dev/null /dev/stdin", path))
        return;
    *LIST_PUSH(arena, self->paths) = resolve_joined(arena, self->folder, path);
    const char *colon = self->top ? strrchr(path, ':') : NULL;
    if (colon) {
        bool is_relative = text_starts(colon, ":./") || text_starts(colon, ":../");
        *LIST_PUSH(arena, self->paths) =
            ARENA_CONCAT(arena, is_relative ? self->folder : self->top, "/", colon + 1);
    }
}

/* Most programs take the start of a long option for the whole. */
static bool may_be_among(const char *options, const char *option)
{
    return options &&
           (option[1] == '-' ? strstr(options, option) != NULL : word_is_among(options, option));
}

/* Notes one option, and returns whether it takes a value: the `attached` one, or else the next
 * argument. */
static bool read_option(reading_t *self, const char *option, const char *attached)
{
    const looker_t *looker = self->looker;
    bool is_scripted = may_be_among(looker->scripted, option);
    self->is_scripted |= is_scripted;
    self->is_barred |= may_be_among(looker->barred, option);
    if (may_be_among(looker->searching, option))
        add_path(self, ".");
    if (word_is_among(looker->texts, option)) {
        const char *text = value_of(self, attached);
        if (is_scripted)
            *LIST_PUSH(self->arena, &self->scripts) = text;
        return true;
    }
    self->is_barred |= is_scripted && looker->script;
    if (!word_is_among(looker->paths, option))
        return false;
    add_path(self, value_of(self, attached));
    return true;
}

static void read_long_option(reading_t *self, const char *argument)
{
    size_t size = strcspn(argument, "=");
    const char *value = argument[size] ? argument + size + 1 : NULL;
    bool is_listed = read_option(self, arena_copy(self->arena, argument, size), value);
    if (!is_listed && value)
        add_path(self, value);
    self->after_unlisted = !is_listed && !value;
}

static void read_short_options(reading_t *self, const char *argument)
{
    for (const char *at = argument + 1; *at; at++) {
        self->is_barred |= *at == '/' && self->looker->takes != TAKES_TEXT;
        self->after_unlisted = !read_option(self, (char[]){'-', *at, '\0'}, at[1] ? at + 1 : NULL);
        if (!self->after_unlisted)
            return;
    }
}

static void read_arguments(reading_t *self)
{
    bool has_options = true;
    while (*self->rest) {
        const char *argument = take(self);
        if (!has_options || *argument != '-' || !argument[1]) {
            *LIST_PUSH(self->arena, &self->operands) = argument;
            self->after_unlisted = false;
            has_options &= !self->looker->is_ordered;
        } else if (self->looker->takes == TAKES_EXPRESSION) {
            self->after_unlisted = !read_option(self, argument, NULL) &&
                                   !word_is_among("-a -o -and -or -not", argument);
        } else if (text_equal(argument, "--")) {
            self->is_unsure |= self->after_unlisted;
            has_options = self->is_wary;
        } else if (argument[1] == '-') {
            read_long_option(self, argument);
        } else {
            read_short_options(self, argument);
        }
    }
}

/* In `grep --label -m root /etc/passwd` the -m is a label, and the last word no pattern. Where the
 * table cannot tell, each argument is tried as an option, and as a path if there is such a file. */
static bool read_warily(reading_t start)
{
    str_list_t *paths = start.paths;
    start.paths = &(str_list_t){0};
    start.is_wary = true;
    read_arguments(&start);
    LIST_EACH (operand, &start.operands)
        add_path(&start, *operand);
    LIST_EACH (path, start.paths)
        if (file_exists(*path))
            *LIST_PUSH(start.arena, paths) = *path;
    return !start.is_barred;
}

/* False if it is not known where a cd leads: CDPATH may have another folder of that name. */
static bool read_folder(reading_t *self, const char *name)
{
    arena_t *arena = self->arena;
    const char *logical = resolve_logical(arena, self->folder, name, &(err_t){0});
    bool is_anchored = *name == '/' || text_starts(name, "./") ||
                       text_starts(ARENA_CONCAT(arena, name, "/"), "../");
    char *bases = is_anchored ? NULL : arena_strdup(arena, self->cd_path);
    for (const char *base; (base = strsep(&bases, ":"));) {
        if (*base && !text_equal(base, ".") &&
            file_exists(resolve_joined(arena, resolve_joined(arena, self->folder, base), name)))
            return false;
    }
    if (logical)
        add_path(self, logical);
    return logical;
}

/* False if they are not what the command takes when it only looks. */
static bool read_operands(reading_t *self)
{
    takes_t takes = self->looker->takes;
    LIST_EACH (operand, &self->operands) {
        if (takes == TAKES_SCRIPT && !self->is_scripted && operand == self->operands.items)
            *LIST_PUSH(self->arena, &self->scripts) = *operand;
        else if (takes != TAKES_TEXT)
            add_path(self, *operand);
    }
    LIST_EACH (path, self->paths)
        if (takes == TAKES_FILES && file_exists(ARENA_CONCAT(self->arena, *path, "/")))
            return false;
    if (takes == TAKES_FOLDER)
        return self->operands.count == 1 && self->paths->count &&
               read_folder(self, *self->operands.items);
    return takes == TAKES_NOTHING ? !self->operands.count
                                  : takes != TAKES_ONE_PATH || self->operands.count <= 1;
}

static size_t count_matches(const char *expression, const str_list_t *texts)
{
    regex_t compiled;
    int status = regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB);
    assert(status == 0);
    size_t count = 0;
    LIST_EACH (text, texts)
        count += regexec(&compiled, *text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return count;
}

/* Reads the words that name the command, and gives its row or NULL. */
static const looker_t *read_name(reading_t *self)
{
    const char *name = take(self);
    while (self->top && word_is_among("-C -P --no-pager --no-optional-locks", name = take(self))) {
        if (text_equal(name, "-C")) {
            self->folder = resolve_joined(self->arena, self->folder, take(self));
            add_path(self, ".");
        }
    }
    const char *next = *self->rest ? *self->rest : "";
    const looker_t *looker = self->top
                                 ? find_in(git_commands, ARRAY_COUNT(git_commands), name, next)
                                 : find_in(programs, ARRAY_COUNT(programs), name, next);
    self->rest += looker && looker->needs;
    return looker;
}

bool looking_paths(arena_t *arena, const policy_t *policy, const part_t *command, str_list_t *paths)
{
    const char *program = command->words.count ? command->words.items[0].text : "";
    bool is_git = text_equal(program, "git");
    expansion_t expansion;
    if (command->assigns || command->wrapper || !(is_git || looking_knows(program)) ||
        !expand_words(arena, policy, command, &expansion))
        return false;

    /* Only echo does the same with any text. */
    LIST_EACH (argument, &expansion.arguments)
        if (!word_is_known(*argument) && !text_equal(program, "echo"))
            return false;

    *paths = (str_list_t){0};
    reading_t self = {arena,
                      str_list_vector(&expansion.arguments, arena),
                      command->folder,
                      .top = is_git ? policy->top : NULL,
                      .cd_path = user_variable(policy, "CDPATH"),
                      .paths = paths};
    const looker_t *looker = self.looker = read_name(&self);
    if (!looker)
        return false;
    const reading_t start = self;
    read_arguments(&self);
    if (self.is_barred || (self.is_unsure && !read_warily(start)) || !read_operands(&self))
        return false;
    LIST_EACH (name, &expansion.matched)
        *LIST_PUSH(arena, paths) = resolve_joined(arena, command->folder, *name);
    return (!looker->script ||
            count_matches(looker->script, &self.scripts) == self.scripts.count) &&
           (!looker->never || !count_matches(looker->never, &expansion.arguments));
}
