/* troupe as a user gets it: built from a clone and installed, or from the Debian package. */
#include "proto/os/file.h"
#include "tests/support/host.h"

#include <sys/stat.h>

#define AS_USER(...) TROUPE(__VA_ARGS__, .program = SOURCE_FOLDER "/tests/install/as-user")

/* Not in the test's own folder, which is closed to other users. */
static char place[] = "/tmp/troupe-install-XXXXXX";

static void remove_place(void *folder)
{
    file_remove_tree(folder);
}

static void assert_works(const char *troupe)
{
    ASSERT_HAS(ASSERT_EXIT(AS_USER(troupe, "demo"), 0)->err, "yes  release.sh ran once");
    const char *session = "\"$0\" run --shell 'id -u' && \"$0\" doctor; \"$0\" down";
    const char *said = ASSERT_EXIT(AS_USER("sh", "-c", session, troupe), 0)->out;
    cr_assert_neq(*said, '0');
    ASSERT_HAS(said, "ok    programs  troupe's own");
    ASSERT_HAS(said, "/.local/state/troupe\n");
}

HOST_TEST(install, from_a_clone_and_from_the_package_it_runs_the_demo_for_an_ordinary_user)
{
    cr_assert(mkdtemp(place) && chmod(place, 0755) == 0);
    arena_adopt(test_arena(), place, remove_place);
    umask(022);
    command_t *stage =
        TROUPE_START(SOURCE_FOLDER, place, .program = SOURCE_FOLDER "/tests/install/stage");
    ASSERT_EXIT(command_wait_long(stage), 0);

    SH("ln -s 'my prefix/bin/troupe' link", .cwd = place);
    assert_works(FORMAT("%s/link", place));
    assert_works(FORMAT("%s/package/usr/bin/troupe", place));

    const char *depends = SH("dpkg-deb --field troupe.deb Depends", .cwd = place);
    static const char *const needs[] = {"git (",      "ripgrep (",  "shfmt (",       "libzmq5",
                                        "liblmdb0",   "libcurl4",   "libedit2",      "libgumbo",
                                        "libyaml",    "bubblewrap", "libmicrohttpd", "libmd4c",
                                        "libqrencode"};
    for (size_t i = 0; i < ARRAY_COUNT(needs); i++)
        ASSERT_HAS(depends, needs[i]);
    SH("cd package/usr/share && ls man/man1/troupe.1 troupe/web/index.html "
       "doc/troupe/docs/commands.md "
       "bash-completion/completions/troupe zsh/vendor-completions/_troupe",
       .cwd = place);
    ASSERT_HAS(test_read(FORMAT("%s/package/usr/lib/systemd/user/troupe.service", place)),
               "ExecStart=\"/usr/bin/troupe\"");
}

/* Configures a build where pkg-config knows only this of one module. */
static command_t *configure_with(const char *module, const char *fields)
{
    test_write(FORMAT("modules/%s.pc", module), FORMAT("Name: x\nDescription: x\n%s", fields));
    command_setenv("PKG_CONFIG_PATH", test_path("modules"));
    return TROUPE("-S", SOURCE_FOLDER, "-B", "build", .program = "cmake");
}

HOST_TEST(install, a_libcurl_that_is_too_old_is_named_with_its_version)
{
    command_t *cmake = ASSERT_EXIT(configure_with("libcurl", "Version: 7.81.0\n"), 1);

    const char *said = FORMAT("%s%s", cmake->out, cmake->err);
    ASSERT_HAS(said, "7.81.0");
    ASSERT_HAS(said, "7.87");
}

HOST_TEST(install, the_relative_include_path_of_debian_13s_msgpack_does_no_harm)
{
    test_write("modules/msgpack.pc", "");

    ASSERT_EXIT(configure_with("msgpack-c", "Version: 6.0.1\nCflags: -Iinclude\n"), 0);
}
