#include "proto/policy/prefix.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/looking.h"
#include "proto/policy/syntax/wrapper.h"
#include "proto/session/rule.h"

#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define NAME_BYTES LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-:"

/* Besides the shells, interpreters, wrappers and commands that look, which are listed elsewhere. */
static const char exact_programs[] =
    /* They run what they are given, or change the shell. */
    "nawk bunx pnpx uvx pipx java dlv gdb lldb valgrind perf parallel entr script tmux nodemon "
    "vite-node babel-node jiti zx mksh nu elixir iex erl escript ocaml kotlin clojure clj jruby "
    "raku "
    "hyperfine concurrently nyc c8 bear corepack volta pyenv rbenv fakeroot firejail proot prlimit "
    "setarch numactl mpirun run0 sg sshpass docker-compose podman-compose "
    "screen at batch crontab pkexec nsenter unshare bwrap setpriv systemd-run xvfb-run ccache "
    "direnv dotenv cross-env nix nix-shell mise asdf nvm open xdg-open vi vim nvim emacs nano "
    "troupe source . alias set shopt unset hash enable read pushd popd "
    /* They remove or overwrite. */
    "rm rmdir unlink shred mv cp ln install dd tee sponge truncate patch rename tar zip unzip gzip "
    "gunzip xz 7z chmod chown chgrp chattr setfacl kill pkill killall fuser mkfs wipefs fdisk "
    "parted mount umount shutdown reboot poweroff halt systemctl service iptables nft dropdb "
    "userdel passwd rimraf trash trash-put sd bzip2 zstd cpio hg svn jj "
    /* They reach other machines. */
    "curl wget http https nc ncat netcat socat telnet ftp sftp scp rsync rclone mail sendmail aws "
    "gcloud gsutil az gh glab helm terraform tofu pulumi ansible ansible-playbook twine "
    /* They show any file, or the environment. */
    "less more bat base32 join pr fmt iconv zcat zgrep ag ack "
    "fd fdfind yq openssl gpg printenv ps";

/* A word among the first that makes any program one of those, as an interpreter's name does. */
static const char exact_verbs[] =
    "exec x dlx eval shell tool create init config set env login token publish unpublish yank push "
    "upload deploy release apply destroy delete drop rm remove uninstall purge prune clean reset "
    "kill stop down runner console repl explore global watch workspace workspaces --version --help";

/* Their second word says what they do, so none gets a rule for all of it. */
static const char dispatchers[] =
    "git npm pnpm yarn cargo rustup go gradle gradlew mvn mvnw dotnet "
    "cmake pip pip3 gem composer mix rake rails apt apt-get brew dnf";

/* After `run` they take the name of one of the project's scripts, and others take any code. */
static const char script_runners[] = "npm pnpm yarn composer";

/* Their operands are no subcommands. */
static const char plain_programs[] = "pytest jest mkdir mktemp touch sleep";

/* Their target says what they do, even if a file has its name. */
static const char builders[] = "make gmake ninja";

/* The rest of git can lose work, show any file or run any program. */
static const char git_commands[] = "add commit status merge cherry-pick revert";

/* The text of a word that has no quotes and no character but these, or else NULL. */
static const char *bare_word(words_t words, size_t index, const char *bytes)
{
    const char *source = index < words.count ? words.items[index].source : "";
    return *source && !source[strspn(source, bytes)] ? source : NULL;
}

static const char *name_at(words_t words, size_t index)
{
    const char *name = bare_word(words, index, NAME_BYTES);
    return name && strchr(LETTERS, *name) ? name : NULL;
}

static bool has_exact_verb(words_t words)
{
    for (size_t i = 1; i < words.count && i <= 2; i++) {
        const char *word = words.items[i].text;
        if (word_is_among(exact_verbs, word) ||
            (rule_runs_any_code(word) && !text_equal(word, "run")))
            return true;
    }
    return false;
}

/* How many of the words the prefix has: none if there is to be no prefix. */
static size_t prefix_count(arena_t *arena, const part_t *command)
{
    words_t words = command->words;
    const char *program = words_program(words);
    const char *verb = name_at(words, 1);
    if (text_equal(program, "git"))
        return verb && word_is_among(git_commands, verb) ? 2 : 0;
    if (word_is_among(exact_programs, program) || text_starts(program, "mkfs.") ||
        rule_runs_any_code(program) || wrapper_knows(program) || looking_knows(program) ||
        has_exact_verb(words))
        return 0;
    if (text_equal(program, "cmake") && words.count > 1 &&
        text_equal(words.items[1].source, "--build"))
        return 2;
    if (word_is_among(plain_programs, program))
        return 1;
    if (word_is_among(builders, program))
        return verb ? 2 : 1;
    if (verb && word_is_among("run run-script", verb))
        return word_is_among(script_runners, program) && name_at(words, 2) ? 3 : 0;
    if (word_is_among(dispatchers, program))
        return verb ? 2 : 0;
    return verb && !file_exists(ARENA_CONCAT(arena, command->folder, "/", verb)) ? 2 : 1;
}

const char *prefix_of(arena_t *arena, const part_t *command)
{
    if (command->assigns || command->wrapper || command->feed || !command->folder ||
        !bare_word(command->words, 0, NAME_BYTES "./+"))
        return NULL;
    size_t count = prefix_count(arena, command);
    return count ? words_source(arena, (words_t){command->words.items, count}) : NULL;
}
