troupe_subfolders()
troupe_library(executor model runtime)
troupe_program(libexec/troupe/executor executor http runtime_main)
