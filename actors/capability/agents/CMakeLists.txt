troupe_library(agents capability keeper)
troupe_program(libexec/troupe/agents agents runtime_main)
