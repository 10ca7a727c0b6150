troupe_library(files capability policy)
troupe_program(libexec/troupe/files files runtime_main)
