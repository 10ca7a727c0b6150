troupe_library(files capability)
troupe_program(libexec/troupe/files files runtime_main)
