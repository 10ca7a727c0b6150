troupe_library(keeper process)

# The linker takes only the few objects that it calls, and those need nothing but libc. With that
# linked in too, each command starts sooner; the sanitizers cannot be linked so.
troupe_program(libexec/troupe/keeper-2 $<TARGET_FILE:keeper> $<TARGET_FILE:process>
               $<TARGET_FILE:os> $<TARGET_FILE:base>
               $<$<NOT:$<BOOL:${TROUPE_SANITIZE}>>:-static-pie>)
add_dependencies(keeper-2_main keeper process os base)
