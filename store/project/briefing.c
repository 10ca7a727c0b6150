#include "store/project/briefing.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/resolve.h"
#include "proto/session/given.h"
#include "store/project/imports.h"
#include "store/project/trust.h"

#include <sys/stat.h>

enum { FILE_SIZE_MAX = 64 * KIB, DOCUMENT_COUNT_MAX = 256, HOP_COUNT_MAX = 4 };

static const char *as_text(const briefing_t *self, const char *bytes)
{
    return text_repaired(self->survey->arena, bytes, strlen(bytes));
}

/* False if this has been recorded already. */
static bool record(briefing_t *self, const char *path, standing_t standing, const char *reason)
{
    LIST_EACH (known, &self->survey->findings)
        if (known->kind == FOUND_INSTRUCTIONS && known->standing == standing &&
            text_equal(known->path, path))
            return false;
    const char *name = file_below(self->survey->policy.top, path);
    survey_record(self->survey,
                  (finding_t){FOUND_INSTRUCTIONS, name ? name : strrchr(path, '/') + 1, path,
                              standing, reason});
    return true;
}

void briefing_skip(briefing_t *self, const char *path, const char *reason, bool is_fault)
{
    arena_t *arena = self->survey->arena;
    if (record(self, path, STANDING_SKIPPED, reason) && is_fault && !self->when)
        *LIST_PUSH(arena, &self->faults) = (instruction_t){
            as_text(self, path), as_text(self, ARENA_CONCAT(arena, path, ": ", reason, "."))};
}

static int load(briefing_t *self, document_t *document, err_t *err)
{
    return survey_read_start(self->survey, document->source, FILE_SIZE_MAX, &document->text,
                             &document->is_cut, err);
}

int briefing_read(briefing_t *self, source_t source, bool obeys_rules, document_t *document)
{
    err_t err;
    *document = (document_t){source, .real = survey_real_path(self->survey->arena, source.path)};
    if (load(self, document, &err) == 0 &&
        (!obeys_rules || survey_follow(self->survey, source.path, &(place_t){0}, &err) == 0))
        return 0;
    briefing_skip(self, source.path, err.text, true);
    return -1;
}

/* Imports. */

const char *briefing_or_origin(const briefing_t *self, const char *path)
{
    const policy_t *policy = &self->survey->policy;
    const char *below = policy->worktree ? file_below(policy->worktree, path) : NULL;
    if (!below || lstat(path, &(struct stat){0}) == 0)
        return path;
    const char *original = ARENA_CONCAT(self->survey->arena, policy->root, "/", below);
    return lstat(original, &(struct stat){0}) == 0 ? original : path;
}

/* Where an import points. In a worktree that is its own copy of the file if it has one, and
 * otherwise what the same import means in the checkout that it came from. */
static const char *path_of(const briefing_t *self, const document_t *importer, const char *name)
{
    arena_t *arena = self->survey->arena;
    const policy_t *policy = &self->survey->policy;
    const char *folder = file_parent(arena, importer->real);
    const char *below = policy->worktree ? file_below(policy->worktree, folder) : NULL;
    if (below)
        folder = ARENA_CONCAT(arena, policy->root, "/", below);
    const char *path =
        resolve_logical(arena, folder, resolve_tilde(arena, policy->home, name), &(err_t){0});
    below = path && policy->worktree ? file_below(policy->root, path) : NULL;
    return below ? briefing_or_origin(self, ARENA_CONCAT(arena, policy->worktree, "/", below))
                 : path;
}

static bool is_note_beside(arena_t *arena, const char *file, const char *real)
{
    return file_below(file_parent(arena, file), real) && text_ends(real, ".md");
}

/* Whether an import needs no trust: it stays in the repository, or among the user's own notes. */
static bool is_inside(const briefing_t *self, source_t owner, const char *real)
{
    arena_t *arena = self->survey->arena;
    const policy_t *policy = &self->survey->policy;
    if (owner.scope != SCOPE_PROJECT)
        return is_note_beside(arena, survey_real_path(arena, owner.path), real);
    const char *folder = file_parent(arena, owner.path);
    if (text_ends(folder, "/.claude"))
        folder = file_parent(arena, folder);
    return survey_owns(self->survey, real) || file_below(folder, real) ||
           (policy->worktree && file_below(policy->root, real));
}

/* The config's folder is troupe's own, but the notes that the user keeps there are for the model.
 */
static int follow(const briefing_t *self, const document_t *importer, const char *path,
                  place_t *place, err_t *err)
{
    survey_t survey = *self->survey;
    if (importer->source.scope == SCOPE_CONFIG &&
        is_note_beside(survey.arena, importer->real, survey_real_path(survey.arena, path))) {
        survey.policy.own.count = 0;
        survey.policy.sandboxed = false;
    }
    return survey_follow(&survey, path, place, err);
}

/* Reads the file that a word with an @ names, if there is one and `read` would give it. */
static int read_import(briefing_t *self, const document_t *importer, const char *name,
                       document_t *document)
{
    const char *path = path_of(self, importer, name);
    struct stat info;
    if (!path || stat(path, &info) != 0) {
        if (path && text_ends(name, ".md"))
            briefing_skip(self, path, "it is imported, and there is no such file", false);
        return -1;
    }
    if (S_ISDIR(info.st_mode))
        return -1;
    err_t err;
    place_t place;
    if (follow(self, importer, path, &place, &err) == 0) {
        *document = (document_t){
            {place.real, importer->source.scope}, place.real, .hops = importer->hops + 1};
        if (load(self, document, &err) == 0 && !strpbrk(document->text, "\1\2\3\4\5\6"))
            return 0;
        if (document->text)
            err_set(&err, "it is not text");
    }
    briefing_skip(self, path, err.text, true);
    return -1;
}

static bool has_document(const document_list_t *documents, const char *real)
{
    LIST_EACH (document, documents)
        if (text_equal(document->real, real))
            return true;
    return false;
}

/* A document, and then what it imports, the nearest first. `inside` gets those that need no trust.
 * Trust is given to the rest as a whole, so none of this may depend on what else has been read. */
static document_list_t with_imports(briefing_t *self, document_t first, document_list_t *inside)
{
    arena_t *arena = self->survey->arena;
    document_list_t all = {0};
    *LIST_PUSH(arena, &all) = *LIST_PUSH(arena, inside) = first;
    for (size_t i = 0; i < all.count; i++) {
        document_t importer = all.items[i], document;
        str_list_t names = imports_scan(arena, importer.text);
        LIST_EACH (name, &names) {
            if (all.count > DOCUMENT_COUNT_MAX ||
                read_import(self, &importer, *name, &document) != 0 ||
                has_document(&all, document.real))
                continue;
            if (document.hops > HOP_COUNT_MAX) {
                briefing_skip(self, document.real,
                              arena_printf(arena,
                                           "it is more than %d imports away; import it sooner",
                                           HOP_COUNT_MAX),
                              true);
                continue;
            }
            *LIST_PUSH(arena, &all) = document;
            if (has_document(inside, importer.real) && is_inside(self, first.source, document.real))
                *LIST_PUSH(arena, inside) = document;
        }
    }
    return all;
}

static bool is_new(const briefing_t *self, const char *real)
{
    return !str_list_has(&self->met, real) &&
           !given_includes(self->survey->arena, &self->given, as_text(self, real));
}

static void keep(briefing_t *self, document_t document)
{
    arena_t *arena = self->survey->arena;
    if (!is_new(self, document.real))
        return;
    *LIST_PUSH(arena, &self->met) = document.real;
    document.when = self->when;
    if (self->documents.count < DOCUMENT_COUNT_MAX)
        *LIST_PUSH(arena, &self->documents) = document;
    else
        briefing_skip(self, document.source.path,
                      arena_printf(arena, "there are more than %d files of instructions; join some",
                                   DOCUMENT_COUNT_MAX),
                      true);
}

void briefing_add(briefing_t *self, document_t document)
{
    if (!is_new(self, document.real))
        return;
    arena_t *arena = self->survey->arena;
    document_list_t inside = {0};
    document_list_t all = with_imports(self, document, &inside);
    grant_t grant = {.source = document.source};
    LIST_EACH (one, &all)
        if (!is_inside(self, document.source, one->real) && one->hops)
            *LIST_PUSH(arena, &grant.lines) =
                ARENA_CONCAT(arena, "import ", as_text(self, one->real));
    bool is_trusted = trust_admits(self->survey, &grant);
    LIST_EACH (one, &all)
        if (is_trusted || has_document(&inside, one->real))
            keep(self, *one);
        else if (is_new(self, one->real))
            record(self, one->real, STANDING_UNTRUSTED,
                   trust_reason(self->survey, document.source));
}

/* The text for the model. */

/* The last files are the nearest, and have the first claim to the room; imports have the last. */
static void fit(briefing_t *self, size_t room)
{
    for (int hops = 0; hops <= HOP_COUNT_MAX; hops++) {
        for (size_t i = self->documents.count; i-- > 0;) {
            document_t *document = &self->documents.items[i];
            if (document->when || document->hops != hops)
                continue;
            if (strlen(document->text) > room) {
                document->text = arena_copy(self->survey->arena, document->text,
                                            text_floor(document->text, room));
                document->is_cut = true;
            }
            room -= strlen(document->text);
        }
    }
}

instruction_list_t briefing_finish(briefing_t *self, size_t size_max)
{
    arena_t *arena = self->survey->arena;
    instruction_list_t files = {0};
    fit(self, size_max);
    LIST_EACH (document, &self->documents) {
        const char *path = document->source.path;
        if (!text_is_blank(document->text))
            record(self, path, STANDING_LOADED,
                   document->is_cut && !document->when ? "only its start fits" : document->when);
        else
            record(self, path, STANDING_SKIPPED,
                   document->is_cut ? "other instructions have filled the room; shorten them"
                                    : "it is empty");
        if (!document->when && (document->is_cut || !text_is_blank(document->text)))
            *LIST_PUSH(arena, &files) = (instruction_t){
                as_text(self, document->real),
                ARENA_CONCAT(arena, "Instructions from ", as_text(self, path), ":\n\n",
                             document->text, text_ends(document->text, "\n") ? "" : "\n",
                             document->is_cut
                                 ? "[The rest is too long to include. Read it in the file.]\n"
                                 : "")};
    }
    return files;
}
