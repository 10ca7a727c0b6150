troupe_program(libexec/troupe/hooks capability runtime_main)
