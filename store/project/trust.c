#include "store/project/trust.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/config/redact.h"
#include "store/project/trust/record.h"

#include <errno.h>
#include <unistd.h>

enum { NOTICE_FILE_COUNT_MAX = 3 };

/* A grant as it was when it came to trust_admits. */
typedef struct {
    grant_t grant;
    trusted_file_t file;
    bool admitted;
} candidate_t;

/* What trust_holds was told. */
typedef struct {
    const char *name;
    const char *copy;
    str_list_t rules;
} holding_t;

/* All that is known of one scope. */
struct trust {
    scope_t scope;
    const char *path; /* of the record */
    const char *checkout;
    const char *fault;
    trust_record_t record;
    LIST_OF(candidate_t) candidates;
    LIST_OF(holding_t) holdings;
};

typedef struct trust trust_t;

static const scope_t scopes[] = {SCOPE_PROJECT, SCOPE_USER};

static trust_t *trust_of(survey_t *survey, scope_t scope)
{
    if (!survey->trust)
        survey->trust = arena_alloc(survey->arena, ARRAY_COUNT(scopes) * sizeof(trust_t));
    trust_t *self = &survey->trust[scope != SCOPE_PROJECT];
    if (self->path)
        return self;
    self->scope = scope;
    self->path = trust_record_path(survey, scope);
    self->checkout = scope == SCOPE_PROJECT ? survey->policy.root : "/";
    self->checkout = text_repaired(survey->arena, self->checkout, strlen(self->checkout));
    err_t err = {0};
    if (trust_record_read(survey->arena, self->path, &self->record, &err) != 0)
        self->fault = arena_printf(survey->arena, "nothing is trusted, since %s", err.text);
    return self;
}

static const char *command_of(scope_t scope)
{
    return scope == SCOPE_PROJECT ? "troupe trust" : "troupe trust --user";
}

/* A file's name in the record, which is the same in every worktree. */
static const char *name_of(const survey_t *survey, source_t source)
{
    const char *name = NULL;
    if (source.scope == SCOPE_PROJECT && !(name = file_below(survey->policy.top, source.path)))
        name = file_below(survey->policy.root, source.path);
    name = name ? name : source.path;
    return text_repaired(survey->arena, name, strlen(name));
}

static const trusted_file_t *file_named(const trusted_file_list_t *files, const char *path)
{
    LIST_EACH (file, files)
        if (text_equal(file->path, path))
            return file;
    return NULL;
}

static candidate_t *candidate_named(const trust_t *self, const char *path)
{
    LIST_EACH (candidate, &self->candidates)
        if (text_equal(candidate->file.path, path))
            return candidate;
    return NULL;
}

/* What was last trusted in this checkout, or else in any. Changes are shown against it. */
static trusted_file_list_t baseline(const trust_t *self)
{
    trusted_file_list_t files = {0};
    LIST_EACH (approval, &self->record.approvals) {
        files = approval->files;
        if (text_equal(approval->checkout, self->checkout))
            break;
    }
    return files;
}

/* A script that was not named counts as one that was missing. */
static bool has_script(const trusted_file_t *trusted, const trusted_script_t *script)
{
    LIST_EACH (known, &trusted->scripts)
        if (text_equal(known->path, script->path))
            return text_equal(known->digest, script->digest);
    return !script->digest;
}

static bool covers(const trusted_file_t *trusted, const trusted_file_t *file)
{
    if (!trusted || !str_list_equal(&trusted->lines, &file->lines))
        return false;
    LIST_EACH (script, &file->scripts)
        if (!has_script(trusted, script))
            return false;
    return true;
}

static void add_scripts(survey_t *survey, trusted_file_t *file, const str_list_t *commands)
{
    str_list_t paths = {0};
    LIST_EACH (command, commands) {
        trusted_script_list_t scripts = trust_scripts(survey, *command);
        LIST_EACH (script, &scripts) {
            if (!str_list_has(&paths, script->path))
                *LIST_PUSH(survey->arena, &file->scripts) = *script;
            str_list_add(&paths, script->path, survey->arena);
        }
    }
}

bool trust_admits(survey_t *survey, const grant_t *grant)
{
    if (grant->source.scope == SCOPE_CONFIG || !grant->lines.count)
        return true;
    trust_t *self = trust_of(survey, grant->source.scope);
    candidate_t candidate = {*grant,
                             .file = {name_of(survey, grant->source), .guards = grant->guards}};
    LIST_EACH (line, &grant->lines)
        *LIST_PUSH(survey->arena, &candidate.file.lines) = hash_text(survey->arena, *line);
    /* The user's own hooks are trusted in every repository, so no repository's scripts are part of
     * that trust. */
    if (self->scope == SCOPE_PROJECT)
        add_scripts(survey, &candidate.file, &grant->commands);
    LIST_EACH (approval, &self->record.approvals)
        if (covers(file_named(&approval->files, candidate.file.path), &candidate.file))
            candidate.admitted = true;
    candidate_t *earlier = candidate_named(self, candidate.file.path);
    *(earlier ? earlier : LIST_PUSH(survey->arena, &self->candidates)) = candidate;
    return candidate.admitted;
}

const char *trust_reason(survey_t *survey, source_t source)
{
    const trust_t *self = trust_of(survey, source.scope);
    trusted_file_list_t files = baseline(self);
    const char *cause = file_named(&files, name_of(survey, source))
                            ? "it has changed since it was trusted"
                            : "it is not trusted yet";
    return arena_printf(survey->arena, "%s; see `%s`", self->fault ? self->fault : cause,
                        command_of(self->scope));
}

/* Whether a survey of this workspace looks for the file. One of a folder beside or below it is
 * out of sight, and not gone. */
static bool is_in_sight(const survey_t *survey, const char *name)
{
    if (*name == '/')
        return true;
    const char *path = ARENA_CONCAT(survey->arena, "/", name);
    const char *end = strstr(path, "/.claude/");
    end = end ? end : strstr(path, "/.codex/");
    end = end ? end : strrchr(path, '/');
    return file_below(
        arena_printf(survey->arena, "%s%.*s", survey->policy.top, (int)(end - path), path),
        survey->policy.workspace);
}

/* The trusted files whose guards no longer run. */
static trusted_file_list_t lapsed_files(survey_t *survey, const trust_t *self)
{
    trusted_file_list_t files = baseline(self), lapsed = {0};
    LIST_EACH (file, &files) {
        const candidate_t *now = candidate_named(self, file->path);
        if (file->guards.count && (now ? !now->admitted : is_in_sight(survey, file->path)))
            *LIST_PUSH(survey->arena, &lapsed) = *file;
    }
    return lapsed;
}

hook_list_t trust_lapsed_guards(survey_t *survey)
{
    hook_list_t guards = {0};
    for (size_t i = 0; i < ARRAY_COUNT(scopes); i++) {
        trusted_file_list_t files = lapsed_files(survey, trust_of(survey, scopes[i]));
        LIST_EACH (file, &files)
            LIST_EACH (guard, &file->guards)
                *LIST_PUSH(survey->arena, &guards) =
                    (hook_t){guard->point, guard->matcher, .lapsed = true};
    }
    return guards;
}

void trust_holds(survey_t *survey, const char *path, const char *copy, const str_list_t *rules)
{
    trust_t *self = trust_of(survey, SCOPE_PROJECT);
    *LIST_PUSH(survey->arena, &self->holdings) =
        (holding_t){name_of(survey, (source_t){path, SCOPE_PROJECT}), copy, *rules};
}

static trust_review_t review_of(arena_t *arena, const candidate_t *now, const trusted_file_t *was)
{
    trust_review_t review = {now->file.path, now->admitted, .was_trusted = was != NULL,
                             .runs = now->grant.commands.count > 0};
    bool differs = was && !now->admitted;
    for (size_t i = 0; i < now->file.lines.count; i++)
        *LIST_PUSH(arena, &review.lines) = (trust_item_t){
            now->grant.lines.items[i],
            .is_new = differs && !str_list_has(&was->lines, now->file.lines.items[i])};
    LIST_EACH (script, &now->file.scripts)
        *LIST_PUSH(arena, &review.scripts) =
            (trust_item_t){script->path, differs && !has_script(was, script), !script->digest};
    for (size_t i = 0; differs && i < was->lines.count; i++)
        review.lost_count += !str_list_has(&now->file.lines, was->lines.items[i]);
    return review;
}

trust_review_list_t trust_review(survey_t *survey, scope_t scope)
{
    const trust_t *self = trust_of(survey, scope);
    trusted_file_list_t files = baseline(self), lapsed = lapsed_files(survey, self);
    trust_review_list_t reviews = {0};
    LIST_EACH (now, &self->candidates)
        *LIST_PUSH(survey->arena, &reviews) =
            review_of(survey->arena, now, file_named(&files, now->file.path));
    LIST_EACH (file, &lapsed)
        if (!candidate_named(self, file->path))
            *LIST_PUSH(survey->arena, &reviews) =
                (trust_review_t){file->path, .was_trusted = true, .lost_count = file->lines.count};
    LIST_EACH (holding, &self->holdings) {
        trust_review_t review = {holding->name, .is_held = true};
        LIST_EACH (rule, &holding->rules)
            *LIST_PUSH(survey->arena, &review.lines) = (trust_item_t){.text = *rule};
        *LIST_PUSH(survey->arena, &reviews) = review;
    }
    return reviews;
}

void trust_redact(survey_t *survey, const secrets_t *secrets)
{
    for (size_t i = 0; i < ARRAY_COUNT(scopes); i++)
        LIST_EACH (candidate, &trust_of(survey, scopes[i])->candidates)
            LIST_EACH (line, &candidate->grant.lines)
                *line = redact_keys(survey->arena, secrets, *line);
}

const char *trust_fault(survey_t *survey, scope_t scope)
{
    return trust_of(survey, scope)->fault;
}

static const char *skipped_notice(survey_t *survey, scope_t scope)
{
    arena_t *arena = survey->arena;
    trust_review_list_t reviews = trust_review(survey, scope);
    str_list_t names = {0};
    size_t count = 0;
    bool changed = false;
    LIST_EACH (review, &reviews) {
        if (!review->admitted && !review->is_held && count++ < NOTICE_FILE_COUNT_MAX)
            *LIST_PUSH(arena, &names) = review->path;
        changed |= !review->admitted && review->was_trusted;
    }
    if (!count)
        return NULL;
    if (count > NOTICE_FILE_COUNT_MAX)
        *LIST_PUSH(arena, &names) =
            arena_printf(arena, "and %zu more", count - NOTICE_FILE_COUNT_MAX);
    const trust_t *self = trust_of(survey, scope);
    const char *cause = changed ? "it has changed since you trusted it" : "it is not trusted yet";
    return arena_printf(
        arena, "what would run or be allowed by %s is skipped: %s%s; see `%s`",
        str_list_join(&names, ", ", arena), self->fault ? self->fault : cause,
        lapsed_files(survey, self).count ? ", and the calls that its hooks guarded are asked" : "",
        command_of(scope));
}

static const char *both(arena_t *arena, const char *one, const char *other)
{
    if (one && other)
        return ARENA_CONCAT(arena, one, "; and ", other);
    return one ? one : other;
}

const char *trust_scope_notice(survey_t *survey, scope_t scope)
{
    const char *held = NULL;
    LIST_EACH (holding, &trust_of(survey, scope)->holdings)
        held = arena_printf(survey->arena,
                            "rules that were taken out of %s while a command of the model's ran "
                            "still hold, until you let them go with `troupe trust`",
                            holding->name);
    return both(survey->arena, skipped_notice(survey, scope), held);
}

const char *trust_notice(survey_t *survey)
{
    return both(survey->arena, trust_scope_notice(survey, SCOPE_PROJECT),
                trust_scope_notice(survey, SCOPE_USER));
}

/* The record's approvals, with a new one for this checkout, and none for those that have gone. */
static approval_list_t approved(survey_t *survey, const trust_t *self)
{
    approval_t own = {.checkout = self->checkout};
    trusted_file_list_t files = baseline(self);
    LIST_EACH (file, &files)
        if (!candidate_named(self, file->path) && !is_in_sight(survey, file->path))
            *LIST_PUSH(survey->arena, &own.files) = *file;
    LIST_EACH (candidate, &self->candidates)
        *LIST_PUSH(survey->arena, &own.files) = candidate->file;

    approval_list_t approvals = {0};
    LIST_EACH (other, &self->record.approvals)
        if (!text_equal(other->checkout, own.checkout) && file_exists(other->checkout))
            *LIST_PUSH(survey->arena, &approvals) = *other;
    *LIST_PUSH(survey->arena, &approvals) = own;
    return approvals;
}

int trust_give(survey_t *survey, scope_t scope, err_t *err)
{
    trust_t *self = trust_of(survey, scope);
    int lock = trust_record_lock(survey->arena, self->path, err);
    if (lock < 0)
        return -1;
    /* Another writer may have come between. A damaged record is replaced. */
    int result = trust_record_read(survey->arena, self->path, &self->record, err);
    if (result == 0 || err->number != ENOTSUP) {
        approval_list_t approvals = approved(survey, self);
        result = trust_record_write(self->path, &approvals, err);
    }
    LIST_EACH (holding, &self->holdings)
        result = result == 0 ? file_remove(holding->copy, err) : -1;
    close(lock);
    return result;
}

int trust_revoke(survey_t *survey, scope_t scope, err_t *err)
{
    const char *path = trust_record_path(survey, scope);
    int lock = trust_record_lock(survey->arena, path, err);
    if (lock < 0)
        return -1;
    int result = file_remove(path, err);
    close(lock);
    return result;
}

/* An offer is remembered by an empty file, which is named for all that it showed. */
static const char *offer_mark(survey_t *survey, scope_t scope)
{
    const trust_t *self = trust_of(survey, scope);
    buf_t offer = {0};
    buf_puts(&offer, basename(self->path));
    LIST_EACH (candidate, &self->candidates) {
        buf_puts(&offer, candidate->file.path);
        buf_puts(&offer, str_list_join(&candidate->file.lines, "", survey->arena));
        LIST_EACH (script, &candidate->file.scripts)
            buf_puts(&offer, script->digest ? script->digest : "");
    }
    LIST_EACH (holding, &self->holdings)
        buf_puts(&offer, holding->copy);
    return ARENA_CONCAT(survey->arena, file_parent(survey->arena, self->path), "/offered/",
                        hash_text(survey->arena, buf_finish(&offer, survey->arena)));
}

bool trust_was_offered(survey_t *survey, scope_t scope)
{
    return file_exists(offer_mark(survey, scope));
}

int trust_note_offer(survey_t *survey, scope_t scope, err_t *err)
{
    const char *mark = offer_mark(survey, scope);
    if (file_make_folder(file_parent(survey->arena, mark), 0700, err) != 0)
        return -1;
    return file_append(mark, (bytes_t){"", 0}) == 0 ? 0 : err_errno(err, "cannot write %s", mark);
}
