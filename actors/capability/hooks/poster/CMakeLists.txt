troupe_program(libexec/troupe/poster http)
