troupe_library(broker proto)
troupe_program(libexec/troupe/broker broker store)
