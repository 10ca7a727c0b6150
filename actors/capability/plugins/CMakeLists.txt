troupe_library(plugins runtime keeper)
troupe_program(libexec/troupe/plugins plugins runtime_main)
