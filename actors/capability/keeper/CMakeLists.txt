troupe_library(keeper store)

# The linker takes only the few objects that it calls, and those need nothing but libc.
troupe_program(libexec/troupe/keeper keeper)
