troupe_library(coordinator runtime)
troupe_program(libexec/troupe/coordinator coordinator runtime_main)
