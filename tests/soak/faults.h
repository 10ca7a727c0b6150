/* The two processes that make trouble. They signal only what descends from the soak. */
#pragma once

#include <stdint.h>

/* Kills actors, alone and together, until the count of kills reaches the goal. Then it sets `calm`.
 */
void faults_kill(int64_t goal, int64_t kills_per_s);

/* Runs `restart`, `down` and `gc`, and kills keepers, at random until `calm` is set. */
void faults_operate(void);
