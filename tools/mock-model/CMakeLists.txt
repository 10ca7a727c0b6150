troupe_library(mock os)
troupe_program(libexec/troupe/mock-model mock)
