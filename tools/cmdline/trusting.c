#include "tools/cmdline/trusting.h"

#include "proto/base/text.h"
#include "store/project/trust.h"
#include "tools/client/inventory.h"
#include "tools/cmdline/output.h"

#include <strings.h>
#include <termios.h>
#include <unistd.h>
#include <utf8proc.h>

enum { BLANK_RUN_MAX = 16 };

#define NEXT_LINE "\n      | "

/* Whether a terminal may show nothing for it, or what passes for a plain space. */
static bool is_invisible(int32_t point)
{
    const utf8proc_property_t *property = utf8proc_get_property(point);
    return point > '~' && (property->ignorable || !property->charwidth || point == 0x2800 ||
                           property->category == UTF8PROC_CATEGORY_ZS);
}

/* Escapes the text so that nothing can hide in it: every character shows, no run of blanks pushes
 * the rest off the screen, and a further line cannot pass for another item. */
static const char *made_visible(arena_t *arena, const char *text)
{
    buf_t out = {0};
    for (const char *at = text_escaped(arena, text_replace(arena, text, "\r", "\\x0d")); *at;) {
        int32_t point = 0;
        size_t size = (size_t)utf8proc_iterate((const uint8_t *)at, -1, &point);
        size_t blank_count = strspn(at, " \t\n");
        if (blank_count > BLANK_RUN_MAX) {
            size = blank_count;
            buf_printf(&out, " [%zu blanks]%s", size, memchr(at, '\n', size) ? NEXT_LINE : " ");
        } else if (point == '\n') {
            buf_puts(&out, NEXT_LINE);
        } else if (is_invisible(point)) {
            buf_printf(&out, "\\u%04x", (unsigned)point);
        } else {
            buf_add(&out, at, size);
        }
        at += size;
    }
    return buf_finish(&out, arena);
}

static void show_item(arena_t *arena, const trust_item_t *item, const char *label)
{
    out_styled(item->is_new ? STYLE_NOTE : STYLE_PLAIN,
               ARENA_CONCAT(arena, item->is_new ? "  + " : "    ", label,
                            made_visible(arena, item->text), item->is_missing ? " (missing)" : "",
                            "\n"));
}

static void show_file(arena_t *arena, const trust_review_t *file)
{
    const char *state = file->is_held       ? "has lost these while a command of the model's ran"
                        : file->admitted    ? "trusted"
                        : file->was_trusted ? "changed since you trusted it"
                                            : "not trusted yet";
    out_styled(STYLE_BOLD, made_visible(arena, file->path));
    out_styled(STYLE_PLAIN, arena_printf(arena, ": %s\n", state));
    LIST_EACH (line, &file->lines)
        show_item(arena, line, file->is_held ? "let go of " : "");
    LIST_EACH (script, &file->scripts)
        show_item(arena, script, "with the script ");
    if (file->lost_count)
        out_styled(STYLE_NOTE,
                   arena_printf(arena, "  - %zu of the lines that you trusted %s gone\n",
                                file->lost_count, file->lost_count == 1 ? "is" : "are"));
    out_styled(STYLE_PLAIN, "\n");
}

static bool all_admitted(const trust_review_list_t *files)
{
    LIST_EACH (file, files)
        if (!file->admitted)
            return false;
    return true;
}

static void show(arena_t *arena, const trust_review_list_t *files)
{
    bool runs = false;
    LIST_EACH (file, files) {
        show_file(arena, file);
        runs |= file->runs;
    }
    if (runs)
        out_styled(STYLE_PLAIN,
                   "These commands run as you, outside the sandbox. Trust covers the lines and\n"
                   "scripts above, and not what those go on to run: a hook such as `npm run lint`\n"
                   "runs files that the model can edit.\n\n");
}

/* What was typed before the question is no answer to it. */
static bool agrees(const char *subject)
{
    tcflush(STDIN_FILENO, TCIFLUSH);
    say_to_terminal(STYLE_BOLD, "Trust all this %s? [y/N] ", subject);
    char line[KIB];
    ssize_t size = read(STDIN_FILENO, line, sizeof line - 1);
    line[size > 0 ? size : 0] = '\0';
    if (!strchr(line, '\n'))
        say_to_terminal(STYLE_PLAIN, "\n");
    return strcasecmp(line, "y\n") == 0 || strcasecmp(line, "yes\n") == 0;
}

int trusting_ask(cli_t *cli, survey_t *survey, scope_t scope, bool yes)
{
    arena_t *arena = cli->arena;
    const char *subject = scope == SCOPE_USER
                              ? "in your own files of other agents"
                              : ARENA_CONCAT(arena, "in ", made_visible(arena, survey->policy.top));
    const char *command = scope == SCOPE_USER ? "troupe trust --user" : "troupe trust";
    if (trust_fault(survey, scope))
        say_warning(trust_fault(survey, scope));
    trust_review_list_t files = trust_review(survey, scope);
    show(arena, &files);
    if (out_flush(&cli->err) != 0)
        return -1;
    if (all_admitted(&files)) {
        say(STYLE_PLAIN, files.count ? "All this is trusted %s" : "Nothing needs trust %s",
            subject);
        /* Saving it again drops what is no longer there, which would be trusted if it came back. */
        return yes ? trust_give(survey, scope, &cli->err) : EXIT_SUCCESS;
    }
    if (!yes && !isatty(STDIN_FILENO))
        return err_set(&cli->err, "there is no terminal to ask at; `%s --yes` trusts this unasked",
                       command);
    if (!yes && !agrees(subject)) {
        say(STYLE_PLAIN, "Nothing has changed; `%s` asks again", command);
        return EXIT_FAILURE;
    }
    if (trust_give(survey, scope, &cli->err) != 0)
        return -1;
    say(STYLE_GOOD, "Trusted %s, from the next prompt; `%s --rm` takes it back", subject, command);
    return EXIT_SUCCESS;
}

static bool survey_for_offer(cli_t *cli, const char *folder, survey_t *survey)
{
    config_t *config = arena_alloc(cli->arena, sizeof *config);
    return isatty(STDIN_FILENO) && out_is_terminal() &&
           config_read(cli->arena, cli->home.config, config, &(err_t){0}) == 0 &&
           inventory_take(cli->arena, &cli->home, config, folder, survey, &(err_t){0}) == 0;
}

static bool is_due(survey_t *survey, scope_t scope)
{
    trust_review_list_t files = trust_review(survey, scope);
    return !all_admitted(&files) && !trust_was_offered(survey, scope);
}

bool trusting_is_due(cli_t *cli, const char *folder)
{
    survey_t survey;
    return survey_for_offer(cli, folder, &survey) &&
           (is_due(&survey, SCOPE_PROJECT) || is_due(&survey, SCOPE_USER));
}

void trusting_offer(cli_t *cli, const char *folder)
{
    survey_t survey;
    if (!survey_for_offer(cli, folder, &survey))
        return;
    for (scope_t scope = SCOPE_PROJECT; scope <= SCOPE_USER; scope++)
        if (is_due(&survey, scope) && (trusting_ask(cli, &survey, scope, false) < 0 ||
                                       trust_note_offer(&survey, scope, &cli->err) != 0))
            say_warning(cli->err.text);
}
