troupe_library(shell capability keeper)
troupe_program(libexec/troupe/shell shell runtime_main)
