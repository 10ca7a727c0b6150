/* A scenario is one file that puts a host under a load of some size, and reports figures. */
#pragma once

#include "tests/bench/command.h"
#include "tests/bench/drive.h"
#include "tests/bench/gauge.h"
#include "tests/bench/model.h"
#include "tests/bench/report.h"
#include "tests/bench/rig.h"

typedef struct {
    const char *name;
    const char *unit; /* what its size counts */
    int64_t size;
    int64_t smoke_size;
    void (*run)(int64_t size);
} scenario_t;

extern const scenario_t scenario_basics, scenario_sandbox, scenario_skills, scenario_streams,
    scenario_stored, scenario_long, scenario_results, scenario_images, scenario_waiting,
    scenario_audience, scenario_web, scenario_endurance;
