troupe_library(registry runtime)
troupe_program(libexec/troupe/registry registry runtime_main)
