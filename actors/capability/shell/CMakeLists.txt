troupe_library(shell capability keeper policy)
troupe_program(libexec/troupe/shell shell runtime_main)
