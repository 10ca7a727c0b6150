troupe_library(agents capability keepers)
troupe_program(libexec/troupe/agents agents runtime_main)
