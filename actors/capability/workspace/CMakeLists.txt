troupe_library(workspace runtime)
troupe_program(libexec/troupe/workspace workspace runtime_main)
