troupe_library(supervisor runtime)
troupe_program(libexec/troupe/supervisor supervisor runtime_main)
