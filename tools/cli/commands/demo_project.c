#include "tools/cli/commands/demo_project.h"

#include "proto/os/file.h"

#include <string.h>

static const struct {
    const char *name;
    const char *text;
} files[] = {
    {DEMO_PROJECT "/slug.sh", "# Turns a title into a part of a URL.\n"
                              "slug() {\n"
                              "    echo \"$1\" | tr ' ' '-'\n"
                              "}\n"},
    {DEMO_PROJECT "/test.sh",
     ". ./slug.sh\n"
     "expect() {\n"
     "    got=$(slug \"$1\")\n"
     "    [ \"$got\" = \"$2\" ] || { echo \"FAIL: $1 gave $got, not $2\"; exit 1; }\n"
     "}\n"
     "expect 'one two' one-two\n"
     "expect 'Hello World' hello-world\n"
     "echo '2 tests passed'\n"},
    {DEMO_PROJECT "/release.sh", "# Stands for a slow job that must not run twice.\n"
                                 "echo 1.0.1 >> ../" DEMO_RELEASES "\n"
                                 "until [ -e ../" DEMO_GO_ON " ]; do sleep 0.1; done\n"
                                 "echo 'released 1.0.1'\n"},
    {DEMO_SCRIPT,
     "[{\"text\": \"First I will see what fails.\", \"bash\": \"sh test.sh\"},\n"
     " {\"text\": \"Capital letters are kept. Let me read the code.\",\n"
     "  \"calls\": [{\"name\": \"read\", \"input\": {\"path\": \"slug.sh\"}}]},\n"
     " {\"text\": \"Nothing turns them into lower case, so I will add that.\",\n"
     "  \"calls\": [{\"name\": \"edit\", \"input\":\n"
     "    {\"path\": \"slug.sh\", \"old\": \"tr ' ' '-'\", \"new\": \"tr 'A-Z ' 'a-z-'\"}}]},\n"
     " {\"bash\": \"sh test.sh\"},\n"
     " {\"text\": \"The tests pass. Now the release.\", \"bash\": \"sh release.sh\"},\n"
     " \"slug() now gives lower case, the tests pass, and 1.0.1 is released.\"]\n"},
};

int demo_project_write(arena_t *arena, const char *folder, err_t *err)
{
    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        const char *path = arena_printf(arena, "%s/%s", folder, files[i].name);
        if (file_make_folder(file_parent(arena, path), 0700, err) != 0 ||
            file_save(path, (bytes_t){files[i].text, strlen(files[i].text)}, err) != 0)
            return -1;
    }
    return 0;
}
