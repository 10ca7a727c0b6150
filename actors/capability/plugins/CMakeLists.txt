troupe_library(plugins runtime keepers)
troupe_program(libexec/troupe/plugins plugins runtime_main)
