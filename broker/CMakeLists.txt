troupe_library(broker store)
troupe_program(libexec/troupe/broker broker)
