troupe_library(workspace capability)
troupe_program(libexec/troupe/workspace workspace runtime_main)
