troupe_library(keeper process)

# libseccomp makes the filters of system calls during the build, so that no command waits for it.
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
add_executable(make_filters filters/main.c)
target_link_libraries(make_filters PRIVATE PkgConfig::SECCOMP)
add_custom_command(OUTPUT filters.c COMMAND make_filters filters.c DEPENDS make_filters)
target_sources(keeper PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/filters.c)

# The linker keeps only the few functions that it calls, and those need nothing but libc. With that
# linked in too, each command starts sooner; the sanitizers cannot be linked so.
troupe_program(libexec/troupe/keeper-3 $<TARGET_FILE:keeper> $<TARGET_FILE:process>
               $<TARGET_FILE:os> $<TARGET_FILE:base>
               $<$<NOT:$<BOOL:${TROUPE_SANITIZE}>>:-static-pie>)
add_dependencies(keeper-3_main keeper process os base)
