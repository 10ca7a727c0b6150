troupe_library(mock base)
troupe_program(libexec/troupe/mock-model mock)
