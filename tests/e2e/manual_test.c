/* The README and docs/, held to the product: their commands run, their configs load, their links
 * lead somewhere, and the demo prints what they show. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/e2e/hosted.h"

#include <ctype.h>

#define FENCE "```"

/* The line before a block whose commands need what no test has. */
#define NOT_RUN "<!-- not run: "

#define DOCS SOURCE_FOLDER "/docs"

static str_list_t pages(void)
{
    static const char *const folders[] = {DOCS, DOCS "/guides", DOCS "/internals"};
    str_list_t paths = {0};
    *LIST_PUSH(test_arena(), &paths) = SOURCE_FOLDER "/README.md";
    for (size_t i = 0; i < ARRAY_COUNT(folders); i++) {
        str_list_t names = file_list(test_arena(), folders[i]);
        LIST_EACH (name, &names)
            if (text_ends(*name, ".md"))
                *LIST_PUSH(test_arena(), &paths) = FORMAT("%s/%s", folders[i], *name);
    }
    return paths;
}

/* The text from after the next `open` to before its `close`, or NULL. It moves `at` past them. */
static char *next_between(const char **at, const char *open, const char *close)
{
    const char *start = strstr(*at, open);
    const char *end = start ? strstr(start += strlen(open), close) : NULL;
    if (!end)
        return NULL;
    *at = end + 1;
    return arena_copy(test_arena(), start, (size_t)(end - start));
}

static bool is_excused(const char *page, const char *block)
{
    const char *start = strstr(page, FORMAT("-->\n" FENCE "sh\n%s", block));
    const char *line = start ? memrchr(page, '\n', (size_t)(start - page)) : NULL;
    return line && text_starts(line + 1, NOT_RUN);
}

/* What the examples take for granted. An executor never returns, so it runs until it has joined. */
static const char prelude[] =
    "PATH=\"" BUILD_FOLDER "/bin:$PATH\"\n"
    "ssh() { shift; \"$@\"; }\n"
    "troupe() {\n"
    "  [ \"$1\" = executor ] || { command troupe \"$@\"; return; }\n"
    "  \"" TROUPE_PROGRAM "\" \"$@\" &\n"
    "  until command troupe status | grep -c ^extra; do kill -0 $!; done\n"
    "  kill $!; wait $!\n"
    "}\n";

static void set_the_scene(void)
{
    MODEL_SCRIPT("{'port the "
                 "tests':[{'calls':[{'name':'write','input':{'path':'ported','content':'x'}}]}]}");
    HOST_CONFIG("{'mode':'edit','providers':{'ollama':{'base_url':%s}},"
                "'models':{'openai/mock':{'price':{'input':1,'output':1}}},"
                "'agents':{'claude':{'command':%s,'args':[%s,'{}']}}}",
                model_url("/keyless/v1"), AGENT_PROGRAM, test_outside("agent"));
    SH("git config --global user.name test && git config --global user.email test@localhost");
}

/* Each block starts in a new repository, which has a session named fix. */
static void run_block(const char *path, const char *block)
{
    SH("\"$0\" ls --json | jq -r '.[].name // empty' | xargs -rn1 \"$0\" rm --force",
       TROUPE_PROGRAM);
    const char *folder = SH("cd \"$(mktemp -dp .)\" && git init -q && echo old > file && "
                            "echo 'test -e ported' > test.sh && chmod +x test.sh && git add . && "
                            "git commit -qm first && echo new > file && printf %s \"$PWD\"");
    TROUPE_OK("run", "--name", "fix", "first", .cwd = folder);
    TROUPE_OK("run", "-c", "second", .cwd = folder);

    block = text_replace(test_arena(), block, "http://127.0.0.1:11434/v1", model_url("/v1"));
    block = text_replace(test_arena(), block, "docs/examples/", SOURCE_FOLDER "/docs/examples/");

    command_t *shell = TROUPE("-eo", "pipefail", "-xc", FORMAT("%s%s", prelude, block),
                              .program = "bash", .cwd = folder);

    cr_assert_eq(shell->exit, 0, "%s:\n%s\n%s", path, block, shell->err);
}

/* Those that build and install are tests/install's, and guides_test.c follows the guides. */
HOST_TEST(manual, every_block_of_troupe_commands_runs)
{
    set_the_scene();
    size_t count = 0;
    str_list_t paths = pages();
    LIST_EACH (path, &paths) {
        if (file_below(DOCS "/guides", *path))
            continue;
        const char *page = test_read(*path);
        const char *at = page;
        for (const char *block; (block = next_between(&at, FENCE "sh\n", FENCE));) {
            bool has_command = strstr(FORMAT("\n%s", block), "\ntroupe ");
            if (has_command && !is_excused(page, block)) {
                run_block(*path, block);
                count++;
            }
        }
    }
    cr_assert_gt(count, 12);
}

/* `words` follow "troupe ", up to the end of that command. */
static void assert_is_known(const char *path, const char *words)
{
    const char *name =
        *words == '-' ? "chat" : arena_copy(test_arena(), words, strcspn(words, " "));
    if (!islower((unsigned char)*name) || text_starts(words, "--version") ||
        text_starts(words, "--help"))
        return;
    const char *help = TROUPE_OK("help", name);
    for (const char *at = words; (at = strstr(at, "--")); at += 2) {
        const char *option =
            arena_copy(test_arena(), at, strspn(at, "-abcdefghijklmnopqrstuvwxyz"));
        cr_assert(!option[2] || strstr(help, FORMAT("%s ", option)), "%s: troupe %s has no %s",
                  path, name, option);
    }
}

HOST_TEST(manual, every_command_and_option_that_the_text_names_exists)
{
    static const char *const leads[] = {"`troupe ", "$ troupe ", "$  troupe ", "sudo troupe "};
    str_list_t seen = {0};
    str_list_t paths = pages();
    LIST_EACH (path, &paths) {
        for (size_t i = 0; i < ARRAY_COUNT(leads); i++) {
            for (const char *at = test_read(*path); (at = strstr(at, leads[i]));) {
                at += strlen(leads[i]);
                const char *words = arena_copy(test_arena(), at, strcspn(at, "`\n;|"));
                if (!str_list_has(&seen, words))
                    assert_is_known(*path, words);
                str_list_add(&seen, words, test_arena());
            }
        }
    }
    cr_assert_gt(seen.count, 30);
}

HOST_TEST(manual, every_config_loads_with_no_warning)
{
    static const char *const fences[] = {FENCE "json\n", FENCE "jsonc\n"};
    size_t count = 0;
    str_list_t paths = pages();
    LIST_EACH (path, &paths) {
        for (size_t i = 0; i < ARRAY_COUNT(fences) && !text_ends(*path, "editors.md"); i++) {
            const char *at = test_read(*path);
            for (const char *block; (block = next_between(&at, fences[i], FENCE)); count++) {
                test_write(host_home()->config, block);
                ASSERT_TEXT(ASSERT_EXIT(TROUPE("rules", "--json"), 0)->err, "");
            }
        }
    }
    cr_assert_geq(count, 5);
}

/* As GitHub makes the anchor of a heading. */
static bool has_anchor(const char *page, const char *anchor)
{
    for (const char *heading; (heading = next_between(&page, "# ", "\n"));) {
        buf_t slug = {0};
        for (; *heading; heading++)
            if (isalnum((unsigned char)*heading) || strchr(" -_", *heading))
                buf_putc(&slug, (char)(*heading == ' ' ? '-' : tolower((unsigned char)*heading)));
        if (text_equal(buf_finish(&slug, test_arena()), anchor))
            return true;
    }
    return false;
}

HOST_TEST(manual, every_link_leads_somewhere_and_the_index_lists_every_page)
{
    str_list_t paths = pages();
    LIST_EACH (path, &paths) {
        if (!text_ends(*path, "/README.md"))
            ASSERT_HAS(test_read(DOCS "/README.md"), FORMAT("](%s)", file_below(DOCS, *path)));
        const char *at = test_read(*path);
        for (char *link; (link = next_between(&at, "](", ")"));) {
            const char *file = strsep(&link, "#");
            const char *target =
                *file ? FORMAT("%s/%s", file_parent(test_arena(), *path), file) : *path;
            if (!text_starts(file, "http"))
                cr_assert(test_exists(target) && (!link || has_anchor(test_read(target), link)),
                          "%s: %s#%s", *path, file, link ? link : "");
        }
    }
}

static const char *without_what_varies(const char *transcript)
{
    return SH("sed -E 's|^/.*/project$|FOLDER|; s/executor-[0-9]+/EXECUTOR/; s/(kill -9).*/\\1/'",
              .input = transcript);
}

HOST_TEST(manual, the_demo_prints_what_the_readme_shows)
{
    const char *readme = test_read(SOURCE_FOLDER "/README.md");
    const char *shown = next_between(&readme, FENCE "text\n", FENCE);
    ASSERT_HAS(shown, "kill -9");

    ASSERT_HAS(without_what_varies(SH("\"$0\" demo 2>&1", TROUPE_PROGRAM)),
               without_what_varies(shown));
}
