/* Splits a command line into its parts. The walk visits every node of the syntax tree, whatever its
 * type, so that no place where bash runs a substitution can be forgotten. Only the types in
 * `visitors` need more than that. */
#include "proto/policy/line.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/resolve.h"
#include "proto/policy/syntax/shfmt.h"
#include "proto/policy/syntax/wrapper.h"

#include <json-c/json_object_iterator.h>
#include <string.h>
#include <sys/param.h>

enum { SCRIPT_COUNT_MAX = 32, WRAPPER_DEPTH_MAX = 16 };

/* The shell's working folder. */
typedef struct {
    const char *path; /* NULL if it is unknown */
    bool uncertain;   /* the cd that led there may have failed or been skipped */
} folder_t;

/* State that applies to one node's subtree only. */
typedef struct {
    bytes_t script;
    const char *wrapper;
    const char *wrapper_alone;
    int wrapper_depth;
    bool conditional;
    bool repeated;
    feed_t feed;
    bool is_piped;
} scope_t;

typedef struct {
    arena_t *arena;
    const policy_t *policy;
    part_list_t parts;
    folder_t folder;
    bool has_cd;
    bool sets_variables;
    bool computes;  /* it has more than commands in lists, pipes, groups and branches */
    bool feeds_all; /* an `exec` has given the shell itself an input */
    int script_count;
} walk_t;

typedef void visit_fn(walk_t *self, scope_t scope, json_object *node);

static visit_fn visit;
static void add_script(walk_t *self, scope_t scope, const char *script);

static void add(walk_t *self, scope_t scope, part_t part)
{
    part.wrapper = scope.wrapper;
    part.wrapper_alone = scope.wrapper_alone;
    part.feed = scope.feed;
    part.is_piped = scope.is_piped;
    part.folder = self->folder.path;
    *LIST_PUSH(self->arena, &self->parts) = part;
}

/* The absolute path that a word names, or NULL. */
static const char *path_of(const walk_t *self, word_t word)
{
    bool tilde = *word.source == '~';
    const char *path =
        tilde ? resolve_tilde(self->arena, self->policy->home, word.text) : word.text;
    if (!word_is_known(path) || (*path != '/' && (tilde || !self->folder.path)))
        return NULL;
    return resolve_joined(self->arena, self->folder.path, path);
}

/* Forgets an uncertain folder, for a command that runs whether or not the one before it worked. */
static void settle_folder(walk_t *self)
{
    if (self->folder.uncertain)
        self->folder = (folder_t){0};
}

static void follow_cd(walk_t *self, scope_t scope, words_t words)
{
    const char *name = words_program(words);
    if (!text_equal(name, "cd") && !text_equal(name, "pushd") && !text_equal(name, "popd"))
        return;
    bool is_plain = words.count == 2 && !strchr("-+", *words.items[1].text);
    const char *path = is_plain ? path_of(self, words.items[1]) : NULL;
    err_t ignored;
    path = path ? resolve_logical(self->arena, "/", path, &ignored) : NULL;
    bool exists = path && file_real_folder(self->arena, path, &ignored);
    self->folder = (folder_t){path, scope.conditional || !exists};
    self->has_cd = true;
}

static void add_command(walk_t *self, scope_t scope, part_t command);

static void add_wrapped(walk_t *self, scope_t scope, const part_t *outer, const wrapped_t *inner)
{
    /* The outer command's source ends with that of the words from the inner one on. */
    const char *rest = words_source(self->arena, words_after(outer->words, inner->at));
    const char *own = arena_copy(self->arena, outer->source, strlen(outer->source) - strlen(rest));
    scope.wrapper_alone =
        scope.wrapper ? text_replace(self->arena, scope.wrapper_alone, HOLE, own) : own;
    scope.wrapper_alone = arena_printf(self->arena, "%s" HOLE, scope.wrapper_alone);
    scope.wrapper = scope.wrapper ? scope.wrapper : outer->source;

    folder_t before = self->folder;
    if (inner->elsewhere)
        self->folder = (folder_t){0};
    if (++scope.wrapper_depth > WRAPPER_DEPTH_MAX)
        add(self, scope, (part_t){.kind = PART_OPAQUE, .source = HOLE});
    else if (inner->script)
        add_script(self, scope, inner->script);
    else
        add_command(
            self, scope,
            (part_t){.source = words_source(self->arena, inner->command), .words = inner->command});

    /* Only these wrappers run their command in the shell itself. */
    const char *name = words_program(outer->words);
    if (!text_equal(name, "eval") && !text_equal(name, "command") && !text_equal(name, "builtin"))
        self->folder = before;
}

static bool sets_variables(words_t words)
{
    return word_is_among("read readarray mapfile getopts printf set source .",
                         words_program(words));
}

static void add_command(walk_t *self, scope_t scope, part_t command)
{
    self->sets_variables |= sets_variables(command.words);
    self->feeds_all |=
        scope.feed && command.words.count == 1 && text_equal(words_program(command.words), "exec");
    add(self, scope, command);
    follow_cd(self, scope, command.words);
    wrapped_list_t wrapped = wrapper_open(self->arena, command.words);
    LIST_EACH (inner, &wrapped)
        add_wrapped(self, scope, &command, inner);
}

static bool is_stream(const char *path)
{
    if (!text_starts(path, "/dev/fd/"))
        return word_is_among("/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/tty", path);
    return !strchr(path + strlen("/dev/fd/"), '/');
}

static void add_redirection(walk_t *self, scope_t scope, json_object *node)
{
    /* The operator is read from the script, since its number differs between versions of shfmt. */
    const char *source = word_source(self->arena, scope.script, node, "OpPos");
    word_t target = word_read(self->arena, scope.script, json_get(node, "Word"));
    bool is_descriptor = !target.text[strspn(target.text, "0123456789-")];
    bool is_process = text_starts(target.source, ">(") || text_starts(target.source, "<(");
    if (text_starts(source, "<<") || text_starts(source, "<&") || is_process ||
        (text_starts(source, ">&") && is_descriptor) || is_stream(target.text))
        return;
    bool reads = *source == '<' && source[1] != '>';
    add(self, scope,
        (part_t){.kind = reads ? PART_INPUT : PART_OUTPUT,
                 .source = source,
                 .path = path_of(self, target),
                 .drifts = scope.repeated && *target.text != '/' && *target.source != '~'});
}

static void follow_input(walk_t *self, scope_t *scope, json_object *redirection)
{
    const char *source = word_source(self->arena, scope->script, redirection, "OpPos");
    const char *target = word_read(self->arena, scope->script, json_get(redirection, "Word")).text;
    const char *descriptor = json_str(json_get(redirection, "N"), "Value");
    bool is_text = text_starts(source, "<<");
    if (*source == '<' && (is_text || !text_equal(target, "/dev/null")))
        scope->feed = MAX(scope->feed, is_text ? FEED_TEXT : FEED_STREAM);
    if (descriptor ? !strchr("123456789", *descriptor) : *source == '<')
        scope->is_piped = is_text && !descriptor;
}

static void visit_members(walk_t *self, scope_t scope, json_object *node)
{
    struct json_object_iterator end = json_object_iter_end(node);
    for (struct json_object_iterator at = json_object_iter_begin(node);
         !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
        visit(self, scope, json_object_iter_peek_value(&at));
}

static void visit_subshell(walk_t *self, scope_t scope, json_object *node)
{
    folder_t before = self->folder;
    scope.conditional = false;
    visit_members(self, scope, node);
    self->folder = before;
}

/* A coprocess and >(...) read what the rest of the line writes to them. */
static void visit_process(walk_t *self, scope_t scope, json_object *node)
{
    if (*word_source(self->arena, scope.script, node, "Pos") != '<')
        scope.feed = MAX(scope.feed, FEED_STREAM);
    visit_subshell(self, scope, node);
}

static void visit_branches(walk_t *self, scope_t scope, json_object *node)
{
    scope.conditional = true;
    visit_members(self, scope, node);
    settle_folder(self);
}

static void visit_repeated(walk_t *self, scope_t scope, json_object *node)
{
    scope.repeated = true;
    visit_branches(self, scope, node);
}

static void visit_for(walk_t *self, scope_t scope, json_object *node)
{
    self->sets_variables = true;
    visit_repeated(self, scope, node);
}

/* A function has the arguments and the input of whatever calls it. */
static void visit_function(walk_t *self, scope_t scope, json_object *node)
{
    scope.feed = MAX(scope.feed, FEED_STREAM);
    visit_for(self, scope, node);
}

/* a && b, a || b, or a pipe, each side of which is a subshell. */
static void visit_pair(walk_t *self, scope_t scope, json_object *node)
{
    size_t at = (size_t)json_int(json_get(node, "OpPos"), "Offset", 0);
    const char *sign = at < scope.script.size ? scope.script.data + at : "";
    bool is_pipe = *sign == '|' && sign[1] != '|';
    folder_t before = self->folder;
    visit(self, scope, json_get(node, "X"));
    if (is_pipe)
        self->folder = before;
    else if (*sign != '&')
        settle_folder(self);

    before = self->folder;
    scope.conditional = true;
    scope.is_piped |= is_pipe;
    if (is_pipe)
        scope.feed = MAX(scope.feed, FEED_PIPE);
    visit(self, scope, json_get(node, "Y"));
    if (is_pipe)
        self->folder = before;
    else if (*sign != '&')
        settle_folder(self);
}

/* By convention a name with a small letter is the script's own, and no program heeds it. */
static bool sets_environment(const str_list_t *assignments)
{
    LIST_EACH (assignment, assignments)
        if (strcspn(*assignment, "abcdefghijklmnopqrstuvwxyz") > strcspn(*assignment, "="))
            return true;
    return false;
}

static void visit_call(walk_t *self, scope_t scope, json_object *node)
{
    visit_members(self, scope, node);
    str_list_t sources = {0};
    json_object *assigns = json_get(node, "Assigns");
    for (size_t i = 0; i < json_count(assigns); i++)
        *LIST_PUSH(self->arena, &sources) =
            word_source(self->arena, scope.script, json_at(assigns, i), "Pos");

    json_object *args = json_get(node, "Args");
    self->sets_variables |= json_count(assigns) > 0;
    if (!json_count(args) && !sets_environment(&sources))
        return;
    word_t *words = arena_alloc(self->arena, json_count(args) * sizeof *words);
    for (size_t i = 0; i < json_count(args); i++) {
        words[i] = word_read(self->arena, scope.script, json_at(args, i));
        *LIST_PUSH(self->arena, &sources) = words[i].source;
    }
    add_command(self, scope,
                (part_t){.source = str_list_join(&sources, " ", self->arena),
                         .words = {words, json_count(args)},
                         .assigns = json_count(assigns) > 0});
}

/* export, declare, let and the like, which the parser does not give as calls. */
static void visit_builtin(walk_t *self, scope_t scope, json_object *node)
{
    visit_members(self, scope, node);
    self->sets_variables = true;
    add(self, scope, (part_t){.source = word_source(self->arena, scope.script, node, "Pos")});
}

/* The parser does not look inside @(...), but bash does. */
static void visit_extended_glob(walk_t *self, scope_t scope, json_object *node)
{
    const char *source = word_source(self->arena, scope.script, node, "Pos");
    if (strpbrk(source, "$`"))
        add(self, scope, (part_t){.kind = PART_OPAQUE, .source = source});
}

/* The parser lets a backslash at the end of a comment join two lines, and bash does not. */
static void visit_comment(walk_t *self, scope_t scope, json_object *node)
{
    if (text_ends(json_str(node, "Text"), "\\\n"))
        add(self, scope, (part_t){.kind = PART_OPAQUE, .source = scope.script.data});
}

/* A statement's files are opened before its command runs. */
static void visit_statement(walk_t *self, scope_t scope, json_object *node)
{
    visit(self, scope, json_get(node, "Comments"));
    json_object *redirections = json_get(node, "Redirs");
    for (size_t i = 0; i < json_count(redirections); i++) {
        visit(self, scope, json_at(redirections, i));
        add_redirection(self, scope, json_at(redirections, i));
        follow_input(self, &scope, json_at(redirections, i));
    }
    scope.is_piped &= !json_flag(node, "Background");
    folder_t before = self->folder;
    visit(self, scope, json_get(node, "Cmd"));
    if (json_flag(node, "Background"))
        self->folder = before;
    if (json_flag(node, "Negated"))
        settle_folder(self);
}

static const struct {
    const char *type;
    visit_fn *visit;
} visitors[] = {
    {"CallExpr", visit_call},     {"DeclClause", visit_builtin},
    {"LetClause", visit_builtin}, {"BinaryCmd", visit_pair},
    {"Subshell", visit_subshell}, {"CmdSubst", visit_subshell},
    {"ProcSubst", visit_process}, {"CoprocClause", visit_process},
    {"IfClause", visit_branches}, {"CaseClause", visit_branches},
    {"ForClause", visit_for},     {"WhileClause", visit_repeated},
    {"FuncDecl", visit_function}, {"ExtGlob", visit_extended_glob},
};

static visit_fn *visitor_of(json_object *node)
{
    if (json_get(node, "Cmd") || json_get(node, "Redirs"))
        return visit_statement;
    if (json_str(node, "Text"))
        return visit_comment;
    const char *type = json_str(node, "Type");
    for (size_t i = 0; type && i < ARRAY_COUNT(visitors); i++)
        if (text_equal(type, visitors[i].type))
            return visitors[i].visit;
    return visit_members;
}

static bool computes(json_object *node)
{
    static const char literal_types[] = "File CallExpr BinaryCmd Subshell Block IfClause CmdSubst "
                                        "ProcSubst TimeClause Lit SglQuoted DblQuoted";
    const char *type = json_str(node, "Type");
    return (type && !word_is_among(literal_types, type) && !word_is_status(node)) ||
           json_count(json_get(node, "Assigns"));
}

static void visit(walk_t *self, scope_t scope, json_object *node)
{
    self->computes |= computes(node);
    if (json_is(node, json_type_object))
        visitor_of(node)(self, scope, node);
    for (size_t i = 0; i < json_count(node); i++) {
        visit(self, scope, json_at(node, i));
        if (visitor_of(json_at(node, i)) == visit_statement)
            settle_folder(self);
    }
}

static void add_script(walk_t *self, scope_t scope, const char *script)
{
    bool worth_parsing = !text_equal(script, HOLE) && ++self->script_count <= SCRIPT_COUNT_MAX;
    json_object *tree = worth_parsing ? shfmt_parse(self->arena, self->policy, script) : NULL;
    scope.script = (bytes_t){script, strlen(script)};
    visit(self, scope, tree);
    /* A carriage return is white space to the parser, and part of a word to bash. */
    if (!tree || strpbrk(script, HOLE "\r"))
        add(self, scope,
            (part_t){.kind = PART_OPAQUE,
                     .source = script,
                     .unparsed = !tree && !strchr(script, *HOLE)});
}

static bool has_variable(const part_t *command)
{
    LIST_EACH (word, &command->words)
        if (!word_is_known(word->text) && strchr(word->source, '$'))
            return true;
    return (command->assigns || !command->words.count) && strchr(command->source, '$');
}

part_list_t line_parts(arena_t *arena, const policy_t *policy, const char *line)
{
    const char *start = policy->workdir ? policy->workdir : policy->workspace;
    walk_t walk = {.arena = arena, .policy = policy, .folder = {start, false}};
    add_script(&walk, (scope_t){0}, line);
    LIST_EACH (part, &walk.parts) {
        if (part->drifts && walk.has_cd)
            part->path = NULL;
        if (walk.feeds_all)
            part->feed = FEED_TEXT;
        part->is_literal = !walk.computes;
        part->varies = walk.sets_variables && has_variable(part);
    }
    return walk.parts;
}

bool line_may_write(const char *line)
{
    for (const char *at = line; (at = strchr(at, '>')); at++) {
        const char *target = at + 1 + strspn(at + 1, " ");
        size_t size = strcspn(target, " \n;|)");
        if (!bytes_equal((bytes_t){target, size}, (bytes_t){"/dev/null", strlen("/dev/null")}) &&
            !(size == 2 && *target == '&' && strchr("12", target[1])))
            return true;
    }
    return false;
}
